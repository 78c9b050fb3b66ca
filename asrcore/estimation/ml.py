"""Maximum-likelihood estimation of the Gaussians: the M step of EM, and growing the mixtures."""

from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.statistics import Statistics

_FEWEST_FRAMES = 3.0  # below this a Gaussian keeps its mean and covariance
_WEIGHT_FLOOR = 1e-5
_VARIANCE_FLOOR = 1e-3  # of the variance of all the data
_FRAMES_PER_GAUSSIAN = 30
_OCCUPANCY_POWER = 0.3
_SPLIT_STEP = 0.3  # standard deviations, in every dimension


class Update(NamedTuple):
    gaussians: Gaussians
    gain: float  # in `expected_log_likelihood`


def expected_log_likelihood(gaussians: Gaussians, statistics: Statistics) -> float:
    """EM's auxiliary function, Q = sum_t sum_g gamma_g(t) log(w_g N_g(x_t)) = sum_g natural[g] . moments[g]."""
    return float(np.einsum("gk,gk->", gaussians.natural, statistics.moments))


def ml_update(gaussians: Gaussians, statistics: Statistics, shrinkage: float = 0.0) -> Update:
    """w = n / sum n,  m = sum gamma x / n,  v = sum gamma x^2 / n - m^2,  for diagonal Gaussians with n = sum gamma.

    `shrinkage` adds to each variance that many frames of its state's mean variance.
    """
    counts = statistics.occupancy[:, None]
    seen, safe_counts = counts >= _FEWEST_FRAMES, np.maximum(counts, 1e-10)
    means = np.where(seen, statistics.sums / safe_counts, gaussians.means)
    scatter = np.where(seen, statistics.squares - statistics.sums * means, safe_counts * gaussians.variances)
    typical = (gaussians.sum_by_state(scatter) / gaussians.sum_by_state(safe_counts))[gaussians.state_of]
    variances = np.maximum((scatter + shrinkage * typical) / (safe_counts + shrinkage), variance_floor(statistics))
    new = Gaussians(gaussians.first, ml_weights(gaussians, statistics.occupancy), means, variances)
    return Update(new, expected_log_likelihood(new, statistics) - expected_log_likelihood(gaussians, statistics))


def ml_weights(gaussians: Gaussians, occupancy: np.ndarray) -> np.ndarray:
    """(G,) each Gaussian's share of its state's frames. A state with none keeps its weights."""
    counts = occupancy + 1e-6 * gaussians.weights
    weights = np.maximum(counts / gaussians.sum_by_state(counts)[gaussians.state_of], _WEIGHT_FLOOR)
    return weights / gaussians.sum_by_state(weights)[gaussians.state_of]


def overall_moments(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """(D,) the mean and the variance of all the data."""
    total = max(statistics.occupancy.sum(), 1e-10)
    mean = statistics.sums.sum(axis=0) / total
    return mean, np.maximum(statistics.squares.sum(axis=0) / total - mean**2, 1e-6)


def variance_floor(statistics: Statistics) -> np.ndarray:
    return _VARIANCE_FLOOR * overall_moments(statistics)[1]


def single_gaussians(statistics: Statistics) -> Gaussians:
    """One Gaussian for each row of the statistics. A row with too few frames gets that of all the data."""
    count = len(statistics.moments)
    mean, variance = (np.tile(moment, (count, 1)) for moment in overall_moments(statistics))
    return ml_update(Gaussians(np.arange(count + 1), np.ones(count), mean, variance), statistics).gaussians


def mixture_sizes(state_occupancy: np.ndarray, total: int) -> np.ndarray:
    """(S,) about `total` Gaussians, shared out by a small power of each state's frames, as far as those allow."""
    most = np.maximum(state_occupancy // _FRAMES_PER_GAUSSIAN, 1)
    shares = np.maximum(state_occupancy, 1) ** _OCCUPANCY_POWER
    scale = total / shares.sum()
    for _ in range(4):
        sizes = np.clip(np.round(scale * shares), 1, np.minimum(most, 128))
        scale *= total / sizes.sum()
    # Scoring takes four Gaussians at a time, so a larger mixture is rounded to the fours that it pays for.
    return np.where(sizes > 2, np.minimum((sizes + 1) // 4 * 4, most), sizes).astype(np.int64)


def split(gaussians: Gaussians, sizes: np.ndarray) -> Gaussians:
    """Grow each mixture toward its size by splitting its heaviest Gaussians, each once, in a seeded direction."""
    state = gaussians.state_of
    rank = np.empty(len(gaussians), np.int64)
    rank[np.lexsort((-gaussians.weights, state))] = np.arange(len(gaussians)) - gaussians.first[state]
    copies = 1 + (rank < (sizes - np.diff(gaussians.first))[state])
    parent = np.repeat(np.arange(len(gaussians)), copies)
    side = np.where(np.diff(parent, prepend=-1) > 0, 1, -1) * (copies[parent] - 1)
    direction = np.random.default_rng(len(gaussians)).choice([-1.0, 1.0], gaussians.means.shape)
    step = _SPLIT_STEP * np.sqrt(gaussians.variances) * direction
    first = np.append(0, gaussians.sum_by_state(copies).cumsum())
    means = gaussians.means[parent] + side[:, None] * step[parent]
    return Gaussians(first, (gaussians.weights / copies)[parent], means, gaussians.covariances[parent])
