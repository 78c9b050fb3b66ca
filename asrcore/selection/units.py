"""What an utterance is counted as, when its distribution is matched to the task's."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from asrcore.adaptation.pool import Label
from asrcore.recognizer.results import Result
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import Bags

Unit = Literal["names", "words", "phones", "states"]
Shares = dict[Hashable, float]

NOTHING = ""  # the unit of an utterance in which nothing is said


def nbest_posteriors(result: Result, nbest: int) -> list[tuple[tuple[str, ...], float]]:
    """The words of the best hypotheses, with posteriors that sum to 1 over them."""
    best = [each for each in result.hypotheses[:nbest] if each.posterior > 1e-12]
    total = sum(each.posterior for each in best)
    return [(each.words, each.posterior / total) for each in best] or [(result.hypotheses[0].words, 1.0)]


class Units:
    """Turns utterances into distributions over one kind of unit, and numbers the units as it meets them."""

    def __init__(self, evidence: Evidence, kind: Unit) -> None:
        self.evidence, self.kind = evidence, kind
        self.numbers: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def expected(self, nbest: int) -> Bags:
        """PP(w | u) for every utterance. Tied states are those of the top hypothesis's alignment."""
        if self.kind == "states":
            return self._of_states(self.evidence.ids, self.evidence.guessed_states)
        return Bags.of((self._shares(nbest_posteriors(each, nbest)) for each in self.evidence.results), self.numbers)

    def known(self, labels: Mapping[str, Label]) -> Bags:
        """A row for each label."""
        if self.kind != "states":
            return Bags.of((self._shares([(label.words, 1.0)]) for label in labels.values()), self.numbers)
        aligned = self.evidence.pool.align({id: label.words for id, label in labels.items()})
        return self._of_states(labels, {id: alignment.states for id, alignment in aligned.items()})

    def _of_states(self, ids: Iterable[str], states: Mapping[str, np.ndarray]) -> Bags:
        return Bags.of((_evenly(states[id].tolist() if id in states else []) for id in ids), self.numbers)

    def _shares(self, hypotheses: Sequence[tuple[Sequence[str], float]]) -> Shares:
        shares: Shares = {}
        for words, posterior in hypotheses:
            for unit, share in self._within(words).items():
                shares[unit] = shares.get(unit, 0.0) + posterior * share
        return shares

    def _within(self, words: Sequence[str]) -> Shares:
        if self.kind == "names":
            return {" ".join(words): 1.0}
        if self.kind == "words":
            return _evenly(words)
        entries = self.evidence.model.lexicon.entries
        return _evenly([phone for word in words if word in entries for phone in entries[word][0].phones])


def _evenly(units: Sequence[Hashable]) -> Shares:
    return {unit: count / len(units) for unit, count in Counter(units).items()} or {NOTHING: 1.0}
