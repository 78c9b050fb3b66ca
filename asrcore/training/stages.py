"""The order of training. Each stage takes the last one's model and aligned data, and gives its own."""

import math
from dataclasses import replace

from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.model import GaussianSets, Model
from asrcore.training.contexts import retie
from asrcore.training.data import Data, frame_count
from asrcore.training.discriminative import boosted_mmi
from asrcore.training.flat_start import first_front_end, flat_start
from asrcore.training.mixtures import fit_mixtures, reestimated, with_gaussians
from asrcore.training.passes import aligned, normalised
from asrcore.training.projection import projecting_front_end
from asrcore.training.pronunciations import with_learnt_pronunciations
from asrcore.training.settings import Stage, TrainSettings

_FRAMES_AN_HOUR = 360_000
_MONOPHONE_FRAMES = 250_000
_MONOPHONE_PARTS = 12  # A large corpus's sample is two or three batches, which would leave cores idle.
_MOST_FULL_GAUSSIANS = 20_000  # each takes some 70 kB while it is trained


def _sizes(data: Data, settings: TrainSettings) -> tuple[int, int]:
    """How many tied states and Gaussians the data can support. A full covariance does the work of several Gaussians."""
    hours = frame_count(data) / len(settings.speeds) / _FRAMES_AN_HOUR
    tied_states = min(560 * hours**0.9, 1100 * hours**0.5, 12_000)
    gaussians = min(settings.gaussian_factor * 6000 * hours**0.7, 200_000)
    if settings.has_full_covariances:
        tied_states = min(tied_states, _MOST_FULL_GAUSSIANS / 4)
        gaussians = min(gaussians * 2 / 3, _MOST_FULL_GAUSSIANS)
    return settings.tied_states or round(tied_states), settings.gaussians or round(gaussians)


def monophones(data: Data, lexicon: Lexicon, settings: TrainSettings) -> tuple[Model, Data]:
    model, sample = flat_start(_monophone_sample(data), first_front_end(data, settings), lexicon, settings)
    gaussians = min(6 * model.tree.state_count, frame_count(sample) // 200)
    realign = {*range(1, 8), 9, 11, 13}
    model, _ = fit_mixtures(
        model, sample, settings, stage="monophone", gaussians=gaussians, iterations=15, realign=realign
    )
    return model, aligned(model, data)


def _monophone_sample(data: Data) -> Data:
    stride = max(sum(len(part.alignment.states) for part in data) // _MONOPHONE_FRAMES, 1)
    sample = data[::stride]
    return [piece for part in sample for piece in part.cut(math.ceil(_MONOPHONE_PARTS / len(sample)))]


def triphones(model: Model, data: Data, settings: TrainSettings) -> tuple[Model, Data]:
    return _on_new_tree(model, data, settings, "triphone")


def projected(model: Model, data: Data, settings: TrainSettings) -> tuple[Model, Data]:
    model = replace(model, front_end=projecting_front_end(model, data, settings))
    return _on_new_tree(model, data, settings, "lda")


def speaker_adaptive(model: Model, data: Data, settings: TrainSettings) -> tuple[Model, Data]:
    return _on_new_tree(model, normalised(model, data), settings, "sat")


def _on_new_tree(model: Model, data: Data, settings: TrainSettings, stage: Stage) -> tuple[Model, Data]:
    """A stage before the last only has to align the data for the next, and can be smaller and shorter."""
    tied_states, gaussians = _sizes(data, settings)
    is_last = stage in ("sat", settings.last_stage)
    if not is_last:
        gaussians //= 3
    iterations = 15 if is_last else 6
    model, data = retie(model, data, settings, tied_states)
    model, data = fit_mixtures(
        model,
        data,
        settings,
        stage=stage,
        gaussians=gaussians,
        iterations=iterations,
        realign={4, 10} if is_last else {3},
        renormalise={2, 5, 10} if stage == "sat" else (),
    )
    data = aligned(model, data)
    return with_learnt_pronunciations(model, data) if is_last else model, data


def full_covariances(model: Model, data: Data, settings: TrainSettings) -> tuple[Model, Data]:
    for _ in range(2):
        model = with_gaussians(model, reestimated(model, data, full=True))
    return model.noting(step="full"), data


def discriminative(model: Model, data: Data, settings: TrainSettings) -> tuple[Model, Data]:
    return boosted_mmi(model, data), data


def finished(model: Model, data: Data) -> Model:
    """A speaker-adaptive model gets a twin of its Gaussians for frames without fMLLR, for its first pass."""
    if all(part.batch.transforms is None for part in data):
        return model
    trained = model.base.plain
    twin = reestimated(model, data, full=trained.is_full, plain=True)
    return replace(model, base=GaussianSets(plain=twin, normalised=trained))
