"""MLLR and MAP for the means of G diagonal Gaussians.

Row n of (N, D) `frames` belongs to Gaussian `owners[n]` with the weight `shares[n]`, so a frame may come several times.
"""

import numpy as np


def mllr_means(
    means: np.ndarray, variances: np.ndarray, frames: np.ndarray, owners: np.ndarray, shares: np.ndarray | float = 1.0
) -> np.ndarray:
    """(G, D) for each dimension, a weighted least-squares fit of the frames to [1, their Gaussians' means]."""
    extended, new = np.column_stack([np.ones(len(means)), means]), np.empty(means.shape)
    for i in range(means.shape[1]):
        root = np.sqrt(shares / variances[owners, i])
        row = np.linalg.lstsq(extended[owners] * root[:, None], frames[:, i] * root)[0]
        new[:, i] = extended @ row
    return new


def map_means(
    means: np.ndarray, frames: np.ndarray, owners: np.ndarray, tau: float, shares: np.ndarray | float = 1.0
) -> np.ndarray:
    """(G, D) the mean of each Gaussian's frames and of `tau` more frames at its old mean."""
    new = np.empty(means.shape)
    for g, mean in enumerate(means):
        gamma = shares * (owners == g)
        new[g] = (tau * mean + gamma @ frames) / (tau + gamma.sum())
    return new
