"""Full covariances from few frames, by shrinking each toward what its relatives have in common."""

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.ml import ml_weights, variance_floor
from asrcore.estimation.statistics import Statistics, unpack_terms
from asrcore.parallel import map_locally

_FAMILY_FRAMES = 200  # of all the data's covariance, in each family's
_VARIANCE_FRAMES = 20  # of its family's variances, in each Gaussian's


def full_update(
    gaussians: Gaussians, statistics: Statistics, family_of_state: np.ndarray, prior_frames: float
) -> Gaussians:
    """C = (W + tau P) / (n + tau), where W = sum gamma (x - m)(x - m)' and P is the Gaussian's prior covariance.

    P has the Gaussian's own variances, and the correlations of its family of states. The statistics are full.
    family_of_state: (S,).
    """
    counts, dimension = statistics.occupancy, statistics.dimension
    floor = np.diag(variance_floor(statistics)).astype(np.float32)
    means = (statistics.sums + 1e-3 * gaussians.means) / (counts[:, None] + 1e-3)
    family_of = family_of_state[gaussians.state_of]
    families = [np.flatnonzero(family_of == family) for family in np.unique(family_of)]
    covariances = np.empty((len(gaussians), dimension, dimension), np.float32)

    def scatter_of(members: np.ndarray) -> np.ndarray:
        """The family's W. Each member's own waits in `covariances`."""
        scatter = unpack_terms(statistics.moments[members].astype(np.float32), dimension, first=1)
        root = (statistics.sums[members] / np.sqrt(counts[members, None] + 1e-3)).astype(np.float32)
        scatter -= root[:, :, None] * root[:, None, :]
        covariances[members] = scatter
        return scatter.sum(axis=0, dtype=np.float64)

    scatters = map_locally(scatter_of, families)
    overall = np.sum(scatters, axis=0) / counts.sum() + floor

    def shrink(family: int) -> None:
        members = families[family]
        shared = (scatters[family] + _FAMILY_FRAMES * overall) / (counts[members].sum() + _FAMILY_FRAMES)
        covariances[members] = _shrunk(covariances[members], counts[members], shared, prior_frames) + floor

    map_locally(shrink, range(len(families)))
    return Gaussians(gaussians.first, ml_weights(gaussians, counts), means, covariances)


def _shrunk(scatter: np.ndarray, counts: np.ndarray, shared: np.ndarray, prior_frames: float) -> np.ndarray:
    """(N, D, D) C, from W of the same shape, (N,) n, and the (D, D) covariance of the family."""
    variances = np.einsum("gii->gi", scatter).clip(0) + _VARIANCE_FRAMES * shared.diagonal()
    stretch = np.sqrt(variances / (counts[:, None] + _VARIANCE_FRAMES) / shared.diagonal()).astype(np.float32)
    prior = stretch[:, :, None] * stretch[:, None, :] * (prior_frames * shared).astype(np.float32)
    return (scatter + prior) / (counts + prior_frames).astype(np.float32)[:, None, None]
