"""Pronounce a word by an n-gram model of graphones (after Bisani and Ney's joint-sequence models)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrcore.jit import inner, kernel
from asrcore.language.graphones import Symbols, align
from asrcore.language.kneser_ney import estimate
from asrcore.language.ngram import END, MARKERS, START, NGramModel

MAX_LETTERS = 60
_ORDER = 7
_BEAM = 20
_PATH = np.dtype([("cost", np.float64), ("history", np.int64), ("source", np.int32), ("graphone", np.int32)])


class _Trie(NamedTuple):
    """An n-gram model's arrays, for a kernel."""

    first_child: np.ndarray
    word: np.ndarray
    cost: np.ndarray
    backoff_cost: np.ndarray
    suffix: np.ndarray


def learn_graphones(pairs: Sequence[tuple[Symbols, Symbols]]) -> NGramModel:
    """A model of (letters, phones) pairs."""
    aligned = align([pair for pair in pairs if len(pair[0]) <= MAX_LETTERS])
    return estimate(aligned or [["-"]], _ORDER)


class Pronouncer:
    def __init__(self, model: NGramModel) -> None:
        self.model = model
        first_child = model.parent.searchsorted(np.arange(len(model.parent) + 1, dtype=np.int32))
        self._trie = _Trie(first_child, model.word, model.cost, model.backoff_cost, model.suffix)
        choices = defaultdict(list)
        for index, graphone in enumerate(model.vocabulary, len(MARKERS)):
            choices[graphone.split()[0]].append(index)
        self.choices = {letter: np.array(ids) for letter, ids in choices.items()}

    def phones(self, letters: Symbols) -> Symbols:
        """The phones of the likeliest graphones that spell the word; none if a letter was never seen."""
        if len(letters) > MAX_LETTERS or any(letter not in self.choices for letter in letters):
            return ()
        for path in self._search(letters):
            if phones := tuple(phone for index in path for phone in self.model.words[index].split()[1:]):
                return phones
        return ()

    def _search(self, letters: Symbols) -> np.ndarray:
        """Beam search. (paths, letters) graphone ids, the best path first."""
        beams, count = np.zeros((len(letters) + 1, _BEAM), _PATH), 1
        beams["history"][0, 0] = 1 + START
        for place, letter in enumerate(letters):
            count = _extend(self._trie, beams[place, :count], self.choices[letter], beams[place + 1])
        last = beams[len(letters), :count]
        order = np.argsort(last["cost"] + self.model.follow(last["history"], np.full(count, END))[1], kind="stable")
        paths = np.empty((count, len(letters)), int)
        for place in range(len(letters), 0, -1):
            paths[:, place - 1], order = beams["graphone"][place, order], beams["source"][place, order]
        return paths


@kernel
def _extend(trie: _Trie, paths: np.ndarray, choices: np.ndarray, beam: np.ndarray) -> int:
    """Fill `beam` with the cheapest ways to go on, in order and one to a history, and return their number."""
    count = 0
    for source in range(len(paths)):
        for graphone in choices:
            history, step = _follow(trie, paths[source]["history"], graphone)
            cost, at = paths[source]["cost"] + step, 0
            while at < count and beam[at]["history"] != history:
                at += 1
            at = min(at, len(beam) - 1)  # the place that it would take: its rival's, a free one or the last
            if at == count or cost < beam[at]["cost"]:
                count = max(count, at + 1)
                while at and cost < beam[at - 1]["cost"]:
                    beam[at] = beam[at - 1]
                    at -= 1
                path = beam[at]
                path["cost"], path["history"], path["source"], path["graphone"] = cost, history, source, graphone
    return count


@inner
def _follow(trie: _Trie, node: int, word: int) -> tuple[int, float]:
    """`NGramModel.follow` for one word. It ends at the root, which has every word."""
    paid = 0.0
    while True:
        child, count = trie.first_child[node], trie.first_child[node + 1] - trie.first_child[node]
        while count > 1:  # the children are in the order of their words
            child += count // 2 * (trie.word[child + count // 2] <= word)
            count -= count // 2
        if count and trie.word[child] == word:
            return child, paid + trie.cost[child]
        paid, node = paid + trie.backoff_cost[node], trie.suffix[node]
