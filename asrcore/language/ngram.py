"""A back-off n-gram model, as a tree of n-grams in flat arrays. Costs are -ln p."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asrcore.cache import fingerprint
from asrcore.language.stored import narrowed, pack_strings, require, stored_strings, stored_vector
from asrcore.language.word_graph import WordGraph, first_arcs

MARKERS = ("<s>", "</s>", "<unk>")  # the first words of every model
START, END, UNKNOWN = range(len(MARKERS))
ROOT = 0
NEVER = 99 * np.log(10.0)  # the cost that stands for probability 0, as -99 does in an ARPA file
MAX_ORDER = 12


class Table(NamedTuple):
    """G n-grams of one order, in any sequence. A NaN cost asks for the value that backing off would give."""

    words: np.ndarray  # (G, n) word ids
    cost: np.ndarray  # (G,)
    backoff_cost: np.ndarray  # (G,)

    @classmethod
    def unscored(cls, words: np.ndarray) -> "Table":
        return cls(words, np.full(len(words), np.nan), np.zeros(len(words)))

    def joined(self, other: "Table") -> "Table":
        return Table(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class NGramModel:
    """cost(w | h) is the cost of the n-gram hw if there is one, else backoff_cost(h) + cost(w | h less its first word).

    Each of the N nodes is an n-gram: its parent's words and one more. They are sorted by (parent, word), so node 0 is
    the empty history, node 1 + w is the word w, and each order follows the one below.
    """

    words: tuple[str, ...]  # MARKERS, then keys
    parent: np.ndarray  # int32 (N,), -1 for the root
    word: np.ndarray  # int32 (N,)
    cost: np.ndarray  # float32 (N,)
    backoff_cost: np.ndarray  # float32 (N,)

    def __len__(self) -> int:
        return len(self.parent) - 1

    def __repr__(self) -> str:
        return f"NGramModel(order {self.order}, {len(self.vocabulary)} words, {len(self)} n-grams)"

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self.words[len(MARKERS) :]

    @property
    def order(self) -> int:
        return len(self.levels)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(*self.to_arrays().values())

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each order, from unigrams up."""
        bounds = [1]
        while bounds[-1] < len(self.parent) and len(bounds) <= MAX_ORDER + 1:
            bounds.append(int(np.searchsorted(self.parent, bounds[-1])))
        return [slice(*pair) for pair in pairwise(bounds)]

    @cached_property
    def suffix(self) -> np.ndarray:
        """(N,): the node that each backs off to, which is its longest proper suffix in the model."""
        suffix = np.zeros(len(self.parent), np.int32)
        for level in self.levels[1:]:
            suffix[level] = self._follow(suffix[self.parent[level]], self.word[level], suffix)[0]
        return suffix

    @cached_property
    def _sort_keys(self) -> np.ndarray:
        return self.parent.astype(np.int64) * len(self.words) + self.word

    def child(self, nodes: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The node of each n-gram (node, word), or a negative number where the model lacks it or the node."""
        wanted = nodes.astype(np.int64) * len(self.words) + words
        found = np.searchsorted(self._sort_keys, wanted).clip(max=len(self))
        return np.where((self._sort_keys[found] == wanted) & (nodes >= 0), found, -1)

    def follow(self, nodes: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The history after each word, and the word's cost."""
        return self._follow(nodes, words, self.suffix)

    def _follow(self, nodes: np.ndarray, words: np.ndarray, suffix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reached, paid = self.child(nodes, words), np.zeros(len(nodes))
        waiting = np.flatnonzero(reached < 0)
        nodes = nodes[waiting]
        while len(waiting):  # ends at the root, which has every word
            paid[waiting] += self.backoff_cost[nodes]
            nodes = suffix[nodes]
            reached[waiting] = found = self.child(nodes, words[waiting])
            waiting, nodes = waiting[found < 0], nodes[found < 0]
        return reached, paid + self.cost[reached]

    def encode(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        """The sentences' word ids in one row, each sentence between <s> and </s>."""
        return encode(sentences, self.ids)

    def costs(self, tokens: np.ndarray) -> np.ndarray:
        """The cost of each token of `encode` after those before it; 0 for <s>."""
        history, starts = np.zeros(len(tokens), np.int64), tokens == START
        for _ in range(self.order):  # each round lets the histories grow by a word
            reached, cost = self.follow(history, tokens)
            history = np.roll(np.where(starts, 1 + START, reached), 1)
        return np.where(starts, 0.0, cost)

    def tables(self) -> list[Table]:
        rows = np.zeros((1, 0), np.int32)
        tables, below = [], ROOT
        for level in self.levels:
            rows = np.column_stack([rows[self.parent[level] - below], self.word[level]])
            tables.append(Table(rows, self.cost[level], self.backoff_cost[level]))
            below = level.start
        return tables

    @classmethod
    def from_tables(cls, words: Sequence[str], tables: Sequence[Table]) -> "NGramModel":
        """From unigrams that cover every word, bigrams and so on. Of repeated n-grams the likeliest is kept."""
        empty = np.zeros(1, np.int32)
        model = cls(tuple(words), empty - 1, empty, empty.astype(np.float32), empty.astype(np.float32))
        for length, table in enumerate(tables):
            parent = np.zeros(len(table.cost), np.int64)
            for column in table.words.T[:-1]:
                parent = model.child(parent, column)
            if (parent < 0).any():  # pruning tools may drop the history of an n-gram that they keep
                lower = tables[length - 1].joined(Table.unscored(table.words[parent < 0, :-1]))
                return cls.from_tables(words, [*tables[: length - 1], lower, *tables[length:]])
            model = model._extended(parent, table)
        if len(tables) == model.order:  # the longest n-grams are never histories
            model.backoff_cost[model.levels[-1]] = 0.0
        return model

    def _extended(self, parent: np.ndarray, table: Table) -> "NGramModel":
        word, cost = table.words[:, -1], table.cost.astype(np.float32)
        if len(absent := np.flatnonzero(np.isnan(cost))):
            cost[absent] = self.follow(parent[absent], word[absent])[1]
        keys = parent * len(self.words) + word
        order = np.argsort(keys)
        if (np.diff(keys[order]) == 0).any():
            order = np.lexsort((cost, keys))
            order = order[np.diff(keys[order], prepend=-1) != 0]
        return replace(
            self,
            parent=np.concatenate([self.parent, parent[order]], dtype=np.int32),
            word=np.concatenate([self.word, word[order]], dtype=np.int32),
            cost=np.concatenate([self.cost, cost[order]]),
            backoff_cost=np.concatenate([self.backoff_cost, table.backoff_cost[order]], dtype=np.float32),
        )

    def word_graph(self, known: Container[str]) -> WordGraph:
        """The model's exact costs over the known words. Only a history that some n-gram continues is a state."""
        spoken = np.array([False] * len(MARKERS) + [key in known for key in self.vocabulary])
        reachable = np.zeros(len(self.parent), bool)
        reachable[ROOT] = True
        for level in self.levels:
            reachable[level] = reachable[self.parent[level]] & spoken[self.word[level]]
            reachable[1 + START] = True
        arcs = np.flatnonzero(reachable & spoken[self.word])
        endings = np.flatnonzero(reachable[self.parent] & (self.word == END))
        histories = np.unique(np.concatenate([[ROOT, 1 + START], self.parent[arcs], self.parent[endings]]))
        histories[:2] = 1 + START, ROOT
        state, toll = self._nearest_states(histories)
        arcs = arcs[np.argsort(state[self.parent[arcs]], kind="stable")]
        lower, has_lower = self.suffix[histories], histories != ROOT
        return WordGraph(
            words=tuple(key for key, kept in zip(self.words, spoken, strict=True) if kept),
            first_arc=first_arcs(state[self.parent[arcs]], len(histories)),
            word=(np.cumsum(spoken, dtype=np.int32) - 1)[self.word[arcs]],
            target=state[arcs],
            cost=self.cost[arcs] + toll[arcs],
            backoff=np.where(has_lower, state[lower], np.int32(-1)),
            backoff_cost=(self.backoff_cost[histories] + toll[lower]) * has_lower,
            final_cost=self.follow(histories, np.full(len(histories), END))[1].astype(np.float32),
        )

    def _nearest_states(self, histories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each node, the first state that backing off reaches, and the cost of getting there."""
        state, toll = np.full(len(self.parent), -1, np.int32), np.zeros(len(self.parent), np.float32)
        state[histories] = np.arange(len(histories))
        for level in self.levels:
            nodes = level.start + np.flatnonzero(state[level] < 0)
            state[nodes] = state[self.suffix[nodes]]
            toll[nodes] = self.backoff_cost[nodes] + toll[self.suffix[nodes]]
        return state, toll

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "words": pack_strings(self.words),
            "children": narrowed(np.bincount(self.parent[1:])),
            "word": narrowed(self.word),
            "cost": self.cost,
            "backoff_cost": self.backoff_cost[: 1 + np.flatnonzero(self.backoff_cost).max(initial=0)],
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NGramModel":
        words = stored_strings(arrays, "words")
        children, word = stored_vector(arrays, "children", "u"), stored_vector(arrays, "word", "u")
        cost, backoff_cost = stored_vector(arrays, "cost", "f"), stored_vector(arrays, "backoff_cost", "f")
        size = len(word)
        require(words[: len(MARKERS)] == MARKERS and len(set(words)) == len(words), "words")
        require(len(backoff_cost) <= len(cost) == size and children.sum(dtype=float) == size - 1, "sizes")
        require(size > 1 and children[ROOT] == len(words) and word[ROOT] == 0 and word.max() < len(words), "word ids")
        require(max(abs(cost).max(), abs(backoff_cost).max(initial=0)) < 1e4, "costs")
        parent = np.concatenate([[-1], np.repeat(np.arange(len(children)), children.astype(np.int64))], dtype=np.int32)
        backoff_cost = np.pad(backoff_cost, (0, size - len(backoff_cost))).astype(np.float32)
        model = cls(words, parent, word.astype(np.int32), cost.astype(np.float32), backoff_cost)
        require((parent < np.arange(size)).all() and (np.diff(model._sort_keys) > 0).all(), "tree")
        require(model.order <= MAX_ORDER, "order")
        return model


def encode(sentences: Iterable[Sequence[str]], ids: Mapping[str, int]) -> np.ndarray:
    tokens = []
    for sentence in sentences:
        tokens += [START, *[ids.get(key, UNKNOWN) for key in sentence], END]
    return np.array(tokens, np.int32)
