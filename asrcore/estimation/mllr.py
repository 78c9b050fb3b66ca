"""Maximum-likelihood linear regression (Leggetter and Woodland): one affine map moves the means of many Gaussians.

Gaussian g has the mean m_g and the precision P_g, and n_g frames whose sum is s_g. With e_g = [1, m_g], its new mean
is m_g + W e_g, so W = 0 changes nothing. The (D, D + 1) matrix W under which the frames are likeliest solves

    sum_g n_g P_g W e_g e_g'  =  sum_g P_g (s_g - n_g m_g) e_g'

If the precisions are diagonal, each row w_i has a small system of its own, with k_i the row of the right side:

    G_i w_i = k_i,    G_i = sum_g n_g P_gii e_g e_g'

Full precisions couple the rows. Conjugate gradients then solve the whole system, with the G_i as preconditioner.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.regression_tree import RegressionTree
from asrcore.estimation.statistics import Statistics

FEWEST_FRAMES = 1000  # for a class to have a transform of its own
_MOST_NOISE = 0.25  # the variance of a new mean, as a share of its Gaussian's
_MOST_STEPS = 8  # of conjugate gradients


class Regression(NamedTuple):
    """What the equation needs to know of a class of N Gaussians."""

    extended: np.ndarray  # (N, D + 1) e
    precisions: np.ndarray  # (N, D) or (N, D, D) P
    counts: np.ndarray  # (N,) n
    residuals: np.ndarray  # (N, D) s - n m

    @classmethod
    def of(cls, gaussians: Gaussians, statistics: Statistics, members: np.ndarray) -> "Regression":
        means, counts = gaussians.means[members], statistics.occupancy[members]
        extended = np.column_stack([np.ones(len(means)), means])
        return cls(extended, gaussians.precisions[members], counts, statistics.sums[members] - counts[:, None] * means)


class MllrUpdate(NamedTuple):
    gaussians: Gaussians
    transforms: int  # how many were estimated
    backed_off: int  # leaves that took an ancestor's transform, or none


def tree_mllr(
    gaussians: Gaussians, statistics: Statistics, tree: RegressionTree, fewest_frames: float = FEWEST_FRAMES
) -> MllrUpdate:
    """Move each leaf by its own transform or else that of its nearest ancestor with enough frames, if there is one.

    A tree of one leaf gives global MLLR.
    """

    @cache
    def transform_of(node: int) -> np.ndarray | None:
        if statistics.occupancy[tree.members[node]].sum() < fewest_frames:
            return None
        regression = Regression.of(gaussians, statistics, tree.members[node])
        return best_transform(regression) if is_determined(regression) else None

    means, sources = gaussians.means.copy(), {}
    for leaf in tree.leaves:
        node, members = leaf, tree.members[leaf]
        while node >= 0 and (transform := transform_of(node)) is None:
            node = tree.parents[node]
        if node >= 0 and transform is not None:
            means[members] += transform[:, 0] + means[members] @ transform[:, 1:].T
        sources[leaf] = node
    backed_off = sum(leaf != node for leaf, node in sources.items())
    return MllrUpdate(gaussians.changed(means=means), len(set(sources.values()) - {-1}), backed_off)


def is_determined(regression: Regression) -> bool:
    """Whether the frames pin down every new mean. They do not if the system is singular, or nearly so.

    By least squares, a new mean varies by e' (sum_g n_g e_g e_g')^-1 e times its Gaussian's variance.
    """
    extended, _, counts, _ = regression
    spread, axes = np.linalg.eigh((extended.T * counts) @ extended)
    return bool(spread[0] > 1e-10 * spread[-1] and ((extended @ axes) ** 2 / spread).sum(axis=1).mean() < _MOST_NOISE)


def best_transform(regression: Regression) -> np.ndarray:
    """(D, D + 1) W."""
    extended, precisions, counts, residuals = regression
    right = weigh(precisions, residuals).T @ extended
    diagonals = precisions if precisions.ndim == 2 else np.einsum("gii->gi", precisions)
    systems = np.stack([(extended.T * weights) @ extended for weights in counts * diagonals.T])
    if precisions.ndim == 2:
        return np.linalg.solve(systems, right[:, :, None])[:, :, 0]
    return _coupled_transform(regression, right, np.linalg.inv(systems))


def _coupled_transform(regression: Regression, right: np.ndarray, inverses: np.ndarray) -> np.ndarray:
    """Every step raises the likelihood, so stopping early is safe."""
    from scipy.sparse.linalg import LinearOperator, cg

    extended, precisions, counts, _ = regression

    def left_side(flat: np.ndarray) -> np.ndarray:
        shifts = extended @ flat.reshape(right.shape).T
        return weigh(precisions, counts[:, None] * shifts).T @ extended

    def solve_rows(flat: np.ndarray) -> np.ndarray:
        return inverses @ flat.reshape(*right.shape, 1)

    system, rows = (LinearOperator((right.size, right.size), step, dtype=float) for step in (left_side, solve_rows))
    return cg(system, right.ravel(), M=rows, rtol=1e-3, maxiter=_MOST_STEPS)[0].reshape(right.shape)


def weigh(precisions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(N, D) P_g v_g, for diagonal or full precisions."""
    if precisions.ndim == 2:
        return precisions * vectors
    return (precisions @ vectors.astype(precisions.dtype)[:, :, None])[:, :, 0]
