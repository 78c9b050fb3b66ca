"""From static features to the vectors that a model's Gaussians describe."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from asrcore.features.batches import Batch, Frames
from asrcore.features.context import add_differences, project, splice
from asrcore.features.settings import FeatureSettings

# "utterance" is plain sentence-level subtraction. "speaker" takes the louder frames of a batch's group, so that the
# share of silence does not matter, and leans on the training mean when they are few.
MeanScope = Literal["speaker", "utterance"]

_PRIOR_FRAMES = 30


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Subtract the cepstral mean; then append differences or, given a projection, splice and project."""

    settings: FeatureSettings
    mean_scope: MeanScope
    training_mean: np.ndarray  # (S,)
    projection: np.ndarray | None = None  # (D, S * (2 * context + 1)): LDA, then MLLT

    @property
    def dimension(self) -> int:
        with_differences = self.settings.columns + 2 * self.settings.spectral_columns
        return with_differences if self.projection is None else len(self.projection)

    def __call__(self, batch: Batch) -> Frames:
        values, offsets = self.centred(batch)
        if self.projection is None:
            return Frames(add_differences(values, offsets, self.settings.spectral_columns), offsets)
        return Frames(project(values, offsets, self.projection), offsets)

    def spliced(self, batch: Batch, context: int) -> Frames:
        values, offsets = self.centred(batch)
        return Frames(splice(values, offsets, context), offsets)

    def centred(self, batch: Batch) -> Frames:
        static = batch.static()
        result = np.empty_like(static.values)
        by_speaker = self.mean_scope == "speaker"
        for group in batch.groups if by_speaker else (range(u, u + 1) for u in range(len(batch.utterances))):
            values = static.values[static.rows(group)]
            if len(values):
                mean = self._speaker_mean(_with_signal(static, group)) if by_speaker else values.mean(axis=0)
                np.subtract(values, mean, out=result[static.rows(group)])
        return Frames(result, static.offsets)

    def _speaker_mean(self, values: np.ndarray) -> np.ndarray:
        """(sum of the loud frames + n m) / (their number + n). The level itself has no prior: it is the gain."""
        total, count = loud_sum(values)
        mean = (total + _PRIOR_FRAMES * self.training_mean) / (count + _PRIOR_FRAMES)
        mean[0] = total[0] / count
        return mean.astype(np.float32)


def _with_signal(static: Frames, group: range) -> np.ndarray:
    """The group's frames, less the utterances of digital silence, beside which every pause would count as loud."""
    values, offsets = static.values[static.rows(group)], static.offsets[group.start : group.stop + 1]
    lengths = np.diff(offsets)
    starts = offsets[:-1][lengths > 0] - offsets[0]
    moves = np.maximum.reduceat(values[:, 0], starts) > np.minimum.reduceat(values[:, 0], starts)
    return values if moves.all() or not moves.any() else values[np.repeat(moves, lengths[lengths > 0])]


def loud_sum(values: np.ndarray) -> tuple[np.ndarray, float]:
    """The sum and the number of the (T, S) frames whose first column, the level, is above its mean."""
    level = np.ascontiguousarray(values[:, 0])
    loud = (level >= min(level.mean(), level.max())).astype(np.float32)
    return loud @ values, float(loud.sum())


def apply_transforms(frames: Frames, batch: Batch) -> Frames:
    """y = A x + b for each group of the batch that has a transform [b, A]."""
    if batch.transforms is None:
        return frames
    result = np.empty_like(frames.values)
    for group, transform in zip(batch.groups, batch.transforms, strict=True):
        rows = frames.rows(group)
        if transform is None:
            result[rows] = frames.values[rows]
        else:
            np.matmul(frames.values[rows], transform[:, 1:].T, out=result[rows])
            result[rows] += transform[:, 0]
    return Frames(result, frames.offsets)
