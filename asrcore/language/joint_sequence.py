"""Pronounce a word by an n-gram model of graphones (after Bisani and Ney's joint-sequence models)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asrcore.language.graphones import Symbols, align
from asrcore.language.kneser_ney import estimate
from asrcore.language.ngram import END, MARKERS, START, NGramModel

MAX_LETTERS = 60
_ORDER = 7
_BEAM = 20


def learn_graphones(pairs: Sequence[tuple[Symbols, Symbols]]) -> NGramModel:
    """A model of (letters, phones) pairs."""
    aligned = align([pair for pair in pairs if len(pair[0]) <= MAX_LETTERS])
    return estimate(aligned or [["-"]], _ORDER)


class Pronouncer:
    def __init__(self, model: NGramModel) -> None:
        self.model = model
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
        history, cost, paths = np.array([1 + START]), np.zeros(1), np.zeros((1, 0), int)
        for letter in letters:
            choices = self.choices[letter]
            source, graphone = np.arange(len(history)).repeat(len(choices)), np.tile(choices, len(history))
            history, step = self.model.follow(history[source], graphone)
            cost = cost[source] + step
            ranked = np.argsort(cost, kind="stable")
            kept = ranked[np.sort(np.unique(history[ranked], return_index=True)[1])[:_BEAM]]  # one path a history
            history, cost, paths = history[kept], cost[kept], np.column_stack([paths[source[kept]], graphone[kept]])
        return paths[np.argsort(cost + self.model.follow(history, np.full(len(history), END))[1], kind="stable")]
