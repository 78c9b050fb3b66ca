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


def map_covariances(prior: Gaussians, statistics: Statistics, means: np.ndarray, tau: float) -> np.ndarray:
    """C' = (tau (C + (m - m')(m - m')') + sum gamma (x - m')(x - m')') / (tau + n), about the new (G, D) means m'.

    Given diagonal statistics, a full covariance takes the new variances and keeps its correlations.
    """
    counts, shift = statistics.occupancy[:, None], prior.means - means
    if prior.is_full and statistics.is_full:
        centre = statistics.sums - counts * means / 2
        cross = centre[:, :, None] * means[:, None, :]
        scatter = statistics.products - cross - cross.mT
        return (tau * (prior.covariances + shift[:, :, None] * shift[:, None, :]) + scatter) / (tau + counts[:, None])
    scatter = statistics.squares - 2 * statistics.sums * means + counts * means**2
    return with_variances(prior, (tau * (prior.variances + shift**2) + scatter.clip(0)) / (tau + counts))


def with_variances(gaussians: Gaussians, variances: np.ndarray) -> np.ndarray:
    """The covariances, stretched along each axis to these (G, D) variances."""
    if not gaussians.is_full:
        return variances
    stretch = np.sqrt(variances / gaussians.variances).astype(np.float32)
    return gaussians.covariances * (stretch[:, :, None] * stretch[:, None, :])


def map_update(
    prior: Gaussians, statistics: Statistics, tau: float, variances: bool = False, weights: bool = False
) -> Gaussians:
    """New means and, if asked, covariances and mixture weights."""
    fields = {"means": map_means(prior, statistics, tau)}
    if variances:
        fields["covariances"] = map_covariances(prior, statistics, fields["means"], tau)
    if weights:
        fields["weights"] = map_weights(prior, statistics, tau)
    return prior.changed(**fields)
