"""How far a confidence can be trusted. Each function takes confidences in [0, 1] and whether each was right, (N,)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Bin(NamedTuple):
    """One point of a reliability diagram."""

    confidence: float
    accuracy: float
    size: int


def reliability_bins(confidences: ArrayLike, correct: ArrayLike, bins: int = 10) -> list[Bin]:
    """The mean confidence and the accuracy in bins of equal width. Empty bins are left out."""
    values, right = np.asarray(confidences, dtype=float), np.asarray(correct, dtype=bool)
    index = np.digitize(values, np.arange(1, bins) / bins)
    members = (index == i for i in np.unique(index))
    return [Bin(float(values[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]


def expected_calibration_error(confidences: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """ECE = sum over bins of (size / N) |accuracy - confidence|. NaN if N is 0."""
    points = reliability_bins(confidences, correct, bins)
    if not points:
        return float("nan")
    return sum(p.size * abs(p.accuracy - p.confidence) for p in points) / sum(p.size for p in points)


def roc_area(confidences: ArrayLike, correct: ArrayLike) -> float:
    """P(a right answer is more confident than a wrong one), a tie counting half. NaN unless there are both."""
    values, right = np.asarray(confidences, dtype=float), np.asarray(correct, dtype=bool)
    of_right, of_wrong = values[right], np.sort(values[~right])
    if not len(of_right) or not len(of_wrong):
        return float("nan")
    beaten = (np.searchsorted(of_wrong, of_right, "left") + np.searchsorted(of_wrong, of_right, "right")) / 2
    return float(beaten.mean() / len(of_wrong))


def logit(probabilities: ArrayLike) -> np.ndarray:
    """log(p / (1 - p)). A pruned search gives posteriors of 0 and 1, which are taken as merely close to those."""
    p = np.clip(probabilities, 1e-3, 1 - 1e-3)
    return np.log(p / (1 - p))


def logistic(weights: ArrayLike, *evidence: ArrayLike) -> np.ndarray:
    """p = 1 / (1 + exp(-w[0] - w[1] x1 - w[2] x2 ...)) for K kinds of evidence, (N,) each, and weights (K + 1,)."""
    w = np.asarray(weights)
    return (1 + np.tanh((w[0] + w[1:] @ np.array(evidence)) / 2)) / 2


def fit_logistic(start: ArrayLike, correct: ArrayLike, *evidence: ArrayLike) -> tuple[float, ...]:
    """The likeliest weights for `logistic`. A unit Gaussian prior about `start` holds them when examples are few."""
    from scipy.optimize import minimize

    x, right = np.array([np.ones(np.shape(correct)), *evidence]), np.asarray(correct, dtype=float)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds, change = w @ x, w - start
        value = (np.logaddexp(0, odds) - right * odds).sum() + change @ change / 2
        return value, x @ (logistic(w, *evidence) - right) + change

    return tuple(minimize(loss, start, jac=True).x.round(3).tolist())
