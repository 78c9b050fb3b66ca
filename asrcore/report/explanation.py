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
from asrcore.search.graph import JUNCTION, Graph
from asrcore.search.trellis import Trellis

_STEPS_A_BEAM = 50


class Census:
    """How many of a search's tokens lie how far behind each frame's best one. It keeps the counts, not the tokens."""

    def __init__(self, graph: Graph, frame_count: int, beam: float) -> None:
        self._states, self.step = graph.nodes["state"], beam / _STEPS_A_BEAM
        self.counts = np.zeros((frame_count, 4 * _STEPS_A_BEAM), np.int32)  # A search may end up four times as wide.

    def add(self, tokens: np.ndarray) -> None:
        if len(tokens) and tokens[0]["back"] < 0:  # The search begins, or begins again with a wider beam.
            self.counts[:] = 0
        for some in np.array_split(tokens, 32):
            some = some[self._states[some["node"]] != JUNCTION]
            steps = np.minimum(some["cost"] / self.step, self.counts.shape[1] - 1).astype(np.int32)
            np.add.at(self.counts, (some["frame"], steps), np.int32(1))


@dataclass(frozen=True, eq=False, repr=False)
class Hearing:
    """By one model."""

    model: Model
    frames: np.ndarray  # (T, D) what the Gaussians score
    is_normalised: bool  # whether the frames went through fMLLR
    gaussians: Gaussians
    census: Census  # of every token of `survey`
    survey: Trellis  # a search of the whole graph, which the recogniser spreads over its passes
    trellis: Trellis  # the last pass's paths within the lattice beam
    posteriors: Posteriors | None  # over those; None if no path reached the end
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
