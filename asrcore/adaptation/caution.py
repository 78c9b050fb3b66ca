"""How far the default adapter trusts its labels: the strength of its priors, set by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.adaptation.passes import Aligned, align_labels
from asrcore.adaptation.pool import Labels, Pool
from asrcore.adaptation.structural_map import StructuralMap
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Model

_CAUTIONS = (1 / 3, 1.0, 3.0)
_FOLDS = 4
_FRAMES = (4000, 100_000)  # of human labels: the fewest to cross-validate on, and about as many as are worth the time
_FRAMES_FOR_DARING = 60_000  # In a smaller pool the weakest priors predict states well, but insert words.
_MOST_JUDGED = 6000  # frames
_ACOUSTIC_SCALE = 0.1  # near the search's own; at a larger one a few stray frames choose, and they favour caution


def usual_caution(pool: Pool, per_speaker: bool) -> float:
    """A model for the task will hear other voices than it learnt from, so it must trust its labels less."""
    return (min if per_speaker else max)(_cautions(pool, per_speaker))


def _cautions(pool: Pool, per_speaker: bool) -> tuple[float, ...]:
    models = len({each.speaker for each in pool.corpus}) if per_speaker else 1
    is_small = sum(pool.frame_counts[id] for id in pool.ids) < models * _FRAMES_FOR_DARING
    return _CAUTIONS[1:] if is_small else _CAUTIONS


def cross_validated(update: StructuralMap, start: Model, pool: Pool, human: Labels, per_speaker: bool) -> StructuralMap:
    """The update with the caution under which some of the human labels predict the others best."""
    ids = _sample(pool, human, per_speaker)
    if sum(pool.frame_counts[id] for id in ids) < _FRAMES[0] or len(ids) < _FOLDS:
        return update
    held_out = _held_out(pool, ids, per_speaker)
    taught = align_labels(start, pool.speech, {id: human[id] for id in ids if id not in held_out})
    judged = align_labels(start, pool.speech, {id: human[id] for id in held_out})
    candidates = [replace(update, caution=caution) for caution in _cautions(pool, per_speaker)]
    return max(candidates, key=lambda each: state_log_posterior(each.fit(start, start, taught, per_speaker), judged))


def _sample(pool: Pool, human: Labels, per_speaker: bool) -> list[str]:
    """Enough of the labels, speaker by speaker. Of those who each get a model, two will do."""
    ids = sorted((pool.corpus.by_id[id].speaker or "", id) for id in pool.ids if id in human)
    speakers = set(sorted({speaker for speaker, _ in ids})[: 2 if per_speaker else None])
    wanted = [id for speaker, id in ids if speaker in speakers]
    return wanted[:: 1 + sum(pool.frame_counts[id] for id in wanted) // _FRAMES[1]]


def _held_out(pool: Pool, ids: list[str], per_speaker: bool) -> set[str]:
    """A quarter of the speakers if the model is for everyone and there are several, or else of the utterances."""
    speaker_of = {id: pool.corpus.by_id[id].speaker or id for id in ids}
    speakers = list(dict.fromkeys(speaker_of.values()))
    if per_speaker or len(speakers) < _FOLDS:
        return set(ids[1::_FOLDS])
    chosen = set(speakers[1::_FOLDS])
    return {id for id in ids if speaker_of[id] in chosen}


def state_log_posterior(model: Model, aligned: Sequence[Aligned]) -> float:
    """The sum of  log (p(x | s)^k / sum_s' p(x | s')^k)  over a sample of the frames of speech, with s their states.

    Unlike the likelihood, it does not reward a model for being broad.
    """
    total, stride = 0.0, 1 + sum(int((part.states >= 0).sum()) for part in aligned) // _MOST_JUDGED
    for part in aligned:
        for group in hear(model, part.batch):
            states = part.states[group.rows]
            rows = np.flatnonzero(model.tree.speech_only(states) >= 0)[::stride]
            if len(rows):
                scores = log_likelihoods(group.acoustics.gaussians, group.frames.values[group.rows][rows])
                scores = _ACOUSTIC_SCALE * (scores - scores.max(axis=1, keepdims=True))
                total += float((scores[np.arange(len(rows)), states[rows]] - np.log(np.exp(scores).sum(axis=1))).sum())
    return total
