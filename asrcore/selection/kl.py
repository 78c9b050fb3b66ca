"""Two-stage selection by Kullback-Leibler divergence, with the baselines of its paper. `matching` has the equations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from asrcore.adaptation.pool import Label
from asrcore.errors import UserError
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import Bags
from asrcore.selection.matching import Steps, match, match_while_closer, smoothed, task_distribution
from asrcore.selection.selector import LowestConfidence, Random, Selector
from asrcore.selection.units import Unit, Units

StageOne = Literal["kl", "random", "confidence"]
StageTwo = Literal["kl", "all", "none"]


class Trace(NamedTuple):
    """Both stages, for a report."""

    units: tuple[str, ...]  # (V,)
    task: np.ndarray  # (V,) P_task
    after_stage_one: np.ndarray  # (V,) P_S, by the true labels
    after_stage_two: np.ndarray  # (V,)
    objective: np.ndarray  # after each step
    human_steps: int  # how many of the steps are the first stage's


class _Task(NamedTuple):
    units: Units
    posteriors: Bags
    is_doubtful: np.ndarray  # (U,)
    labelled: np.ndarray  # (V,) the human labels' counts
    distribution: np.ndarray  # (V,)


@dataclass(frozen=True)
class KL(Selector):
    """A person labels doubtful utterances (stage one), and the machine confident ones (stage two)."""

    alpha: float = 0.2
    threshold: float = 0.9
    nbest: int = 3
    stage_one: StageOne = "kl"  # which of the doubtful
    stage_two: StageTwo = "kl"  # which of the confident
    unit: Unit | None = None  # by default names for a name list, and phones for sentences
    adapter: str | None = "mllr-map"

    def __post_init__(self) -> None:
        if not (0 <= self.alpha <= 1 and 0 <= self.threshold <= 1 and self.nbest >= 1):
            raise UserError("alpha and threshold must lie between 0 and 1, and nbest must be 1 or more")
        for value, kind in ((self.stage_one, StageOne), (self.stage_two, StageTwo), (self.unit or "names", Unit)):
            if value not in get_args(kind):
                raise UserError(f"{value!r} is not one of {', '.join(get_args(kind))}")

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        if self.stage_one == "kl":
            return self._first_stage(evidence, budget).rows
        order = (Random() if self.stage_one == "random" else LowestConfidence()).rank(evidence, budget)
        return order[self.confidences(evidence)[order] <= self.threshold]

    def complete(self, evidence: Evidence, labels: Mapping[str, Label]) -> dict[str, Label]:
        machine: dict[str, Label] = {}
        for part in evidence.parts:
            if self.stage_two == "all":
                machine |= part.guesses(np.flatnonzero(self.confidences(part) > self.threshold))
            elif self.stage_two == "kl":
                machine |= part.guesses(self._second_stage(part, labels)[0].rows)
        return machine | dict(labels)

    def trace(self, evidence: Evidence, budget: BudgetLike, truth: Mapping[str, Sequence[str]]) -> Trace:
        """Run both stages on the whole pool, with `truth` as the labeller."""
        first = self._first_stage(evidence, Budget.parse(budget).within(evidence.seconds))
        labels = {evidence.ids[row]: Label(tuple(truth[evidence.ids[row]]), True, 1.0) for row in first.rows}
        second, task, guesses = self._second_stage(evidence, labels)
        both = task.labelled + guesses.total(len(task.labelled), np.isin(np.arange(guesses.height), second.rows))
        one, two = (counts / max(counts.sum(), 1) for counts in (task.labelled, both))
        objective = np.concatenate([first.objective, second.objective])
        return Trace(tuple(map(str, task.units.numbers)), task.distribution, one, two, objective, len(first.rows))

    def _first_stage(self, evidence: Evidence, budget: Budget) -> Steps:
        """Earlier rounds count by their labels or, while those are awaited, by their posteriors."""
        task = self._task(evidence, evidence.labels)
        is_awaited = np.array([id in evidence.asked and id not in evidence.labels for id in evidence.ids])
        counts = task.labelled + task.posteriors.total(len(task.labelled), is_awaited)
        candidates = evidence.candidates[task.is_doubtful[evidence.candidates]]
        costs = budget.costs(evidence.seconds)
        return match(task.posteriors, task.distribution, counts, candidates, costs, budget.amount)

    def _second_stage(self, evidence: Evidence, labels: Mapping[str, Label]) -> tuple[Steps, _Task, Bags]:
        """Of utterances with the same top hypothesis, the most confident goes first."""
        task = self._task(evidence, labels)
        guesses = task.units.expected(nbest=1)
        is_candidate = ~task.is_doubtful & np.array([id not in labels for id in evidence.ids])
        order = np.argsort(-evidence.confidences, kind="stable")
        return match_while_closer(guesses, task.distribution, task.labelled, order[is_candidate[order]]), task, guesses

    def _task(self, evidence: Evidence, labels: Mapping[str, Label]) -> _Task:
        units = Units(evidence, self.unit or ("names" if evidence.has_names else "phones"))
        posteriors = units.expected(self.nbest)
        known = units.known({id: labels[id] for id in evidence.ids if id in labels})
        is_doubtful, labelled = self.confidences(evidence) <= self.threshold, known.total(len(units))
        distribution = task_distribution(posteriors, is_doubtful, self.alpha, len(units))
        return _Task(units, posteriors, is_doubtful, labelled, smoothed(distribution, labelled, posteriors.height))

    def confidences(self, evidence: Evidence) -> np.ndarray:
        """(U,) CM(u): a name's posterior within its N-best list, or the expected share of right words."""
        if not evidence.has_names:
            return evidence.confidences
        lists = ([each.posterior for each in result.hypotheses[: self.nbest]] for result in evidence.results)
        return np.array([posteriors[0] / sum(posteriors) for posteriors in lists])
