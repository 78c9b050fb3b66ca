"""The selection methods by their definitions: dense arrays, and every candidate tried at every step."""

import numpy as np


def kl_divergence(counts: np.ndarray, task: np.ndarray) -> float:
    """KL(P_S || P_task), where P_S is the (V,) counts, normalised."""
    shares = counts / counts.sum()
    return float(sum(p * np.log(p / q) for p, q in zip(shares, task, strict=True) if p > 0))


def task_distribution(posteriors: np.ndarray, alpha: float = 0.2, threshold: float = 0.9) -> np.ndarray:
    """(V,) from the (U, V) posteriors of each name in each utterance."""
    doubtful = posteriors[posteriors.max(axis=1) <= threshold]
    return alpha * posteriors.mean(axis=0) + (1 - alpha) * doubtful.mean(axis=0)


def greedy_kl(
    posteriors: np.ndarray, task: np.ndarray, counts: np.ndarray, candidates: list[int], budget: int | None = None
) -> tuple[list[int], list[float]]:
    """The rows chosen and the objective after each. Without a budget, it stops when no row lowers the objective."""
    chosen: list[int] = []
    objective: list[float] = []
    while len(chosen) != budget and (left := [row for row in candidates if row not in chosen]):
        values = [kl_divergence(counts + posteriors[row], task) for row in left]
        if budget is None and counts.any() and min(values) >= kl_divergence(counts, task):
            break
        chosen.append(left[int(np.argmin(values))])
        objective.append(min(values))
        counts = counts + posteriors[chosen[-1]]
    return chosen, objective


def supervector_distance(before: np.ndarray, after: np.ndarray) -> float:
    """The GSD of one state, from its (M, D) means before and after adaptation."""
    return float(np.linalg.norm(after.ravel() - before.ravel()))


def unmoved_share(gsd: np.ndarray, states: np.ndarray, share: float = 0.4) -> float:
    """The share of a segment's (T,) frames that lie in the states with the lowest (S,) GSD."""
    marked = np.argsort(gsd, kind="stable")[: round(share * len(gsd))]
    return float(np.isin(states, marked).mean())
