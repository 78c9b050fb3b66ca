"""Adaptation from coarse to fine. Each step takes the last one's means as its prior, so little data changes little.

With n_g frames whose sum is s_g, the residual of Gaussian g is r_g = s_g - n_g m_g.
"""

from collections.abc import Sequence

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.mllr import Regression, best_transform, is_determined
from asrcore.estimation.statistics import Statistics

_LEAST_SHARE = 0.05  # of the prior's frames; with fewer, a transform is too small to be worth its time


def shrunk_mllr(gaussians: Gaussians, statistics: Statistics, classes: Sequence[np.ndarray], tau: float) -> Gaussians:
    """A transform for each class, from its frames and from tau more that lie on its present means, evenly spread."""
    means = gaussians.means.copy()
    for members in classes:
        if statistics.occupancy[members].sum() >= _LEAST_SHARE * tau:
            regression = Regression.of(gaussians, statistics, members)
            regression = regression._replace(counts=regression.counts + tau / len(members))
            if is_determined(regression):
                means[members] += regression.extended @ best_transform(regression).T
    return gaussians.changed(means=means)


def shrunk_shifts(gaussians: Gaussians, statistics: Statistics, class_of: np.ndarray, tau: float) -> Gaussians:
    """Move the means of each class by  sum r_g / (sum n_g + tau).  class_of: (G,)."""
    residuals = statistics.sums - statistics.occupancy[:, None] * gaussians.means
    shifts = _class_sums(residuals, class_of) / (_class_sums(statistics.occupancy[:, None], class_of) + tau)
    return gaussians.changed(means=gaussians.means + shifts)


def shrunk_stretches(
    covariances: np.ndarray, scatter: np.ndarray, counts: np.ndarray, class_of: np.ndarray, tau: float
) -> np.ndarray:
    """C' = A C A', with one A for each class: the one that turns the class's mean covariance M into its frames' own,

    S = (sum_g scatter_g + tau M) / (sum_g n_g + tau),   M = sum_g n_g C_g / sum_g n_g,   A M A' = S.

    covariances and scatter: (G, D) or (G, D, D). counts and class_of: (G,).
    """
    result = covariances.copy()
    for members in _classes(class_of):
        if (frames := counts[members].sum()) >= _LEAST_SHARE * tau:
            own = covariances[members]
            modelled = np.tensordot((counts[members] / frames).astype(np.float32), own, 1).astype(np.float64)
            seen = (scatter[members].sum(axis=0) + tau * modelled) / (frames + tau)
            result[members] = own * seen / modelled if own.ndim == 2 else _stretched(own, modelled, seen)
    return result


def _stretched(covariances: np.ndarray, modelled: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Of the A for which A M A' = S, the one that stretches without turning:  L (L^-1 S L^-T)^1/2 L^-1,  M = L L'."""
    root = np.linalg.cholesky(modelled)
    inverse = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(inverse @ seen @ inverse.T)
    stretch = (root @ (axes * np.sqrt(ratios)) @ axes.T @ inverse).astype(np.float32)
    stretched = stretch @ covariances @ stretch.T
    return (stretched + stretched.mT) / 2


def with_volume_of(old: Gaussians, new: Gaussians, counts: np.ndarray) -> Gaussians:
    """C' = f C, with the one f that keeps the mean of log |C| over the frames, of which each Gaussian has `counts`.

    Narrower Gaussians make every distance 1 / f times as long, as a lower LM weight and a tighter beam would.
    """
    growth = counts @ (old.log_determinants - new.log_determinants) / max(counts.sum(), 1.0)
    return new.changed(covariances=new.covariances * np.float32(np.exp(growth / new.dimension)))


def _classes(class_of: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(class_of, kind="stable"), np.bincount(class_of).cumsum()[:-1])


def _class_sums(values: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """(G, K) for each Gaussian, the sum of the (G, K) values over its class."""
    return np.column_stack([np.bincount(class_of, column) for column in values.T])[class_of]
