"""LDA and MLLT: the projection of spliced frames that keeps the states apart and suits diagonal covariances."""

import numpy as np

from asrcore.acoustic.gaussians import term_pairs
from asrcore.estimation.fmllr import TransformStatistics, best_transform
from asrcore.estimation.statistics import Statistics


def lda(classes: Statistics, products: np.ndarray, dimension: int) -> np.ndarray:
    """(dimension, E) the leading solutions v of  B v = lambda W v,  scaled so that v' W v = 1.

    B is the covariance of the classes' means, and W the covariance within a class. products: (E, E) sum of x x'.
    """
    counts, total = np.maximum(classes.occupancy, 1e-10), classes.occupancy.sum()
    mean = classes.sums.sum(axis=0) / total
    of_means = (classes.sums.T / counts) @ classes.sums / total
    between, within = of_means - np.outer(mean, mean), products / total - of_means
    within += np.diag(1e-4 * within.diagonal() + 1e-10)  # a column may be a sum of others, as slopes are
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    directions = np.linalg.eigh(whiten @ between @ whiten.T).eigenvectors[:, ::-1]
    return directions[:, :dimension].T @ whiten


def mllt(classes: Statistics, rounds: int = 15) -> np.ndarray:
    """(D, D) the A that maximises  sum_g n_g (log |A| - log |diag(A C_g A')| / 2),  from full statistics.

    With the variances v_gi = (A C_g A')_ii held, this is fMLLR's problem with k_i = 0 and G_i = sum_g n_g C_g / v_gi.
    """
    dimension = classes.dimension
    transform, seen = np.eye(dimension), classes.occupancy > dimension
    if not seen.any():
        return transform
    counts = classes.occupancy[seen]
    means = classes.sums[seen] / counts[:, None]
    # Each C_g is symmetric, so only its upper triangle is kept.
    rows, columns = term_pairs(dimension, True)[1 + dimension :].T - 1
    covariances = classes.moments[seen, 1 + dimension :] / counts[:, None] - means[:, rows] * means[:, columns]
    covariances += 1e-3 * (rows == columns)
    quadratic = np.empty((dimension, dimension, dimension))
    for _ in range(rounds):
        variances = (transform[:, rows] * transform[:, columns] * np.where(rows == columns, 1.0, 2.0)) @ covariances.T
        quadratic[:, rows, columns] = quadratic[:, columns, rows] = (counts / variances) @ covariances
        statistics = TransformStatistics(counts.sum(), np.zeros((dimension, dimension)), quadratic)
        transform = best_transform(statistics, transform, sweeps=5)
    return transform
