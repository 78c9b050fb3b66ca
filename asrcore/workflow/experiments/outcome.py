"""How one system of an experiment did, and comparisons between groups of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from asrcore.scoring.errors import Score
from asrcore.scoring.significance import Interval, ratio_interval


@dataclass(frozen=True)
class Outcome:
    """Rates are fractions. `change` is the error rate minus the baseline's."""

    name: str
    score: Score
    change: Interval | None
    speakers: Mapping[str, float]  # each one's error rate
    cpu_seconds: float  # of adapting and decoding, when they were done
    selector: str | None = None
    adapter: str | None = None
    budget: str | None = None
    seed: int | None = None
    rounds: int = 1
    chosen: tuple[str, ...] = field(default=(), repr=False)
    labelled_seconds: float = 0.0
    labelled_share: float = 0.0
    machine_labels: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        plain = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in ("score", "chosen")}
        change = self.change and {**self.change._asdict(), "significant": self.change.significant}
        rates = {"error": self.score.rate, "accuracy": 1 - self.score.sentence_error}
        return plain | rates | {"human_labels": len(self.chosen), "change": change}


def mean_change(a: Sequence[Outcome], b: Sequence[Outcome]) -> Interval:
    """The interval of b's error rate minus a's, each averaged over its seeds, from resampling the test utterances."""
    errors_a, errors_b = (np.sum([each.score.errors for each in side], axis=0) for side in (a, b))
    return ratio_interval(errors_b * len(a) - errors_a * len(b), a[0].score.lengths * len(a) * len(b))
