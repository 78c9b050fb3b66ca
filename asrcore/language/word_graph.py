"""A grammar as the search sees it: a deterministic automaton over words, with back-off."""

from dataclasses import dataclass

import numpy as np

from asrcore.jit import inner


@dataclass(frozen=True, eq=False)
class WordGraph:
    """S states and A arcs. State 0 is the start, and costs are -ln p.

    A word that has no arc in a state is looked for in that state's `backoff`, at the price of `backoff_cost`.
    """

    words: tuple[str, ...]  # keys
    first_arc: np.ndarray  # int32 (S + 1,): state s owns the arcs from first_arc[s] up to first_arc[s + 1]
    word: np.ndarray  # int32 (A,): indices into words, ascending within a state
    target: np.ndarray  # int32 (A,)
    cost: np.ndarray  # float32 (A,)
    backoff: np.ndarray  # int32 (S,): -1 if none
    backoff_cost: np.ndarray  # float32 (S,)
    final_cost: np.ndarray  # float32 (S,): of ending here, back-off included; inf if that is not allowed

    @classmethod
    def without_backoff(
        cls,
        words: tuple[str, ...],
        first_arc: np.ndarray,
        word: np.ndarray,
        target: np.ndarray,
        cost: np.ndarray,
        final_cost: np.ndarray,
    ) -> "WordGraph":
        states = len(final_cost)
        backoff = np.full(states, -1, np.int32)
        return cls(words, first_arc, word, target, cost, backoff, np.zeros(states, np.float32), final_cost)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The first arguments of `advance`."""
        return self.first_arc, self.word, self.target, self.cost, self.backoff, self.backoff_cost


def first_arcs(source: np.ndarray, states: int) -> np.ndarray:
    """`first_arc` for arcs whose source states, (A,), are in ascending order."""
    return np.searchsorted(source, np.arange(states + 1)).astype(np.int32)


@inner
def advance(
    first_arc: np.ndarray,
    word: np.ndarray,
    target: np.ndarray,
    cost: np.ndarray,
    backoff: np.ndarray,
    backoff_cost: np.ndarray,
    state: int,
    word_id: int,
) -> tuple[int, float]:
    """The state after a word and the word's cost, or (-1, inf). It backs off only where the word has no arc."""
    paid = 0.0
    while state >= 0:
        low, high = first_arc[state], first_arc[state + 1]
        while low < high:
            middle = (low + high) >> 1
            if word[middle] < word_id:
                low = middle + 1
            else:
                high = middle
        if low < first_arc[state + 1] and word[low] == word_id:
            return target[low], paid + cost[low]
        paid += backoff_cost[state]
        state = backoff[state]
    return -1, np.inf
