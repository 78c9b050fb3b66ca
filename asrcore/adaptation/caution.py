"""How far the default adapter trusts its labels, and whether it changes the Gaussians at all, by cross-validation."""

import logging
import math
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.adaptation.passes import Aligned
from asrcore.adaptation.pool import Pool
from asrcore.adaptation.structural_map import StructuralMap
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Model

log = logging.getLogger(__name__)

_FOR_NEW_VOICES, _FOR_KNOWN_VOICES = (1.0, 3.0, 10.0), (1 / 3, 1.0, 3.0)
_FOR_A_TASK = 3.0
_FRAMES_FOR_DARING = 60_000  # In a smaller pool the weakest priors predict states well, but insert words.
_FOLDS = 4
_SAMPLED_SPEAKERS = 3  # of those who each get a model
_FEWEST_FRAMES, _MOST_JUDGED = 4000, 6000
_SCALES = (0.3, 0.4, 0.5, 0.6, 0.75)
# Nats a frame, for new and known voices. A model that fits gains about two thirds of these, with no fall in its WER.
_LEAST_NEW_GAIN, _LEAST_KNOWN_GAIN = 0.05, 0.15


def usual_caution(pool: Pool, per_speaker: bool) -> float:
    """A model for the task will hear other voices than it learnt from, so it must trust its labels less."""
    return min(_for_known_voices(pool, per_speaker)) if per_speaker else _FOR_A_TASK


def _for_known_voices(pool: Pool, per_speaker: bool) -> tuple[float, ...]:
    models = len({each.speaker for each in pool.corpus}) if per_speaker else 1
    is_small = _frames(pool, pool.ids) < models * _FRAMES_FOR_DARING
    return _FOR_KNOWN_VOICES[1:] if is_small else _FOR_KNOWN_VOICES


def cross_validated(
    update: StructuralMap, start: Model, aligner: Model, pool: Pool, aligned: Sequence[Aligned], per_speaker: bool
) -> StructuralMap | None:
    """The update with the caution under which most of the labels predict the others best.

    None if, for a task, `start` predicts them about as well. Adapting it would only narrow it to the pool's voices.
    """
    voices = _voices(pool, aligned, per_speaker)
    ids = [id for own in voices for id in own]
    if len(ids) < _FOLDS or _frames(pool, ids) < _FEWEST_FRAMES:
        return update if per_speaker else replace(update, caution=max(_FOR_NEW_VOICES))
    taught, new, known = (_only(aligned, part) for part in _split(pool, voices, per_speaker))

    def best_of(cautions: Iterable[float], judged: list[Aligned]) -> tuple[StructuralMap, float]:
        unadapted, gains = state_log_posterior(start, judged), {}
        for each in (replace(update, caution=caution) for caution in cautions):
            gains[each] = state_log_posterior(each.fit(start, aligner, taught, per_speaker), judged) - unadapted
            log.debug("With a caution of %.2g, held-out speech gains %.3f nats a frame.", each.caution, gains[each])
        return max(gains.items(), key=lambda pair: pair[1])

    if new:
        best, gain = best_of(_FOR_NEW_VOICES, new)
        if gain >= _LEAST_NEW_GAIN:
            return best
    if per_speaker:
        return best_of(_for_known_voices(pool, per_speaker), known)[0]
    best, gain = best_of([update.caution] if new else _for_few_or_unnamed(pool), known)
    return best if gain >= _LEAST_KNOWN_GAIN else None


def _for_few_or_unnamed(pool: Pool) -> tuple[float, ...]:
    """Where nobody is named there may be many voices, and more to come."""
    return _for_known_voices(pool, per_speaker=False) if pool.corpus.has_speakers else _FOR_NEW_VOICES


def _voices(pool: Pool, aligned: Sequence[Aligned], per_speaker: bool) -> list[list[str]]:
    """Each speaker's ids, without copies, the longest list first. Of those who each get a model, a few will do."""
    by_speaker: dict[str | None, list[str]] = {}
    for each in {pool.sounds[each.id]: each for part in aligned for each in part.labelled}.values():
        by_speaker.setdefault(each.speaker, []).append(each.id)
    voices = sorted(by_speaker.values(), key=lambda own: -_frames(pool, own))
    return voices[:: math.ceil(len(voices) / _SAMPLED_SPEAKERS)] if per_speaker and voices else voices


def _split(pool: Pool, voices: list[list[str]], per_speaker: bool) -> tuple[set[str], set[str], set[str]]:
    """The ids to learn from; those of new voices, if a task has enough to spare; and some of the known voices'."""
    new = {id for own in voices[1::_FOLDS] for id in own}
    if per_speaker or len(voices) < _FOLDS or _frames(pool, new) < _FEWEST_FRAMES / _FOLDS:
        new = set()
    rest = [id for own in voices for id in own if id not in new]
    step = 2 * _FOLDS if new else _FOLDS
    known = set(rest[1::step])
    return set(rest) - known, new, known


def _frames(pool: Pool, ids: Iterable[str]) -> int:
    return sum(pool.frame_counts[id] for id in ids)


def _only(aligned: Sequence[Aligned], ids: Container[str]) -> list[Aligned]:
    return [part for each in aligned if (part := each.only(ids)).labelled]


def state_log_posterior(model: Model, aligned: Sequence[Aligned]) -> float:
    """The weighted mean of  log (p(x | s)^k / sum_s' p(x | s')^k)  over frames of speech x, with s their states.

    Unlike the likelihood, it does not reward a model for being broad. The scale k is the best for each model, so
    neither does it reward one for being sharp. It is 0 if no speech has any weight.
    """
    totals, weight = np.zeros(len(_SCALES)), 0.0
    for scores, states, weights in _scored_frames(model, aligned):
        scores -= scores.max(axis=1, keepdims=True)
        own = scores[np.arange(len(states)), states]
        totals += [weights @ (scale * own - np.log(np.exp(scale * scores).sum(axis=1))) for scale in _SCALES]
        weight += float(weights.sum())
    return float(totals.max()) / weight if weight else 0.0


def _scored_frames(model: Model, aligned: Sequence[Aligned]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For an even sample of each group's frames of speech: (T, S) log-likelihoods, and (T,) states and weights."""
    counted = [(model.tree.speech_only(part.states) >= 0) & (part.weights > 0) for part in aligned]
    stride = 1 + sum(int(each.sum()) for each in counted) // _MOST_JUDGED
    for part, is_counted in zip(aligned, counted, strict=True):
        for group in hear(model, part.batch):
            rows = group.rows.start + np.flatnonzero(is_counted[group.rows])[::stride]
            if len(rows):
                scores = log_likelihoods(group.acoustics.gaussians, group.frames.values[rows])
                yield scores, part.states[rows], part.weights[rows]
