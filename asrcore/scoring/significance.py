"""Whether one system is really better than another: the paired bootstrap (Bisani and Ney, 2004)."""

from typing import NamedTuple

import numpy as np

from asrcore.errors import UserError
from asrcore.scoring.errors import Score

_RESAMPLES = 10_000
_AT_ONCE = 500


class Interval(NamedTuple):
    """An estimate, and its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    @property
    def significant(self) -> bool:
        return self.low > 0 or self.high < 0


def paired_interval(a: Score, b: Score) -> Interval:
    """The interval of `b.rate - a.rate`, from resampling the utterances that both were scored on."""
    _require_paired(a, b)
    return ratio_interval(b.errors - a.errors, a.lengths)


def paired_sentence_interval(a: Score, b: Score) -> Interval:
    """The interval of `b.sentence_error - a.sentence_error`."""
    _require_paired(a, b)
    return ratio_interval(np.sign(b.errors) - np.sign(a.errors), np.ones_like(a.lengths))


def _require_paired(a: Score, b: Score) -> None:
    if not (len(a.ids) and np.array_equal(a.ids, b.ids) and np.array_equal(a.lengths, b.lengths)):
        raise UserError("the two scores cannot be compared", "Score both systems on the same, non-empty reference.")


def ratio_interval(differences: np.ndarray, lengths: np.ndarray) -> Interval:
    """Percentiles of sum(w * differences) / sum(w * lengths), where w counts how often each utterance is drawn.

    Both arrays are (U,). Utterances that agree in both are interchangeable, so one multinomial count serves for
    all of them, and the cost hardly grows with U.
    """
    kinds, counts = np.unique(np.column_stack([differences, lengths]), axis=0, return_counts=True)
    random, total = np.random.default_rng(0), len(lengths)
    sums = np.concatenate(
        [random.multinomial(total, counts / total, _AT_ONCE) @ kinds for _ in range(_RESAMPLES // _AT_ONCE)]
    )
    low, high = np.quantile(sums[:, 0] / np.maximum(sums[:, 1], 1), [0.025, 0.975])
    return Interval(float(differences.sum() / max(lengths.sum(), 1)), float(low), float(high))
