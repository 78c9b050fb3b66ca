"""The measurements of one experiment, as results.json holds them, and how their figures are put into words."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

UNADAPTED = "unadapted"

Change = tuple[float, float, float]  # of an error rate: the estimate, and its 95% interval


class Point(msgspec.Struct, frozen=True):
    """One method at one budget: the mean of its systems, which differ only in their seeds. Rates are fractions."""

    part: str
    method: str
    budget: str | None  # None for a bound, which has no labels or all of them
    systems: list[str]
    labels: float  # utterances that a person transcribed
    share: float  # the same, as a share of the pool's duration
    errors: list[float]  # of each system
    speakers: dict[str, float]
    versus: dict[str, Change]  # this point's error rate minus another's

    @property
    def error(self) -> float:
        return sum(self.errors) / len(self.errors)

    @property
    def gain(self) -> float:
        """How far the error rate lies below the unadapted model's."""
        return -self.versus[UNADAPTED][0]

    @property
    def budget_text(self) -> str:
        if self.budget is None:
            return "all" if self.labels else "0"
        return f"{int(self.budget):,}" if self.budget.isdigit() else self.budget


class Cell(NamedTuple):
    text: str = ""
    note: str = ""
    tone: str = ""  # "good" or "bad" for a change whose interval excludes 0


class Points:
    """The points of one pool and test set. Names are judged by word accuracy, and sentences by word error."""

    def __init__(self, results: Mapping[str, Any]) -> None:
        self.results = results
        self.all = msgspec.convert(results["points"], list[Point])
        self.by_accuracy = results["task"] == "names"
        self.measure = "word accuracy" if self.by_accuracy else "word error rate"

    def of(self, *parts: str) -> list[Point]:
        """Those with no labels or all of them come first, and then the budgets in rising order."""
        found = [point for point in self.all if point.part in parts]
        place = {point.budget: point.share for point in found}
        return sorted(found, key=lambda p: (p.budget is not None, place[p.budget] if p.budget else p.share))

    def find(self, part: str, method: str, budget: object = None) -> Point | None:
        wanted = (part, method, None if budget is None else str(budget))
        return next((point for point in self.all if (point.part, point.method, point.budget) == wanted), None)

    def percent(self, error: float) -> float:
        return 100 * (1 - error if self.by_accuracy else error)

    def value(self, point: Point) -> Cell:
        values = sorted(map(self.percent, point.errors))
        spread = f"{len(values)} draws: {values[0]:.1f} to {values[-1]:.1f}" if len(values) > 1 else ""
        return Cell(f"{self.percent(point.error):.2f}", spread)

    def change(self, change: Change | None) -> Cell:
        """In points of the measure."""
        if change is None:
            return Cell()
        estimate, *ends = (self.percent(rate) - self.percent(0) for rate in change)
        tone = "good" if change[2] < 0 else "bad" if change[1] > 0 else ""
        return Cell(f"{estimate:+.2f}", f"{min(ends):+.2f} to {max(ends):+.2f}", tone)

    def verdict(self, part: str, method: str, other: str) -> str:
        """At which budgets a method is significantly better or worse than another, in words."""
        points = [point for point in self.of(part) if point.method == method and other in point.versus]
        clauses = []
        for tone, words in (("good", "better"), ("", "no clear difference"), ("bad", "worse")):
            if budgets := [point.budget_text for point in points if self.change(point.versus[other]).tone == tone]:
                clauses.append(f"{words} with {_listed(budgets)} labelled")
        return f"{method} against {other}: {'; '.join(clauses)}" if clauses else ""


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}".removeprefix(" and ")


def by_method(points: Iterable[Point]) -> dict[str, list[Point]]:
    methods: dict[str, list[Point]] = {}
    for point in points:
        methods.setdefault(point.method, []).append(point)
    return methods
