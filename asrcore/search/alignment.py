"""Which state, phone and word each frame belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrcore.language.word_graph import WordGraph, first_arcs
from asrcore.phones import FIRST, MOST_STATES, ONLY, POSITIONS, SILENCE
from asrcore.search.graph import JUNCTION
from asrcore.search.trellis import Trellis


class Spans(NamedTuple):
    """Stretches of frames, from `starts` up to `ends`, each with a label."""

    labels: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True, eq=False)
class Alignment:
    states: np.ndarray  # (T,) tied states
    steps: np.ndarray  # (T,) see `phones`
    words: tuple[str, ...]

    @classmethod
    def of(cls, trellis: Trellis) -> "Alignment":
        """The alignment along a trellis's best path."""
        path = trellis.best_path()
        states, labels = path["state"], path["label"]
        emits = states != JUNCTION
        words = tuple(trellis.graph.words[word] for word in labels[~emits & (labels >= 0)].tolist())
        return cls(states[emits], labels[emits], words)

    @property
    def phones(self) -> np.ndarray:
        """(T,) each frame's phone."""
        return self.steps // (MOST_STATES * POSITIONS)

    def _repr_html_(self) -> str:
        from asrcore.tables import Sheet, as_html

        rows = [
            [self.words[word], f"{start} to {end}", " ".join(map(str, dict.fromkeys(self.states[start:end].tolist())))]
            for word, start, end in zip(*self.word_spans(), strict=True)
        ]
        return as_html(Sheet(["word", "frames", "tied states"], rows, "", labels=3))

    def unit_spans(self) -> Spans:
        return unit_spans(self.steps)

    def word_spans(self) -> Spans:
        """The labels index `words`."""
        units, starts, _ = self.unit_spans()
        opens = np.isin(units % POSITIONS, (FIRST, ONLY))
        starts, ends = starts[opens], np.append(starts[opens], len(self.steps))[1:]
        spoken = np.flatnonzero(units[opens] != SILENCE * POSITIONS + ONLY)[: len(self.words)]
        return Spans(np.arange(len(spoken)), starts[spoken], ends[spoken])


def unit_spans(steps: np.ndarray) -> Spans:
    """The phones in (T,) steps, labelled as units. Every HMM has two states or more, so a repeated phone shows."""
    starts = np.flatnonzero((steps % MOST_STATES == 0) & (np.diff(steps, prepend=-1) != 0))
    return Spans(steps[starts] // MOST_STATES, starts, np.append(starts, len(steps))[1:])


def transcript_graph(transcripts: Sequence[Sequence[str]]) -> tuple[WordGraph, np.ndarray]:
    """One word graph with a chain for each transcript, and the state where each chain starts."""
    numbers: dict[str, int] = {}
    word = np.array([numbers.setdefault(key, len(numbers)) for words in transcripts for key in words], np.int32)
    lengths = np.array([len(words) for words in transcripts], np.int32)
    ends = np.cumsum(lengths + 1) - 1
    final_cost = np.full(ends[-1] + 1, np.inf, np.float32)
    final_cost[ends] = 0.0
    source = np.flatnonzero(final_cost).astype(np.int32)
    first_arc, cost = first_arcs(source, len(final_cost)), np.zeros(len(word), np.float32)
    return WordGraph.without_backoff(tuple(numbers), first_arc, word, source + 1, cost, final_cost), ends - lengths
