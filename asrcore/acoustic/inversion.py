"""Thousands of small covariance matrices inverted at once, one in each vector lane."""

import numpy as np

from asrcore.jit import kernel
from asrcore.lanes import LANES, load, spread, store


def invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses, (G, D, D), and log-determinants, (G,), of symmetric matrices; NaN unless positive definite."""
    count, size, _ = matrices.shape
    inverses, pivots = np.empty_like(matrices), np.empty((count, size), np.float32)
    _sweep(matrices, np.empty((size * size, LANES), np.float32), inverses, pivots)
    with np.errstate(invalid="ignore", divide="ignore"):
        return inverses, np.log(pivots).sum(axis=1)


@kernel
def _sweep(matrices: np.ndarray, work: np.ndarray, inverses: np.ndarray, pivots: np.ndarray) -> None:
    """Gauss-Jordan elimination. A positive definite matrix needs no row swaps, and its pivots multiply to |C|."""
    size = matrices.shape[1]
    for start in range(0, len(matrices), LANES):
        lanes = min(LANES, len(matrices) - start)
        for i in range(size):
            for lane in range(LANES):
                for j in range(size):
                    work[i * size + j, lane] = matrices[start + min(lane, lanes - 1), i, j]
        for k in range(size):
            for lane in range(lanes):
                pivots[start + lane, k] = work[k * size + k, lane]
            scale = spread(1.0) / load(work, k * size + k)
            store(work, k * size + k, spread(1.0))
            for j in range(size):
                store(work, k * size + j, load(work, k * size + j) * scale)
            for i in range(size):
                if i != k:
                    factor = load(work, i * size + k)
                    store(work, i * size + k, spread(0.0))
                    for j in range(size):
                        store(work, i * size + j, load(work, i * size + j) - factor * load(work, k * size + j))
        for i in range(size):
            for lane in range(lanes):
                for j in range(size):
                    inverses[start + lane, i, j] = work[i * size + j, lane]
