"""How badly words fit their speech: the sign of a wrong transcript, or of a query that is on no list."""

import numpy as np

from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.acoustic.model import AcousticModel
from asrcore.features.batches import Batch
from asrcore.phones import SILENCE
from asrcore.recognizer.aligner import BatchAlignment
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Model

_DEVIATIONS = 6.0


def misfit(acoustics: AcousticModel, frames: np.ndarray, states: np.ndarray) -> float:
    """The mean of  max over s of log p(x[t] | s) - log p(x[t] | states[t]),  unless both states are silence.

    frames: (T, D); states: (T,). Every other frame is enough.
    """
    scores, own = log_likelihoods(acoustics.gaussians, frames[::2]), states[::2]
    best, each = scores.argmax(axis=1), np.arange(len(own))
    is_sound = acoustics.tree.phone_of_state != SILENCE
    return float((scores[each, best] - scores[each, own]).sum() / ((is_sound[best] | is_sound[own]).sum() + 5))


def batch_misfits(model: Model, batch: Batch, alignment: BatchAlignment) -> np.ndarray:
    """(U,) each utterance's misfit, or NaN if it has no alignment."""
    misfits = np.full(len(batch.utterances), np.nan)
    for group in hear(model, batch):
        for index, frames in group.utterances():
            if not np.isnan(alignment.log_likelihoods[index]):
                misfits[index] = misfit(group.acoustics, frames, alignment.states[alignment.rows(index)])
    return misfits


def usual_misfit(misfits: np.ndarray) -> float:
    return np.nanmedian(misfits) if np.isfinite(misfits).any() else 0.0


def largest_usual(misfits: np.ndarray) -> float:
    """The misfit beyond which a transcript is taken to be wrong, if most of these are right."""
    usual = usual_misfit(misfits)
    return float(max(usual + _DEVIATIONS * 1.48 * np.nanmedian(np.append(abs(misfits - usual), 0)), 2 * usual))
