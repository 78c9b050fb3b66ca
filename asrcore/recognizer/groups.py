"""A batch as a model hears it: group by group, each with its frames and the Gaussians that go with them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.model import AcousticModel
from asrcore.features.batches import Batch, Frames
from asrcore.features.front_end import apply_transforms
from asrcore.recognizer.model import Model


class Group(NamedTuple):
    members: range  # of the batch's utterances
    speaker: str | None
    plain: Frames  # of the whole batch, before fMLLR
    frames: Frames  # and after it
    is_normalised: bool
    acoustics: AcousticModel

    @property
    def rows(self) -> slice:
        return self.frames.rows(self.members)

    @property
    def frame_count(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def utterances(self) -> Iterator[tuple[int, np.ndarray]]:
        """The index and the frames of each member that could be read."""
        return ((index, frames) for index in self.members if len(frames := self.frames.of(index)))


def hear(model: Model, batch: Batch, plain: Frames | None = None) -> Iterator[Group]:
    """`plain` is `model.front_end(batch)`, for a caller that has it already."""
    plain = model.front_end(batch) if plain is None else plain
    frames = apply_transforms(plain, batch)
    for members, transform in zip(batch.groups, batch.transforms or [None] * len(batch.groups), strict=True):
        speaker, is_normalised = batch.utterances[members.start].speaker, transform is not None
        yield Group(members, speaker, plain, frames, is_normalised, model.acoustics(speaker, is_normalised))
