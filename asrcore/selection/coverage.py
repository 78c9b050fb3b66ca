"""The default selector: cover what the recogniser doubts, where it is common, for the least of a person's time.

A label helps where the machine's would still be wrong after self-training. So an utterance u holds x_u[j] of each unit
j: how much of j a label can be expected to put right. A set S is worth

    f(S) = sum_j need[j] log(1 + sum_{u in S} x_u[j] / enough[j])

Uncertainty is in x, representativeness in need, and coverage in the logarithm: the more like those already chosen an
utterance is, the less it adds. A sentence's units are its tied states and words, and a query's the names it may say.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from asrcore.features.gaps import model_time
from asrcore.language.names import NameList
from asrcore.recognizer.results import Result
from asrcore.selection.budget import Budget
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import COVER, Bags, greedy
from asrcore.selection.rivals import Demand
from asrcore.selection.selector import Selector


@dataclass(frozen=True)
class Coverage(Selector):
    """Greedy in f's gain for each second of a person's time."""

    uncertainty: bool = True  # False doubts every word alike
    representativeness: bool = True  # False needs every unit alike
    least_doubt: float = 0.1  # even a sure word may be wrong
    enough_frames: float = 3.0  # of a state, after which more count for half
    enough_words: float = 1.0  # likewise, of a word
    enough_labels: float = 3.0  # likewise, of a name, times the root of how often it is asked for
    word_share: float = 0.3  # of the need; the states have the rest
    overhead: float = 1.0  # the time that starting on an utterance takes, as seconds of audio to transcribe
    self_training: bool = True  # False takes the doubts of the model as it is given

    def prepare(self, evidence: Evidence) -> Evidence:
        return evidence.after_self_training() if self.self_training else evidence

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        names = evidence.pool.grammar
        bags, need = self._of_queries(evidence, names) if isinstance(names, NameList) else self._of_sentences(evidence)
        is_asked = np.array([id in evidence.asked for id in evidence.ids])
        covered, costs = bags.total(len(need), is_asked), budget.costs(evidence.seconds)
        bags = bags._replace(amounts=bags.amounts * evidence.is_fresh[bags.row_of])
        candidates, efforts = evidence.highest_first(-evidence.confidences), evidence.seconds + self.overhead
        return greedy(COVER, bags, need, covered, candidates, costs=costs, limit=budget.amount, efforts=efforts)[0]

    def _of_queries(self, evidence: Evidence, names: NameList) -> tuple[Bags, np.ndarray]:
        """x / enough, and (V,) need. A name's need is the number of queries for it."""
        demand = Demand(names, evidence.results, evidence.model.decoding.posterior_scale)
        need = demand.counts if self.representativeness else np.ones(len(names))
        numbers: dict[Hashable, int] = {name: name for name in range(len(names))}
        bags = Bags.of((dict(self.missed_names(demand, each)) for each in evidence.results), numbers)
        return bags._replace(amounts=bags.amounts / (self.enough_labels * np.sqrt(demand.counts[bags.units]))), need

    def missed_names(self, demand: Demand, result: Result) -> Iterable[tuple[int, float]]:
        """The chance of each name that the query says it, and that the machine heard another."""
        if self.uncertainty:
            return demand.rivals(result).items()
        heard = demand.names.name_of(result.hypotheses[0].words)
        return [] if heard is None else [(heard, 1.0)]

    def _of_sentences(self, evidence: Evidence) -> tuple[Bags, np.ndarray]:
        """x / enough, and (V,) need: each unit's share of all the doubt. Tied states come first, and words follow."""
        state_count = evidence.model.tree.state_count
        numbers: dict[Hashable, int] = {state: state for state in range(state_count)}
        rows = (self._of_states(evidence, each) | self._of_words(each) for each in evidence.results)
        bags = Bags.of(rows, numbers)
        need = bags.total(len(numbers)) if self.representativeness else np.ones(len(numbers))
        for part, share in ((need[:state_count], 1 - self.word_share), (need[state_count:], self.word_share)):
            part *= share / max(part.sum(), 1e-9)
        return bags, need

    def _of_states(self, evidence: Evidence, result: Result) -> dict[Hashable, float]:
        states = evidence.guessed_states.get(result.id)
        if states is None:
            return {}
        doubt, shift = np.zeros(len(states)), evidence.model.front_end.settings.frame_shift
        for word, own in zip(result.words, self.word_doubts(result), strict=True):
            start, end = model_time(word.start, result.gaps), model_time(word.end, result.gaps)
            doubt[round(start / shift) : round(end / shift)] = own
        amounts = np.bincount(states, doubt * evidence.model.tree.is_speech[states]) / self.enough_frames
        seen = np.flatnonzero(amounts)
        return dict(zip(seen.tolist(), amounts[seen].tolist(), strict=True))

    def _of_words(self, result: Result) -> dict[Hashable, float]:
        amounts: dict[Hashable, float] = {}
        for word, doubt in zip(result.hypotheses[0].words, self.word_doubts(result), strict=True):
            amounts[word] = amounts.get(word, 0.0) + doubt / self.enough_words
        return amounts

    def word_doubts(self, result: Result) -> list[float]:
        return [self.least_doubt + 1 - (word.confidence or 0.0) if self.uncertainty else 1.0 for word in result.words]


ABLATIONS: dict[str, Selector] = {
    "without self-training first": Coverage(self_training=False),
    "without uncertainty": Coverage(uncertainty=False),
    "without representativeness": Coverage(representativeness=False),
    "without diminishing returns": Coverage(enough_frames=1e6, enough_words=1e6, enough_labels=1e6),
}
