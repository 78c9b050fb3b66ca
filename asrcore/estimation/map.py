"""Maximum a posteriori estimation (Gauvain and Lee): the old Gaussians count as tau frames beside the new ones.

Gaussian g has n frames x, each weighted by its share gamma.
"""

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.statistics import Statistics


def map_means(prior: Gaussians, statistics: Statistics, tau: float) -> np.ndarray:
    """(G, D)  m' = (tau m + sum gamma x) / (tau + n)."""
    return (tau * prior.means + statistics.sums) / (tau + statistics.occupancy[:, None])


def map_weights(prior: Gaussians, statistics: Statistics, tau: float) -> np.ndarray:
    """(G,)  w' is proportional to K tau w + n, in a state of K Gaussians."""
    counts = np.diff(prior.first)[prior.state_of] * tau * prior.weights + statistics.occupancy
    return counts / prior.sum_by_state(counts)[prior.state_of]


def scatter_about(means: np.ndarray, statistics: Statistics) -> np.ndarray:
    """sum gamma (x - m)(x - m)' about (G, D) means: (G, D, D) from full statistics, or else its (G, D) diagonal."""
    centre = statistics.sums - statistics.occupancy[:, None] * means / 2
    if not statistics.is_full:
        return statistics.squares - 2 * centre * means
    cross = centre[:, :, None] * means[:, None, :]
    return (statistics.products - cross - cross.mT).astype(np.float32)


def map_covariances(prior_covariances: np.ndarray, scatter: np.ndarray, counts: np.ndarray, tau: float) -> np.ndarray:
    """C' = (tau C + scatter) / (tau + n), for (G,) counts n and diagonal or full covariances."""
    total = (tau + counts).astype(np.float32).reshape(-1, *[1] * (scatter.ndim - 1))
    return (np.float32(tau) * prior_covariances + scatter) / total


def map_update(
    prior: Gaussians, statistics: Statistics, tau: float, variances: bool = False, weights: bool = False
) -> Gaussians:
    """New means and, if asked, covariances and mixture weights. Full covariances need full statistics."""
    means = map_means(prior, statistics, tau)
    fields = {"means": means}
    if variances:
        shift = prior.means - means  # the prior's frames scatter about the new mean too
        spread = prior.covariances + (shift[:, :, None] * shift[:, None, :] if prior.is_full else shift**2)
        fields["covariances"] = map_covariances(spread, scatter_about(means, statistics), statistics.occupancy, tau)
    if weights:
        fields["weights"] = map_weights(prior, statistics, tau)
    return prior.changed(**fields)
