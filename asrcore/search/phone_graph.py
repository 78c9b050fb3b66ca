"""The first step in compiling a graph: spell the words of a word graph in phones.

The words that leave a state share their first phones in a prefix tree, whose costs are pushed toward its root, so that
the search sees the best word ahead. Once only one word is left, the path joins a tail that every arc with the same
pronunciation and the same destination shares.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asrcore.language.lexicon import Lexicon, Pronunciation
from asrcore.language.word_graph import WordGraph, first_arcs
from asrcore.phones import GARBAGE_NAME, ONLY, POSITIONS, SILENCE, PhoneSet
from asrcore.search.graph import NO_WORD, PAUSE

EPSILON, EDGE = -1, -2  # in place of a unit: no phone; and no phone, with silence as the context across the arc
ANY_WORD = ""  # the key, among pause probabilities, of the one for words that have none of their own

_PAUSE_UNIT = SILENCE * POSITIONS + ONLY
_GARBAGE = (Pronunciation((GARBAGE_NAME,)),)
_WORD_END_RANK = 1


class PhoneGraph(NamedTuple):
    """Q states, of which state 0 is the end, and A arcs, cheapest first within a state."""

    first_arc: np.ndarray  # (Q + 1,)
    unit: np.ndarray  # (A,)
    target: np.ndarray  # (A,)
    cost: np.ndarray  # (A,)
    word: np.ndarray  # (Q,) the word that is complete at this state
    starts_word: np.ndarray  # (Q,) whether the state follows a word's first phone
    rank: np.ndarray  # (Q,) an EPSILON arc leads to a higher rank
    starts: np.ndarray


class _Spellings(NamedTuple):
    first: np.ndarray  # (W + 1,) each word's pronunciations
    units: np.ndarray  # (V, longest), padded
    lengths: np.ndarray  # (V,)
    costs: np.ndarray  # (V,)
    word: np.ndarray  # (V,)


def spell(
    grammar: WordGraph, starts: np.ndarray, lexicon: Lexicon, phones: PhoneSet, pauses: Mapping[str, float]
) -> PhoneGraph:
    """`pauses` is the probability of silence after each word. A word that the lexicon lacks is spelt as garbage."""
    grammar, entry_cost = _prepaid(grammar)
    builder = _Builder()
    end = builder.add_states(1)
    roots = builder.add_states(len(grammar.backoff), rank=_backoff_ranks(grammar.backoff))
    backs_off = np.flatnonzero(grammar.backoff >= 0)
    builder.add_arcs(roots[backs_off], EPSILON, roots[grammar.backoff[backs_off]], grammar.backoff_cost[backs_off])
    paused = builder.add_states(len(roots), word=PAUSE, starts_word=True)
    builder.add_arcs(paused, EDGE, roots, 0.0)
    builder.add_arcs(paused, EDGE, end, grammar.final_cost)

    def leave_words(sources: np.ndarray, destinations: np.ndarray, pause: np.ndarray | float, cost: float = 0) -> None:
        builder.add_arcs(sources, _PAUSE_UNIT, paused[destinations], cost - np.log(pause))
        builder.add_arcs(sources, EPSILON, roots[destinations], cost - np.log1p(-pause))

    entries = builder.add_states(len(starts))
    leave_words(entries, starts, 0.5, entry_cost)
    spellings = _spellings(grammar.words, lexicon, phones)
    word_ends, words, destinations = _add_words(builder, grammar, roots, spellings)
    pause = np.array([pauses.get(word) or pauses.get(ANY_WORD, 0.5) for word in grammar.words])
    leave_words(word_ends, destinations, pause[words])
    builder.add_arcs(word_ends, EDGE, end, grammar.final_cost[destinations])
    return builder.finish(entries)


def _prepaid(grammar: WordGraph) -> tuple[WordGraph, float]:
    """Take the least that any first word costs off them all, to be paid on entry.

    Otherwise the opening silence is ln N ahead of each of N names, and a narrower beam than that lets none of them in.
    """
    first_words = slice(grammar.first_arc[1])
    if not first_words.stop or 0 in grammar.target or 0 in grammar.backoff:
        return grammar, 0.0
    least = grammar.cost[first_words].min()
    cost, backoff_cost, final_cost = grammar.cost.copy(), grammar.backoff_cost.copy(), grammar.final_cost.copy()
    cost[first_words] -= least
    backoff_cost[0] -= least
    final_cost[0] -= least
    return replace(grammar, cost=cost, backoff_cost=backoff_cost, final_cost=final_cost), float(least)


def _spellings(words: tuple[str, ...], lexicon: Lexicon, phones: PhoneSet) -> _Spellings:
    variants = [lexicon.entries.get(word, _GARBAGE) for word in words]
    ways = [way for some in variants for way in some]
    lengths = np.array([len(way.phones) for way in ways], np.int32)
    units = np.zeros((len(ways), lengths.max(initial=0)), np.int32)
    units[np.arange(units.shape[1]) < lengths[:, None]] = [unit for way in ways for unit in phones.units(way.phones)]
    counts = np.array([len(some) for some in variants], np.int64)
    costs = -np.log(np.array([way.probability for way in ways], np.float32))
    return _Spellings(np.append(0, counts.cumsum()), units, lengths, costs, np.repeat(np.arange(len(words)), counts))


def _backoff_ranks(backoff: np.ndarray) -> np.ndarray:
    depth, reached = np.zeros(len(backoff), np.int8), backoff
    while (reached >= 0).any():
        depth += reached >= 0
        reached = np.where(reached >= 0, backoff[reached], -1)
    return _WORD_END_RANK + 1 + depth.max() - depth


def _ranges(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair (i, k) with k < counts[i], as two arrays."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def _add_words(
    builder: "_Builder", grammar: WordGraph, roots: np.ndarray, spellings: _Spellings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add a path for each pronunciation of each arc. Returns the tails' last states, words and destinations."""
    arc, variant = _ranges(np.diff(spellings.first)[grammar.word])
    way = spellings.first[grammar.word[arc]] + variant
    tails, tail_of = np.unique(way * len(roots) + grammar.target[arc], return_inverse=True)
    tail_way, destination = np.divmod(tails, len(roots))
    lengths = spellings.lengths[tail_way]

    tail, depth = _ranges(lengths)  # a tail's state at a depth comes after the phone at that depth
    is_last = depth == lengths[tail] - 1
    word = np.where(is_last, spellings.word[tail_way[tail]], NO_WORD)
    states = builder.add_states(len(tail), word=word, starts_word=depth == 0, rank=is_last * _WORD_END_RANK)
    within = np.flatnonzero(~is_last)
    builder.add_arcs(
        states[within], spellings.units[tail_way[tail[within]], depth[within] + 1], states[within + 1], 0.0
    )

    source = np.repeat(roots, np.diff(grammar.first_arc))[arc]
    cost = grammar.cost[arc] + spellings.costs[way]
    _add_prefix_trees(builder, spellings, source, way, cost, states[depth == 0][tail_of])
    return states[is_last], word[is_last], destination


def _add_prefix_trees(
    builder: "_Builder", spellings: _Spellings, source: np.ndarray, way: np.ndarray, cost: np.ndarray, tail: np.ndarray
) -> None:
    """Grow all the trees together, a phone at a time. Path i is at source[i], and has cost[i] still to pay."""
    for depth in range(spellings.units.shape[1]):
        unit = spellings.units[way, depth]
        branch = source.astype(np.int64) << 32 | unit
        _, first, group, size = np.unique(branch, return_index=True, return_inverse=True, return_counts=True)
        alone = size[group] == 1
        builder.add_arcs(source[alone], unit[alone], tail[alone] + depth, cost[alone])

        cheapest = np.full(len(size), np.inf, np.float32)
        np.minimum.at(cheapest, group, cost)
        shared, child = size > 1, np.zeros(len(size), np.int32)
        child[shared] = builder.add_states(int(shared.sum()), starts_word=depth == 0)
        builder.add_arcs(source[first[shared]], unit[first[shared]], child[shared], cheapest[shared])
        source, cost = child[group], cost - cheapest[group]

        homophone = ~alone & (spellings.lengths[way] == depth + 1)
        builder.add_arcs(source[homophone], EPSILON, tail[homophone] + depth, cost[homophone])
        going = ~alone & ~homophone
        if not going.any():
            return
        source, way, cost, tail = source[going], way[going], cost[going], tail[going]


class _Builder:
    """Collects states and arcs, many at a time. A single value stands for all of them."""

    def __init__(self) -> None:
        self._count = 0
        self._states: list[tuple[np.ndarray, ...]] = []
        self._arcs: list[tuple[np.ndarray, ...]] = []

    def add_states(
        self,
        count: int,
        word: np.ndarray | int = NO_WORD,
        starts_word: np.ndarray | bool = False,
        rank: np.ndarray | int = 0,
    ) -> np.ndarray:
        self._states.append(
            (np.full(count, word, np.int32), np.full(count, starts_word), np.full(count, rank, np.int8))
        )
        self._count += count
        return np.arange(self._count - count, self._count, dtype=np.int32)

    def add_arcs(
        self, source: np.ndarray, unit: np.ndarray | int, target: np.ndarray, cost: np.ndarray | float
    ) -> None:
        whole = (np.full(len(source), column, np.int32) for column in (source, unit, target))
        self._arcs.append((*whole, np.full(len(source), cost, np.float32)))

    def finish(self, starts: np.ndarray) -> PhoneGraph:
        source, unit, target, cost = map(np.concatenate, zip(*self._arcs, strict=True))
        word, starts_word, rank = map(np.concatenate, zip(*self._states, strict=True))
        order = np.lexsort((cost, source))
        order = order[np.isfinite(cost[order])]
        first_arc = first_arcs(source[order], self._count)
        return PhoneGraph(first_arc, unit[order], target[order], cost[order], word, starts_word, rank, starts)
