"""An experiment whose systems are filed as the points of a report, and the parts that both papers' recipes share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec

from asrcore.adaptation import self_training
from asrcore.adaptation.methods import DEFAULT_ADAPTER
from asrcore.adaptation.pool import Adapter
from asrcore.corpus.model import Corpus
from asrcore.recognizer.model import Model
from asrcore.report.points import UNADAPTED, Point
from asrcore.selection import coverage
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.evidence import Evidence
from asrcore.selection.kl import KL
from asrcore.selection.methods import DEFAULT_SELECTOR
from asrcore.selection.selector import Selector
from asrcore.workflow.experiments import analyses
from asrcore.workflow.experiments.experiment import Experiment
from asrcore.workflow.experiments.points import Draws, point_of

Against = Mapping[str, Draws] | None
Count = Annotated[int, msgspec.Meta(ge=1, le=1000)]

_RIVALS = {"confidence": "lowest confidence", "kl": "KL", "gsd": "GSD", "gsd-corrected": "corrected GSD"}
_ONE_WITHHELD_IN = 5


class Contest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The default selector against others, under one adapter."""

    budgets: list[int | str]
    rivals: list[str]
    adapter: str
    seeds: Count


class Trial:
    """Every point is compared with the unadapted model, and with those that `against` names."""

    def __init__(self, experiment: Experiment, after_each: Callable[[], None]) -> None:
        self.experiment, self._after_each = experiment, after_each
        self._analyses: dict[str, Any] = {}
        self._unadapted = [experiment.baseline()]
        self._points: dict[tuple[str, str, str | None], Point] = {}
        self._points["bounds", UNADAPTED, None] = point_of("bounds", UNADAPTED, self._unadapted, {})

    def measure(
        self,
        part: str,
        method: str,
        selector: str | Selector,
        budget: BudgetLike,
        adapter: str | Adapter | None = None,
        *,
        seeds: int = 1,
        rounds: int = 1,
        against: Against = None,
    ) -> Draws:
        """Select, label, adapt and score, once for each seed."""
        name = _system_name(part, method) + ("" if part == "bounds" else f"-{Budget.parse(budget)}")
        names = [name] if seeds == 1 else [f"{name}-seed{seed}" for seed in range(seeds)]
        draws = [self.experiment.run(selector, budget, seed, adapter, each, rounds) for seed, each in enumerate(names)]
        return self._file(part, method, draws, against)

    def supervised(self, part: str, method: str, adapter: str | Adapter | None, against: Against = None) -> Draws:
        return self._file(part, method, [self.experiment.supervised(adapter, _system_name(part, method))], against)

    def evaluate(self, part: str, method: str, model: Model) -> Draws:
        return self._file(part, method, [self.experiment.evaluate(_system_name(part, method), model)], None)

    def _file(self, part: str, method: str, draws: Draws, against: Against) -> Draws:
        point = point_of(part, method, draws, {UNADAPTED: self._unadapted, **(against or {})})
        self._points[part, method, point.budget] = point
        self._after_each()
        return draws

    def results(self) -> dict[str, Any]:
        return self.experiment.results() | {"points": list(self._points.values())} | self._analyses

    def examine_confidence(self, selector: KL, fitted_on: Corpus) -> None:
        facts = analyses.calibration(self.experiment, selector, fitted_on.by_id)
        self._analyses["calibration"] = facts | {"fitted_on": len(fitted_on)}

    def examine_matching(self, selector: KL, budget: BudgetLike) -> None:
        self._analyses["matching"] = analyses.matching(self.experiment, selector, budget)

    def examine_model_change(self) -> None:
        self._analyses["model_change"] = analyses.model_change(self.experiment)

    def default_method(self, budgets: Iterable[BudgetLike], against: Mapping[str, Draws]) -> None:
        """What `select` and `adapt` do by default: with all labels, and then at each budget."""
        against = {**against, "ours, all labels": self.supervised("ours", "ours, all labels", None, against)}
        for budget in budgets:
            self.measure("ours", "ours", DEFAULT_SELECTOR, budget, against=against)

    def gains_apart(self, budget: BudgetLike) -> None:
        both = {"both": self.measure("gains", "both", DEFAULT_SELECTOR, budget)}
        for method in ("acoustic only", "language only"):
            self.measure("gains", method, DEFAULT_SELECTOR, budget, self_training.ABLATIONS[method], against=both)

    def selectors_alone(self, contest: Contest) -> None:
        """Every selector under every seed. The default one comes last, to be compared with each of the others."""

        def enter(method: str, name: str, budget: Budget, against: Against = None) -> Draws:
            adapter, seeds = contest.adapter, contest.seeds
            selector = name if name == "random" else _Contestant(self.experiment.selector(name), withholds=seeds > 1)
            return self.measure("selectors", method, selector, budget, adapter, seeds=seeds, against=against)

        for budget in map(Budget.parse, contest.budgets):
            random = {"random": enter("random", "random", budget)}
            twice = enter("random", "random", replace(budget, amount=2 * budget.amount))
            others = random | {"random, twice the budget": twice}
            for rival in contest.rivals:
                method = _RIVALS.get(rival, rival)
                others[method] = enter(method, rival, budget, random)
            enter("ours", DEFAULT_SELECTOR, budget, others)

    def ablation(self, budget: BudgetLike, only: Sequence[str] | None = None) -> None:
        """The default method with one part changed at a time."""
        ours = {"ours": self.measure("ablation", "ours", DEFAULT_SELECTOR, budget)}
        for method, (selector, adapter, rounds) in ablations().items():
            if only is None or method in only:
                self.measure("ablation", method, selector, budget, adapter, rounds=rounds, against=ours)


def _system_name(part: str, method: str) -> str:
    return (method if part in ("bounds", "ours") else f"{part}-{method}").lower()


def ablations() -> dict[str, tuple[str | Selector, str | Adapter, int]]:
    """The selector, the adapter and the rounds of selection, by name."""
    return {
        **{name: (DEFAULT_SELECTOR, adapter, 1) for name, adapter in self_training.ABLATIONS.items()},
        **{name: (selector, DEFAULT_ADAPTER, 1) for name, selector in coverage.ABLATIONS.items()},
        "random selection": ("random", DEFAULT_ADAPTER, 1),
        "selection in two rounds": (DEFAULT_SELECTOR, DEFAULT_ADAPTER, 2),
    }


@dataclass(frozen=True)
class _Contestant(Selector):
    """Another selector's choice, without its own way of adding machine labels.

    The seed withholds a part of the pool, the same from each, so that one which draws nothing is tried more than once.
    That would be no loss to random selection.
    """

    selector: Selector
    withholds: bool = True

    def choose(self, evidence: Evidence, budget: BudgetLike) -> list[str]:
        rows = evidence.shuffled(evidence.candidates)[::_ONE_WITHHELD_IN] if self.withholds else ()
        return self.selector.choose(replace(evidence, withheld=frozenset(evidence.ids[row] for row in rows)), budget)
