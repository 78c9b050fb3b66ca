"""Confusion networks, and the word string with the fewest expected errors (Xu, Povey, Mangu and Zhu, 2011).

    R* = argmin over R of  sum over paths W of  P(W) distance(W, R)

R has a slot for each of its words and an empty one between them. Aligning the whole lattice to the slots gives each
slot a distribution over words. Taking every slot's likeliest word cannot raise the risk, so the two steps alternate.
"""

from typing import NamedTuple

import numpy as np

from asrcore.jit import inner, kernel
from asrcore.search.lattice import Lattice

_EMPTY = -1
_REACH = 8  # A node is aligned only to this many slots either side of its time, which keeps the work linear.
_SMALLEST_POSTERIOR = 1e-6
_MOST_ROUNDS = 5
_UNSLOTTED = 1e-4  # makes a word prefer an empty slot to none
_MATCH, _INSERT, _DELETE = range(3)


class ConfusionNetwork(NamedTuple):
    """E words, by slot and then likeliest first. What a slot's posteriors lack of 1 is the chance that it is empty."""

    slot: np.ndarray
    word: np.ndarray
    posterior: np.ndarray
    start: np.ndarray  # the mean frame
    end: np.ndarray

    def winners(self) -> "ConfusionNetwork":
        """The likeliest word of each slot, unless no word is likelier still."""
        leads = np.diff(self.slot, prepend=-1) > 0
        wins = leads & (self.posterior > 1 - np.bincount(self.slot, self.posterior)[self.slot])
        return ConfusionNetwork(*(column[wins] for column in self))


def confusion_network(lattice: Lattice, posteriors: np.ndarray, path: list[int]) -> ConfusionNetwork:
    """The network whose winners have the least risk, from (L,) link posteriors and a path's links to start from."""
    first = lattice.links[path]
    first = first[first["word"] >= 0]
    words, middles = first["word"], (lattice.frames[first["source"]] + lattice.frames[first["target"]]) / 2
    likely = posteriors > _SMALLEST_POSTERIOR
    links, posteriors = lattice.links[likely], posteriors[likely]
    for _ in range(_MOST_ROUNDS):
        network = _aligned(links, posteriors, lattice.frames, words, middles)
        best = network.winners()
        if np.array_equal(best.word, words):
            break
        words, middles = best.word, np.sort(best.start + best.end) / 2
    return network


def _aligned(
    links: np.ndarray, posteriors: np.ndarray, frames: np.ndarray, words: np.ndarray, middles: np.ndarray
) -> ConfusionNetwork:
    slots = np.full(2 * len(words) + 2, _EMPTY, np.int32)  # counted from 1
    slots[2::2] = words
    width = min(2 * _REACH + 1, len(slots))
    low = np.clip(2 * np.searchsorted(middles, frames) - _REACH, 0, len(slots) - width)
    shares = posteriors / np.bincount(links["target"], posteriors)[links["target"]]
    distance, flow, mass = (np.zeros((rows, width)) for rows in (len(frames), len(frames), len(links)))
    work = _Work(slots, low, distance, np.empty(len(slots)), np.empty(len(slots), np.int8))
    _align(links, shares, work, flow, mass)

    link, offset = mass.nonzero()
    found, weight = links[link], mass[link, offset]
    keys, entry = np.unique((low[found["source"]] + offset + 1) << 32 | found["word"], return_inverse=True)
    posterior = np.bincount(entry, weight)
    start, end = (np.bincount(entry, weight * frames[found[node]]) / posterior for node in ("source", "target"))
    order = np.lexsort((-posterior, keys >> 32))
    return ConfusionNetwork(*(column[order] for column in (keys >> 32, keys & 0xFFFFFFFF, posterior, start, end)))


class _Work(NamedTuple):
    slots: np.ndarray  # (Q + 1,) the words of R
    low: np.ndarray  # (N,) the first slot of each node's band
    distance: np.ndarray  # (N, B) the mean edit distance from the paths into a node to R up to each slot of its band
    row: np.ndarray  # (Q + 1,) the same for the paths through one link
    moves: np.ndarray  # (Q + 1,) and the edit that gave it


@kernel
def _align(links: np.ndarray, shares: np.ndarray, work: _Work, flow: np.ndarray, mass: np.ndarray) -> None:
    """Average edit distances forward, and send probability back along the edits that gave them.

    shares: (L,) of the paths into its target, those that take each link. flow: (N, B) the probability at each node
    and slot. mass: (L, B) the result, the probability that each link fills each slot after its source's first.
    """
    low, distance, row, width = work.low, work.distance, work.row, mass.shape[1]
    for slot in range(width):
        distance[0, slot] = slot // 2
    for index in range(len(links)):
        target = links[index].target
        _edit_row(work, links[index].source, target, links[index].word)
        for offset in range(width):
            distance[target, offset] += shares[index] * row[low[target] + offset]

    flow[len(flow) - 1, width - 1] = 1.0
    for index in range(len(links) - 1, -1, -1):
        source, target, word = links[index].source, links[index].target, links[index].word
        _edit_row(work, source, target, word)
        moving = 0.0
        for slot in range(low[target] + width - 1, low[source] - 1, -1):
            if slot >= low[target]:
                moving += shares[index] * flow[target, slot - low[target]]
            if work.moves[slot] != _DELETE:
                offset = slot - low[source] - (work.moves[slot] == _MATCH)
                flow[source, offset] += moving
                if work.moves[slot] == _MATCH:
                    mass[index, offset] += moving
                moving = 0.0


@inner
def _edit_row(work: _Work, source: int, target: int, word: int) -> None:
    """One row of the edit distance's table: a link's word fills a slot, or fills none, or a slot is passed over."""
    first, width = work.low[source], work.distance.shape[1]
    for slot in range(first, work.low[target] + width):
        offset, best, move = slot - first, np.inf, _DELETE
        if offset > 0:
            best = work.row[slot - 1] + (work.slots[slot] != _EMPTY)
        if offset < width:
            cost = work.distance[source, offset] + (1 + _UNSLOTTED if word >= 0 else 0.0)
            if cost < best:
                best, move = cost, _INSERT
        if word >= 0 and 0 < offset <= width:
            cost = work.distance[source, offset - 1] + (work.slots[slot] != word)
            if cost <= best:
                best, move = cost, _MATCH
        work.row[slot], work.moves[slot] = best, move
