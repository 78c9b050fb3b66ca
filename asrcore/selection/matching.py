"""Matching a set's distribution to the task's, after Wu, He and Lv: An Active Learning Approach to Task Adaptation.

Each utterance is a distribution PP(w | u) over units, a row of `Bags` that sums to 1.
"""

import math
from typing import NamedTuple

import numpy as np

from asrcore.selection.greedy import MATCH, Bags, greedy


class Steps(NamedTuple):
    rows: np.ndarray  # (K,) in the order in which they were added
    objective: np.ndarray  # (K,) KL(P_S || P_task) after each


def task_distribution(posteriors: Bags, is_doubtful: np.ndarray, alpha: float, size: int) -> np.ndarray:
    """(size,) P_task = alpha P_occ + (1 - alpha) P_con: the means of PP(. | u) over all and over the doubtful."""
    occurring = posteriors.total(size) / max(posteriors.height, 1)
    confusing = posteriors.total(size, is_doubtful) / is_doubtful.sum() if is_doubtful.any() else occurring
    return alpha * occurring + (1 - alpha) * confusing


def smoothed(task: np.ndarray, labelled: np.ndarray, pool_size: int) -> np.ndarray:
    """(V,) P_task once labels with these (V,) counts are known.

    A label may be something that no N-best list held, which would make the objective infinite. But it shows that its
    units occur in the pool, so each gets at least the share that the labels alone prove.
    """
    floored = np.maximum(task, np.minimum(labelled, 1) / pool_size).clip(1e-12)
    return floored / floored.sum()


def divergence(counts: np.ndarray, task: np.ndarray) -> float:
    """KL(P_S || P_task) = sum_w P_S(w) log(P_S(w) / P_task(w)), where P_S is the (V,) counts, normalised."""
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log(shares / task[counts > 0])) if len(shares) else math.inf


def match(
    bags: Bags,
    task: np.ndarray,
    counts: np.ndarray,
    candidates: np.ndarray,
    costs: np.ndarray | None = None,
    limit: float = math.inf,
) -> Steps:
    """Again and again, add the candidate that leaves the objective lowest.

    For n utterances with counts c, the objective is F / n - log n with F = sum_w c_w log(c_w / P_task(w)).
    Every candidate adds 1 to n, so the best is the one that adds least to F, and that takes only its own few units.
    """
    rows, gains = greedy(MATCH, bags, task, counts, candidates, costs=costs, limit=limit)
    start = counts.sum()
    sizes = start + np.arange(1, len(rows) + 1)
    before = start * (divergence(counts, task) + math.log(start)) if start else 0.0
    return Steps(rows, (before - gains.cumsum()) / sizes - np.log(sizes))


def match_while_closer(bags: Bags, task: np.ndarray, counts: np.ndarray, candidates: np.ndarray) -> Steps:
    """`match`, up to the step at which no candidate lowers the objective."""
    limit = 1000
    while True:
        rows, objective = match(bags, task, counts, candidates, limit=limit)
        is_closer = np.diff(objective, prepend=divergence(counts, task)) < 0
        steps = int(np.append(is_closer, False).argmin())
        if steps < limit:
            return Steps(rows[:steps], objective[:steps])
        limit *= 8
