"""Training data: batches of speech with their transcripts and latest alignments."""

import itertools
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asrcore.features.batches import Batch
from asrcore.features.front_end import apply_transforms
from asrcore.recognizer.aligner import BatchAlignment, Transcripts
from asrcore.recognizer.model import Model


@dataclass(frozen=True, eq=False)
class Part:
    """One task's share of the data. An utterance with no transcript here takes no part in training."""

    batch: Batch
    transcripts: Transcripts
    alignment: BatchAlignment

    @classmethod
    def unaligned(cls, batch: Batch, transcripts: Transcripts) -> "Part":
        return cls(batch, transcripts, BatchAlignment.empty(batch.static().offsets))

    @property
    def ids(self) -> list[str]:
        return [utterance.id for utterance in self.batch.utterances]

    def without(self, ids: Container[str]) -> "Part":
        """These utterances stay in the batch, but lose their transcripts and alignments."""
        alignment = self.alignment.copy()
        for index, id in enumerate(self.ids):
            if id in ids:
                alignment.clear(index)
        return Part(self.batch, {id: words for id, words in self.transcripts.items() if id not in ids}, alignment)

    def with_states(self, states: np.ndarray) -> "Part":
        """With (T,) other tied states for its frames."""
        return replace(self, alignment=self.alignment._replace(states=states.astype(np.int16)))

    def frames(self, model: Model) -> np.ndarray:
        """(T, D) what the Gaussians in training describe: after fMLLR, once there is any."""
        return apply_transforms(model.front_end(self.batch), self.batch).values

    def cut(self, count: int) -> list["Part"]:
        """At most `count` parts, with about as many groups each, and no alignment."""
        bounds = np.unique(np.linspace(0, len(self.batch.groups), count + 1).astype(int)).tolist()
        return [Part.unaligned(self.batch.only(slice(*pair)), self.transcripts) for pair in itertools.pairwise(bounds)]


Data = Sequence[Part]


def frame_count(data: Data) -> int:
    return sum(int((part.alignment.states >= 0).sum()) for part in data)
