"""A mixture of diagonal Gaussians, and EM."""

from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    weights: np.ndarray  # (G,)
    means: np.ndarray  # (G, D)
    variances: np.ndarray  # (G, D)


def log_joint(mixture: Mixture, frames: np.ndarray) -> np.ndarray:
    """(T, G) log(w_g N(x_t; m_g, v_g))."""
    weights, means, variances = mixture
    distances = ((frames[:, None] - means) ** 2 / variances).sum(axis=2)
    return np.log(weights) - (np.log(2 * np.pi * variances).sum(axis=1) + distances) / 2


def log_likelihood(mixture: Mixture, frames: np.ndarray) -> np.ndarray:
    """(T,) log p(x_t)."""
    return np.logaddexp.reduce(log_joint(mixture, frames), axis=1)


def em_step(mixture: Mixture, frames: np.ndarray) -> Mixture:
    """Share each frame among the Gaussians, then fit each Gaussian to its shares."""
    gamma = np.exp(log_joint(mixture, frames) - log_likelihood(mixture, frames)[:, None])
    counts = gamma.sum(axis=0)
    means = gamma.T @ frames / counts[:, None]
    variances = gamma.T @ frames**2 / counts[:, None] - means**2
    return Mixture(counts / len(frames), means, variances)
