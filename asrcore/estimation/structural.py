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


def variance_scales(gaussians: Gaussians, statistics: Statistics, class_of: np.ndarray, tau: float) -> np.ndarray:
    """(G, D) for each class and dimension,  (sum gamma (x - m)^2 / v + tau) / (sum n_g + tau)."""
    counts, means = statistics.occupancy[:, None], gaussians.means
    scatter = (statistics.squares - 2 * statistics.sums * means + counts * means**2).clip(0)
    return (_class_sums(scatter / gaussians.variances, class_of) + tau) / (_class_sums(counts, class_of) + tau)


def _class_sums(values: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """(G, K) for each Gaussian, the sum of the (G, K) values over its class."""
    return np.column_stack([np.bincount(class_of, column) for column in values.T])[class_of]
