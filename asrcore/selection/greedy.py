"""Greedy selection for objectives with diminishing returns.

Each candidate holds amounts of some units (names, words, tied states), and a set's counts c are their sum. Both
objectives are sums over units of a concave function of c[j], so a candidate's gain can only fall as the set grows.
A gain computed earlier is then an upper bound, and a candidate needs a new one only if its bound reaches the best
gain so far. The result is that of computing every gain at every step.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from asrcore.jit import inner, kernel
from asrcore.selection.budget import ROUNDING

MATCH, COVER = range(2)  # the objectives: see `_value`
_NO_GAIN = -1e300  # below any gain, and above the bound of a candidate that is gone


class Bags(NamedTuple):
    """Sparse rows: row u holds `amounts[i]` of `units[i]` for i in first[u]:first[u + 1], each unit at most once."""

    first: np.ndarray  # (U + 1,) int64
    units: np.ndarray  # (N,) int64
    amounts: np.ndarray  # (N,) float64

    @classmethod
    def of(cls, rows: Iterable[Mapping[Hashable, float]], numbers: dict[Hashable, int]) -> "Bags":
        """`numbers` gives each unit's number, and gains the units that are new."""
        rows = list(rows)
        units = [numbers.setdefault(unit, len(numbers)) for row in rows for unit in row]
        amounts = [amount for row in rows for amount in row.values()]
        return cls(np.cumsum([0, *map(len, rows)]), np.array(units, np.int64), np.array(amounts, np.float64))

    @property
    def height(self) -> int:
        return len(self.first) - 1

    @property
    def row_of(self) -> np.ndarray:
        """(N,) the row of each entry."""
        return np.repeat(np.arange(self.height), np.diff(self.first))

    def total(self, size: int, weights: np.ndarray | None = None) -> np.ndarray:
        """(size,) the sum of the rows, each times its weight, (U,)."""
        amounts = self.amounts if weights is None else self.amounts * weights[self.row_of]
        return np.bincount(self.units, amounts, size).astype(np.float64)

    def dot(self, values: np.ndarray) -> np.ndarray:
        """(U,) each row's sum of amount times its unit's value."""
        return np.bincount(self.row_of, self.amounts * values[self.units], self.height)


def greedy(
    objective: int,
    bags: Bags,
    weights: np.ndarray,
    counts: np.ndarray,
    candidates: np.ndarray,
    *,
    costs: np.ndarray | None = None,
    limit: float = math.inf,
    efforts: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Add the candidate with the most gain for its effort, while any fits the limit. Returns their rows and gains.

    weights, and counts to start from: (V,). candidates: rows, of which the earlier wins a tie. costs, efforts: (U,).
    """
    costs, efforts = (np.ones(bags.height) if each is None else each.astype(np.float64) for each in (costs, efforts))
    candidates = candidates.astype(np.int64)
    places, twins = _queues(bags, len(weights), candidates, efforts)
    counts, limit = counts.astype(np.float64), limit + ROUNDING
    return _greedy(objective, bags, weights, counts, candidates, places, twins, costs, limit, efforts)


def _queues(bags: Bags, size: int, candidates: np.ndarray, efforts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Candidates that are just the same wait in one queue, or choosing one of n would cost n new gains.

    Returns each queue's first place among the candidates, and for each place its next twin's, or -1.
    """
    signatures = (bags.dot(np.random.default_rng(0).random(size)) + efforts)[candidates]
    order = np.argsort(signatures, kind="stable")
    is_twin = np.diff(signatures[order]) == 0
    twins = np.full(len(candidates), -1, np.int64)
    twins[order[:-1][is_twin]] = order[1:][is_twin]
    return np.delete(np.arange(len(candidates)), twins[twins >= 0]), twins


@inner
def _value(objective: int, count: float, weight: float) -> float:
    """MATCH: -c log(c / q), for a target distribution q. COVER: w log(1 + c), for the worth w of each unit."""
    if objective == COVER:
        return weight * math.log1p(count)
    return -count * math.log(count / weight) if count > 0 else 0.0


@inner
def _gain(objective: int, bags: Bags, row: int, weights: np.ndarray, counts: np.ndarray, values: np.ndarray) -> float:
    gain = 0.0
    for entry in range(bags.first[row], bags.first[row + 1]):
        unit = bags.units[entry]
        gain += _value(objective, counts[unit] + bags.amounts[entry], weights[unit]) - values[unit]
    return gain


@kernel
def _greedy(
    objective: int,
    bags: Bags,
    weights: np.ndarray,
    counts: np.ndarray,
    candidates: np.ndarray,
    places: np.ndarray,
    twins: np.ndarray,
    costs: np.ndarray,
    left: float,
    efforts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    values = np.empty(len(counts))
    for unit in range(len(counts)):
        values[unit] = _value(objective, counts[unit], weights[unit])
    chosen, gains, step = np.empty(len(candidates), np.int64), np.empty(len(candidates)), 0
    bounds = np.full(len(places), math.inf)
    while True:
        best, most = -1, _NO_GAIN
        for queue in range(len(places)):
            if bounds[queue] < most:
                continue
            while places[queue] >= 0 and costs[candidates[places[queue]]] > left:
                places[queue] = twins[places[queue]]
            if places[queue] < 0:
                bounds[queue] = -math.inf
                continue
            row = candidates[places[queue]]
            bounds[queue] = _gain(objective, bags, row, weights, counts, values) / efforts[row]
            if bounds[queue] > most or (bounds[queue] == most and places[queue] < places[best]):
                best, most = queue, bounds[queue]
        if best < 0:
            return chosen[:step], gains[:step]
        row, places[best] = candidates[places[best]], twins[places[best]]
        chosen[step], gains[step] = row, most * efforts[row]
        step, left = step + 1, left - costs[row]
        for entry in range(bags.first[row], bags.first[row + 1]):
            unit = bags.units[entry]
            counts[unit] += bags.amounts[entry]
            values[unit] = _value(objective, counts[unit], weights[unit])
