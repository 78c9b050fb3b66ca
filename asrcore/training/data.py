"""Training data: batches of speech with their transcripts and latest alignments, and the passes over them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrcore.estimation.statistics import Posteriors, Statistics, gaussian_shares, statistics_of, total
from asrcore.features.batches import Batch
from asrcore.features.front_end import apply_transforms
from asrcore.parallel import map_batches
from asrcore.phones import GARBAGE
from asrcore.recognizer.aligner import BatchAlignment, Transcripts, align_batch, soft_align_batch
from asrcore.recognizer.model import Model
from asrcore.recognizer.speakers import with_transforms

_GARBAGE_STRIDE = 32


@dataclass(frozen=True, eq=False)
class Part:
    batch: Batch
    transcripts: Transcripts
    alignment: BatchAlignment

    def frames(self, model: Model) -> np.ndarray:
        """(T, D) what the Gaussians in training describe: after fMLLR, once there is any."""
        return apply_transforms(model.front_end(self.batch), self.batch).values

    def cut(self, count: int) -> list["Part"]:
        """At most `count` parts, with about as many groups each, and no alignment."""
        bounds = np.unique(np.linspace(0, len(self.batch.groups), count + 1).astype(int)).tolist()
        batches = [self.batch.only(slice(*pair)) for pair in itertools.pairwise(bounds)]
        return [Part(batch, self.transcripts, BatchAlignment.empty(batch.static().offsets)) for batch in batches]


Data = Sequence[Part]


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


def frame_count(data: Data) -> int:
    return sum(int((part.alignment.states >= 0).sum()) for part in data)


def stay_probabilities(data: Data, state_count: int) -> np.ndarray:
    """(S,) the share of each tied state's frames that another in the same state follows."""
    frames, stays = np.full(state_count, 3.0), np.full(state_count, 2.0)
    for part in data:
        states, steps = part.alignment.states, part.alignment.steps
        frames += np.bincount(states[states >= 0], minlength=state_count)
        stays += np.bincount(states[:-1][(states[:-1] >= 0) & (steps[1:] == steps[:-1])], minlength=state_count)
    return np.clip(stays / frames, 0.05, 0.98).astype(np.float32)
