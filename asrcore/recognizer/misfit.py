"""How badly words fit their speech: the sign of a wrong transcript, or of a query that is on no list."""

from collections.abc import Container
from functools import lru_cache

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.acoustic.model import AcousticModel
from asrcore.features.batches import Batch, Frames
from asrcore.lanes import LANES
from asrcore.phones import SILENCE
from asrcore.recognizer.aligner import BatchAlignment
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Model

_DEVIATIONS = 6.0
_CLEARLY_FITS = 6.0  # at a glance, which errs by 1 or 2 where the words are right


def misfit(acoustics: AcousticModel, frames: np.ndarray, states: np.ndarray, stride: int = 2) -> float:
    """The mean of  max over s of log p(x[t] | s) - log p(x[t] | states[t]),  unless both states are silence.

    frames: (T, D); states: (T,). Every other frame is enough.
    """
    return _shortfall(acoustics, log_likelihoods(acoustics.gaussians, frames[::stride]), states[::stride], stride)


def _shortfall(acoustics: AcousticModel, scores: np.ndarray, own: np.ndarray, stride: int) -> float:
    best, each = scores.argmax(axis=1), np.arange(len(own))
    is_sound = acoustics.tree.phone_of_state != SILENCE
    return float(
        (scores[each, best] - scores[each, own]).sum() / ((is_sound[best] | is_sound[own]).sum() + 10 / stride)
    )


def _glance(acoustics: AcousticModel, frames: np.ndarray, states: np.ndarray) -> float:
    """The misfit from one block of evenly spread frames, under one Gaussian a state. Any doubt gets a closer look."""
    stride = max(-(-len(frames) // LANES), 2)
    few = frames[::stride]
    scores = np.hstack([np.ones_like(few[:, :1]), few, few * few]) @ _merged(acoustics.gaussians)
    rough = _shortfall(acoustics, scores, states[::stride], stride)
    if rough >= _CLEARLY_FITS and stride > 2:
        rough = misfit(acoustics, frames, states, stride)
    return rough if rough < _CLEARLY_FITS else misfit(acoustics, frames, states)


@lru_cache(maxsize=4)
def _merged(gaussians: Gaussians) -> np.ndarray:
    """(1 + 2 D, S) the natural parameters of the diagonal Gaussians with each state's mean and variance."""
    weights = gaussians.weights[:, None]
    means = gaussians.sum_by_state(weights * gaussians.means)
    spreads = gaussians.variances + (gaussians.means - means[gaussians.state_of]) ** 2
    merged = Gaussians(np.arange(len(means) + 1), np.ones(len(means)), means, gaussians.sum_by_state(weights * spreads))
    return np.ascontiguousarray(merged.natural.T)


def batch_misfits(
    model: Model, batch: Batch, alignment: BatchAlignment, plain: Frames | None = None, rough: Container[str] = ()
) -> np.ndarray:
    """(U,) each utterance's misfit, or NaN if it has no alignment. For ids in `rough`, a small one is an estimate."""
    misfits = np.full(len(batch.utterances), np.nan)
    for group in hear(model, batch, plain):
        for index, frames in group.utterances():
            if not np.isnan(alignment.log_likelihoods[index]):
                measure = _glance if batch.utterances[index].id in rough else misfit
                misfits[index] = measure(group.acoustics, frames, alignment.states[alignment.rows(index)])
    return misfits


def usual_misfit(misfits: np.ndarray) -> float:
    return np.nanmedian(misfits) if np.isfinite(misfits).any() else 0.0


def largest_usual(misfits: np.ndarray) -> float:
    """The misfit beyond which a transcript is taken to be wrong, if most of these are right."""
    usual = usual_misfit(misfits)
    return float(max(usual + _DEVIATIONS * 1.48 * np.nanmedian(np.append(abs(misfits - usual), 0)), 2 * usual))
