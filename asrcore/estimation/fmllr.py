"""Feature-space MLLR: the affine map y = W [1, x] under which a speaker's frames fit the Gaussians best.

Q(W) = beta log |A| + sum_i (w_i . k_i - w_i' G_i w_i / 2),    W = [b, A], with rows w_i
k_i = sum_t sum_g gamma_g(t) m_gi / v_gi [1, x_t]
G_i = sum_t sum_g gamma_g(t) / v_gi [1, x_t] [1, x_t]'
"""

import math
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.statistics import Shares, fill_terms, unpack_terms
from asrcore.jit import inner, kernel

_CHUNK = 256  # frames whose products stay in the cache


class TransformStatistics(NamedTuple):
    beta: float  # the number of frames
    linear: np.ndarray  # (D, E) the rows k_i
    quadratic: np.ndarray  # (D, E, E) the matrices G_i

    def plus(self, other: "TransformStatistics", weight: float = 1.0) -> "TransformStatistics":
        linear, quadratic = self.linear + weight * other.linear, self.quadratic + weight * other.quadratic
        return TransformStatistics(self.beta + weight * other.beta, linear, quadratic)


def fmllr_statistics(gaussians: Gaussians, frames: np.ndarray, shares: Shares) -> TransformStatistics:
    """For (T, D) untransformed frames. Of full covariances it uses the diagonals."""
    dimension = gaussians.dimension
    precision, pull = np.zeros_like(frames), np.zeros_like(frames)
    _sum_by_frame(
        shares.frames, shares.gaussians, shares.weights, gaussians.means, 1 / gaussians.variances, precision, pull
    )
    used = np.flatnonzero(precision[:, 0])
    frames, precision, pull = frames[used], precision[used], pull[used]
    terms = np.empty((_CHUNK, (dimension + 1) * (dimension + 2) // 2), np.float32)
    linear, quadratic = np.zeros((dimension, dimension + 1)), np.zeros((dimension, terms.shape[1]))
    for start in range(0, len(used), _CHUNK):
        chunk, filled = slice(start, start + _CHUNK), terms[: len(used) - start]
        _expand(frames[chunk], filled)
        linear += pull[chunk].T @ filled[:, : dimension + 1]
        quadratic += precision[chunk].T @ filled
    return TransformStatistics(float(shares.weights.sum()), linear, unpack_terms(quadratic, dimension))


def model_statistics(gaussians: Gaussians) -> TransformStatistics:
    """What one frame drawn from the model itself would add. It favours the identity, and so serves as a prior."""
    weights, variances = gaussians.weights[:, None] / gaussians.state_count, gaussians.variances
    extended = np.column_stack([np.ones(len(gaussians), np.float32), gaussians.means])
    precisions = weights / variances
    quadratic = np.stack([(extended.T * column) @ extended for column in precisions.T]).astype(np.float64)
    diagonal = np.arange(1, gaussians.dimension + 1)
    quadratic[:, diagonal, diagonal] += precisions.T @ variances
    return TransformStatistics(1.0, (precisions * gaussians.means).T @ extended, quadratic)


def objective(statistics: TransformStatistics, transform: np.ndarray) -> float:
    """Q(W), for a (D, E) transform."""
    beta, linear, quadratic = statistics
    log_determinant = np.linalg.slogdet(transform[:, -len(transform) :])[1]
    fit = (transform * linear).sum() - np.einsum("ij,ijk,ik->", transform, quadratic, transform) / 2
    return float(beta * log_determinant + fit)


def best_transform(statistics: TransformStatistics, start: np.ndarray | None = None, sweeps: int = 20) -> np.ndarray:
    """(D, E) the transform that raises Q most, from `start` or the identity. With E = D it has no offset."""
    rows, columns = statistics.linear.shape
    transform = np.eye(rows, columns, columns - rows) if start is None else np.array(start, np.float64, order="C")
    inverse = np.ascontiguousarray(np.linalg.inv(transform[:, -rows:]).T)
    _sweep(transform, inverse, statistics.beta, statistics.linear, np.linalg.inv(statistics.quadratic), sweeps)
    return transform.astype(np.float32)


@kernel
def _sweep(
    transform: np.ndarray, cofactors: np.ndarray, beta: float, linear: np.ndarray, inverses: np.ndarray, sweeps: int
) -> None:
    """Set each row in turn to w_i = G_i^-1 (alpha c_i + k_i), where c_i is row i of A^-T, and alpha > 0 solves

    alpha^2 c_i' G_i^-1 c_i + alpha c_i' G_i^-1 k_i = beta.
    """
    rows, columns = transform.shape
    offset = columns - rows
    along_cofactor, along_linear = np.empty(columns), np.empty((rows, columns))
    pivot = np.empty(rows)  # a copy, since a loop that reads and writes one array is not vectorised
    for step in range(sweeps * rows):
        i = step % rows
        for j in range(columns):
            along_cofactor[j] = _dot(inverses[i, j, offset:], cofactors[i])
            if step < rows:  # the same in every sweep
                along_linear[i, j] = _dot(inverses[i, j], linear[i])
        a, b = _dot(along_cofactor[offset:], cofactors[i]), _dot(along_linear[i, offset:], cofactors[i])
        alpha = (math.sqrt(b * b + 4 * a * beta) - b) / (2 * a)
        for j in range(columns):
            transform[i, j] = alpha * along_cofactor[j] + along_linear[i, j]
        # Keep A^-T up to date, by the Sherman-Morrison formula.
        own = _dot(transform[i, offset:], cofactors[i])
        for j in range(rows):
            cofactors[i, j] = pivot[j] = cofactors[i, j] / own
        for other in range(rows):
            overlap = _dot(transform[i, offset:], cofactors[other]) * (other != i)
            for j in range(rows):
                cofactors[other, j] -= overlap * pivot[j]


@inner
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@kernel
def _sum_by_frame(
    frame_of: np.ndarray,
    gaussian_of: np.ndarray,
    weight_of: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    precision: np.ndarray,
    pull: np.ndarray,
) -> None:
    for share in range(len(frame_of)):
        frame, g = frame_of[share], gaussian_of[share]
        for i in range(means.shape[1]):
            precision[frame, i] += weight_of[share] * precisions[g, i]
            pull[frame, i] += weight_of[share] * precisions[g, i] * means[g, i]


@kernel
def _expand(frames: np.ndarray, terms: np.ndarray) -> None:
    for frame in range(len(frames)):
        fill_terms(frames[frame], terms[frame])
