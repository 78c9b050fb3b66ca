"""The first model, from nothing but transcripts: every state of an utterance gets an equal share of its frames."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from asrcore.acoustic.tree import Tree
from asrcore.estimation.ml import single_gaussians
from asrcore.estimation.statistics import Statistics, class_statistics, total
from asrcore.features.front_end import FrontEnd, loud_sum
from asrcore.language.lexicon import Lexicon
from asrcore.parallel import map_batches, map_locally
from asrcore.phones import GARBAGE, GARBAGE_NAME, SILENCE, PhoneSet, mark_of
from asrcore.recognizer.model import GaussianSets, Model
from asrcore.training.data import Data, Part
from asrcore.training.settings import TrainSettings


def monophone_tree(phones: PhoneSet, settings: TrainSettings) -> Tree:
    toned = settings.toned_phone_states if phones.is_tonal else settings.phone_states
    counts = [toned if mark_of(name) else settings.phone_states for name in phones.names]
    counts[SILENCE], counts[GARBAGE] = settings.silence_states, settings.phone_states
    return Tree.monophones(phones, counts, share_marks=settings.context == "triphones")


def first_front_end(data: Data, settings: TrainSettings) -> FrontEnd:
    sums = map_locally(lambda part: loud_sum(part.batch.static().values), data)
    mean = sum(total for total, _ in sums) / sum(count for _, count in sums)
    return FrontEnd(data[0].batch.settings, settings.mean_scope, np.asarray(mean, np.float32))


def flat_start(data: Data, front_end: FrontEnd, lexicon: Lexicon, settings: TrainSettings) -> tuple[Model, Data]:
    tree = monophone_tree(PhoneSet.of(lexicon.phones), settings)
    divided = list(map_batches(partial(_divide_equally, front_end, tree, lexicon), data))
    gaussians = single_gaussians(total(statistics for _, statistics in divided))
    model = Model(front_end, tree, np.full(tree.state_count, 0.7, np.float32), GaussianSets(gaussians), lexicon)
    return model, [part for part, _ in divided]


def _divide_equally(front_end: FrontEnd, tree: Tree, lexicon: Lexicon, part: Part) -> tuple[Part, Statistics]:
    frames = front_end(part.batch)
    states = np.full(len(frames.values), -1)
    for index, id in enumerate(part.ids):
        level = frames.of(index)[:, 0]
        if id in part.transcripts and len(level):
            spoken = [tree.phones.index[name] for name in _first_pronunciation(part.transcripts[id], lexicon)]
            states[part.alignment.rows(index)] = _equal_alignment(tree, spoken or [SILENCE], level)
    return part.with_states(states), class_statistics(frames.values, states, tree.state_count)


def _first_pronunciation(words: Sequence[str], lexicon: Lexicon) -> list[str]:
    return [name for word in words for name in (lexicon.entries[word][0].phones if word in lexicon else [GARBAGE_NAME])]


def _equal_alignment(tree: Tree, spoken: list[int], level: np.ndarray) -> np.ndarray:
    """(T,) tied states. Silence takes the quiet frames at either end, and the spoken phones share the rest."""
    loud = np.flatnonzero(level >= min(level.mean(), level.max()))
    start, end = max(loud[0] - 3, 0), min(loud[-1] + 4, len(level))
    stretches = (([SILENCE], start), (spoken, end - start), ([SILENCE], len(level) - end))
    return np.concatenate([_spread(tree.roots[phones], length) for phones, length in stretches])


def _spread(roots: np.ndarray, length: int) -> np.ndarray:
    states = roots[roots >= 0]
    return states[np.arange(length) * len(states) // max(length, 1)]
