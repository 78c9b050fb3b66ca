"""How much a person is asked to transcribe."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from asrcore.errors import UserError

_FORM = re.compile(r"(\d{1,3}(?:,\d{3})+|\d{1,12}(?:\.\d+)?|\.\d+) ?(|%|s|secs?|seconds?|mins?|minutes?|h|hours?)")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}
ROUNDING = 1e-6  # so that durations which add up to the budget fit it


@dataclass(frozen=True)
class Budget:
    """A number of utterances, a percentage of the pool's duration, or seconds of audio."""

    amount: float
    unit: Literal["", "%", "s"] = ""

    @classmethod
    def parse(cls, budget: "Budget | int | str") -> "Budget":
        """From 500, "10%" or "20min"."""
        if isinstance(budget, Budget):
            return budget
        match = _FORM.fullmatch(" ".join(str(budget).lower().split()))
        if match is None or ("." in match[1] and not match[2]):
            remedy = "Give a number of utterances (500), a share of the audio (10%) or a duration (90s, 20min, 2h)."
            raise UserError(f"{budget!r} is not a budget", remedy)
        amount, unit = float(match[1].replace(",", "")), match[2][:1]
        return cls(amount * _SECONDS_IN[unit], "s") if unit in _SECONDS_IN else cls(amount, "%" if unit else "")

    def __str__(self) -> str:
        if self.unit == "s" and self.amount >= 60 and self.amount % 6 == 0:
            return f"{self.amount / 60:.12g}min"
        return f"{self.amount:.12g}{self.unit}"

    def within(self, seconds: np.ndarray) -> "Budget":
        """With a percentage turned into seconds, for a pool of these (U,) durations."""
        return Budget(self.amount / 100 * float(seconds.sum()), "s") if self.unit == "%" else self

    def costs(self, seconds: np.ndarray) -> np.ndarray:
        """(U,) how much of the budget each utterance uses."""
        return seconds if self.unit else np.ones(len(seconds))

    def take(self, order: Iterable[int], seconds: np.ndarray) -> list[int]:
        """Go down `order`, and take each utterance that still fits."""
        taken, left, costs = [], self.within(seconds).amount + ROUNDING, self.costs(seconds).tolist()
        for index in order:
            if costs[index] <= left:
                taken.append(int(index))
                left -= costs[index]
        return taken


BudgetLike = Budget | int | str
