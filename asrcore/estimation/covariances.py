"""Full covariances from few frames, by shrinking each toward what its relatives have in common."""

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.ml import ml_weights, variance_floor
from asrcore.estimation.statistics import Statistics

_FAMILY_FRAMES = 200  # of all the data's covariance, in each family's
_VARIANCE_FRAMES = 20  # of its family's variances, in each Gaussian's


def full_update(
    gaussians: Gaussians, statistics: Statistics, family_of_state: np.ndarray, prior_frames: float
) -> Gaussians:
    """C = (W + tau P) / (n + tau), where W = sum gamma (x - m)(x - m)' and P is the Gaussian's prior covariance.

    P has the Gaussian's own variances, and the correlations of its family of states. The statistics are full.
    family_of_state: (S,).
    """
    counts = statistics.occupancy
    means = (statistics.sums + 1e-3 * gaussians.means) / (counts[:, None] + 1e-3)
    scatter = statistics.products.astype(np.float32)
    scatter -= statistics.sums.astype(np.float32)[:, :, None] * means.astype(np.float32)[:, None, :]

    family = family_of_state[gaussians.state_of]
    members = (family == np.arange(family.max() + 1)[:, None]).astype(np.float32)
    family_scatter = np.tensordot(members, scatter, 1)
    overall = family_scatter.sum(axis=0) / counts.sum()
    overall += np.diag(variance_floor(statistics))
    family_covariance = (family_scatter + _FAMILY_FRAMES * overall) / (members @ counts + _FAMILY_FRAMES)[:, None, None]
    family_variances = np.einsum("fii->fi", family_covariance)[family]

    variances = np.einsum("gii->gi", scatter).clip(0) + _VARIANCE_FRAMES * family_variances
    variances /= counts[:, None] + _VARIANCE_FRAMES
    stretch = np.sqrt(variances / family_variances).astype(np.float32)
    prior = family_covariance.astype(np.float32)[family]
    prior *= stretch[:, :, None] * stretch[:, None, :]
    covariances = scatter + np.float32(prior_frames) * prior
    covariances /= (counts + prior_frames).astype(np.float32)[:, None, None]
    covariances += np.diag(variance_floor(statistics)).astype(np.float32)
    return Gaussians(gaussians.first, ml_weights(gaussians, counts), means, (covariances + covariances.mT) / 2)
