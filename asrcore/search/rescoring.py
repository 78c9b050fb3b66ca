"""Replace a lattice's language model with another, which may be too large to compile into a graph.

A node is copied for each pair of histories, the old model's and the new one's, that reaches it. Each link then gains
the new cost of its word less the old, so the costs of pronunciations and pauses stay, wherever they were paid.
"""

from typing import NamedTuple

import numpy as np

from asrcore.jit import inner, kernel
from asrcore.language.word_graph import WordGraph, advance
from asrcore.search.lattice import LINK, Lattice
from asrcore.search.pruning import pruned
from asrcore.search.viterbi import SearchSettings

_COPY = np.dtype([("node", "i4"), ("old", "i4"), ("new", "i4"), ("cost", "f8")], True)


class _Models(NamedTuple):
    old: tuple[np.ndarray, ...]
    new: tuple[np.ndarray, ...]
    old_final: np.ndarray
    new_final: np.ndarray
    new_word: np.ndarray  # for each of the old model's words, or -1


class Rescorer:
    """For lattices that were made with the n-gram graph `old`. A word that `new` lacks keeps its old cost."""

    def __init__(self, old: WordGraph, new: WordGraph) -> None:
        numbers = {key: number for number, key in enumerate(new.words)}
        new_word = np.array([numbers.get(key, -1) for key in old.words], np.int32)
        self._models = _Models(old.arrays, new.arrays, old.final_cost, new.final_cost, new_word)

    def __call__(self, lattice: Lattice, settings: SearchSettings) -> Lattice:
        costs, beam, room = lattice.costs(settings), settings.lattice_beam, 4 * len(lattice.links)
        first = np.zeros(len(lattice.frames) + 1, np.int32)
        while True:
            links, copies = np.empty(room, LINK), np.zeros(room + 1, _COPY)
            if (count := _expand(lattice.links, costs, self._models, beam, first, copies, links)) >= 0:
                break
            room *= 4
        links = links[np.argsort(links["target"][:count], kind="stable")]
        expanded = Lattice(lattice.frames[copies["node"][: links[-1]["target"] + 1]], links, lattice.words)
        return pruned(expanded, expanded.costs(settings), beam)


@kernel
def _expand(
    links: np.ndarray,
    costs: np.ndarray,
    models: _Models,
    beam: float,
    first: np.ndarray,
    copies: np.ndarray,
    result: np.ndarray,
) -> int:
    """Node n's copies run from first[n] to first[n + 1]. Returns the number of links, or -1 for lack of room."""
    count, first[1] = 0, 1
    for index in range(len(links)):
        link = links[index]
        if index == 0 or link.target != links[index - 1].target:
            first[link.target + 1] = first[link.target]
        best = np.inf
        for source in range(first[link.source], first[link.source + 1]):
            best = min(best, copies[source].cost)
        for source in range(first[link.source], first[link.source + 1]):
            if copies[source].cost > best + beam:
                continue
            if count == len(result):
                return -1
            old, new, change = _step(models, copies[source].old, copies[source].new, link.word)
            if link.target == len(first) - 2:  # all paths end at one node
                old, new, change = 0, 0, change + models.new_final[new] - models.old_final[old]
            target = _copy_of(copies, first, link.target, old, new)
            copies[target].cost = min(copies[target].cost, copies[source].cost + costs[index] + change)
            result[count] = link
            result[count].source, result[count].target, result[count].language = source, target, link.language + change
            count += 1
    return count


@inner
def _step(models: _Models, old: int, new: int, word: int) -> tuple[int, int, float]:
    """Both histories after a word, and how much more it costs in the new model."""
    if word < 0:
        return old, new, 0.0
    old_after, old_cost = advance(*models.old, np.int64(old), np.int64(word))  # type: ignore[call-arg, arg-type]
    if models.new_word[word] < 0:
        backoff = models.new[4]
        while backoff[new] >= 0:
            new = backoff[new]
        return old_after, new, 0.0
    new_after, new_cost = advance(*models.new, np.int64(new), np.int64(models.new_word[word]))  # type: ignore[call-arg, arg-type]
    return old_after, new_after, new_cost - old_cost


@inner
def _copy_of(copies: np.ndarray, first: np.ndarray, node: int, old: int, new: int) -> int:
    for index in range(first[node], first[node + 1]):
        if copies[index].old == old and copies[index].new == new:
            return index
    copy = copies[first[node + 1]]
    copy.node, copy.old, copy.new, copy.cost = node, old, new, np.inf
    first[node + 1] += 1
    return first[node + 1] - 1
