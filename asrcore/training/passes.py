"""The passes over the training data. Each gives a task to every part, and puts the results together in order."""

from dataclasses import replace
from functools import partial

import numpy as np

from asrcore.estimation.statistics import Posteriors, Statistics, gaussian_shares, statistics_of, total
from asrcore.features.batches import Batch
from asrcore.features.front_end import apply_transforms
from asrcore.parallel import map_batches, map_locally
from asrcore.phones import GARBAGE
from asrcore.recognizer.aligner import BatchAlignment, align_batch, soft_align_batch
from asrcore.recognizer.model import Model
from asrcore.recognizer.speakers import with_transforms
from asrcore.training.data import Data, Part

_GARBAGE_STRIDE = 32  # the garbage phone hears one in so many frames of speech
_PRIOR_STAYS, _PRIOR_FRAMES = 2, 3


def aligned(model: Model, data: Data) -> Data:
    alignments = map_batches(partial(_align, model), data, "Aligning")
    return [replace(part, alignment=alignment) for part, alignment in zip(data, alignments, strict=True)]


def _align(model: Model, part: Part) -> BatchAlignment:
    return align_batch(model, part.batch, part.transcripts)


def normalised(model: Model, data: Data) -> Data:
    """With a new transform for each speaker."""
    batches = map_batches(partial(_normalise, model), data, "Fitting speakers")
    return [replace(part, batch=batch) for part, batch in zip(data, batches, strict=True)]


def _normalise(model: Model, part: Part) -> Batch:
    return with_transforms(model, part.batch, part.alignment.states)


def gather(model: Model, data: Data, *, soft: bool = False, full: bool = False, plain: bool = False) -> Statistics:
    """The E step, along the stored alignments or, if `soft`, over all paths.

    `plain` takes the moments of the frames before fMLLR, though the frames after it decide the Gaussians' shares.
    """
    return total(map_batches(partial(_gather, model, soft, full, plain), data, "Estimating"))


def _gather(model: Model, soft: bool, full: bool, plain: bool, part: Part) -> Statistics:
    before = model.front_end(part.batch)
    after = apply_transforms(before, part.batch)
    states = part.alignment.states
    posteriors = soft_align_batch(model, part.batch, part.transcripts, before) if soft else Posteriors.hard(states)
    posteriors = Posteriors.joined([posteriors, _garbage_sample(model, states)], [0, 0])
    gaussians = model.base.plain
    shares = gaussian_shares(gaussians, after.values, posteriors)
    return statistics_of(gaussians, (before if plain else after).values, shares, full)


def _garbage_sample(model: Model, states: np.ndarray) -> Posteriors:
    """The garbage phone also learns from a sample of all speech, so that it is sound even if no word is unknown."""
    frames = np.flatnonzero(model.tree.speech_only(states) >= 0)[::_GARBAGE_STRIDE]
    return Posteriors.of(frames, np.resize(np.flatnonzero(model.tree.phone_of_state == GARBAGE), len(frames)))


def stay_probabilities(data: Data, state_count: int) -> np.ndarray:
    """(S,) the share of each tied state's frames that another in the same state follows."""
    stays, frames = np.sum(map_locally(partial(_count_stays, state_count), data), axis=0)
    return np.clip((stays + _PRIOR_STAYS) / (frames + _PRIOR_FRAMES), 0.05, 0.98).astype(np.float32)


def _count_stays(state_count: int, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """(S,) each tied state's frames that are not the last of a visit, and all its frames."""
    states, steps = part.alignment.states, part.alignment.steps
    frames, visits = (
        np.bincount(some[some >= 0], minlength=state_count)
        for some in (states, states[np.flatnonzero(np.diff(steps, prepend=-1))])
    )
    return frames - visits, frames
