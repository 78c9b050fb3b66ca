"""A selector that cheats, to show in a simulation what perfect confidences would be worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrcore.selection.budget import Budget
from asrcore.selection.evidence import Evidence
from asrcore.selection.selector import Selector

ORACLE = "oracle"


@dataclass(frozen=True, eq=False)
class Oracle(Selector):
    """First the utterances whose guesses have the most errors for their cost."""

    truth: Mapping[str, Sequence[str]]

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        errors = [Levenshtein.distance(self.truth[each.id], each.hypotheses[0].words) for each in evidence.results]
        return evidence.highest_first(errors / budget.costs(evidence.seconds))
