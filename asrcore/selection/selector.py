"""What a selector is, and the two baselines that need no more than that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from asrcore.adaptation.pool import Label
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.evidence import Evidence


class Selector:
    """Two steps: `choose` what a person transcribes, and `complete` their labels with the machine's.

    A new selector needs only `rank`.
    """

    adapter: str | None = None  # the adapter that belongs to the method, if that is not the default one

    def rank(self, evidence: Evidence, budget: Budget) -> Iterable[int]:
        """Those of `evidence.candidates` that are worth a label, the best first. It may stop at the budget."""
        raise NotImplementedError

    def prepare(self, evidence: Evidence) -> Evidence:
        """The evidence to rank by, whose results are also the guesses that a person is shown."""
        return evidence

    def choose(self, evidence: Evidence, budget: BudgetLike) -> list[str]:
        """The ids to transcribe. Per speaker, each gets a share of the budget and what the last one left over."""
        budget = Budget.parse(budget).within(evidence.seconds)
        parts = (self.prepare(evidence) if budget.amount and len(evidence.candidates) else evidence).parts
        sizes = np.cumsum([0, *(budget.costs(part.seconds)[part.candidates].sum() for part in parts)])
        chosen, spent = [], 0.0
        for part, so_far in zip(parts, sizes[1:], strict=True):
            share = Budget(budget.amount * so_far / sizes[-1] - spent if so_far else 0, budget.unit)
            if share.amount > 0 and len(part.candidates):
                rows = share.take(self.rank(part, share), part.seconds)
                chosen += [part.ids[row] for row in rows]
                spent += budget.costs(part.seconds)[rows].sum()
        return chosen

    def complete(self, evidence: Evidence, labels: Mapping[str, Label]) -> dict[str, Label]:
        """The transcripts to adapt on: the human labels, and the top hypothesis of every other utterance."""
        return evidence.pool.machine_labels() | dict(labels)


@dataclass(frozen=True)
class Random(Selector):
    adapter: str | None = None

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        return evidence.shuffled(evidence.candidates)


@dataclass(frozen=True)
class LowestConfidence(Selector):
    adapter: str | None = None

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        return evidence.highest_first(-evidence.confidences)
