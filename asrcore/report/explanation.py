"""What each stage of the recogniser made of one utterance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.corpus.model import Utterance
from asrcore.estimation.statistics import Posteriors
from asrcore.recognizer.model import Model
from asrcore.recognizer.results import Result
from asrcore.search.alignment import Alignment
from asrcore.search.trellis import Trellis


@dataclass(frozen=True, eq=False, repr=False)
class Hearing:
    """By one model."""

    model: Model
    frames: np.ndarray  # (T, D) what the Gaussians score
    is_normalised: bool  # whether the frames went through fMLLR
    gaussians: Gaussians
    trellis: Trellis  # with every token
    posteriors: Posteriors | None  # None if no path reached the end
    result: Result  # with its lattice

    @cached_property
    def scores(self) -> np.ndarray:
        """(T, S) log p(frame | tied state)."""
        return log_likelihoods(self.gaussians, self.frames)

    @cached_property
    def alignment(self) -> Alignment:
        return Alignment.of(self.trellis)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    utterance: Utterance
    samples: np.ndarray
    heard: Hearing
    adapted: Hearing | None = None

    def __repr__(self) -> str:
        return f"<Explanation of {self.utterance.id}: {self.heard.result.text!r}>"
