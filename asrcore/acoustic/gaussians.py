"""Gaussian mixtures, one for each tied state."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from asrcore.acoustic.inversion import invert
from asrcore.cache import fingerprint


@cache
def term_pairs(dimension: int, full: bool) -> np.ndarray:
    """(K, 2) indices into e = [1, x], such that the sufficient statistics T(x) are e[i] * e[j].

    They are 1, then x, then the squares of x, then (for full covariances) each product of two different dimensions.
    """
    each = np.arange(1, dimension + 1)
    pairs = [np.column_stack([np.zeros(dimension + 1), np.arange(dimension + 1)]), np.column_stack([each, each])]
    if full:
        pairs.append(np.column_stack(np.triu_indices(dimension, 1)) + 1)
    return np.concatenate(pairs).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """p(x | s) = sum over g in first[s]:first[s + 1] of weights[g] N(x; means[g], covariances[g]).

    first: (S + 1,). weights: (G,). means: (G, D). covariances: (G, D) if diagonal, or (G, D, D) if full.
    """

    first: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def __post_init__(self) -> None:
        # Rounding here, not when saving, makes a model in memory the very model that its file holds.
        object.__setattr__(self, "first", np.ascontiguousarray(self.first, np.int32))
        for name in ("weights", "means", "covariances"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float32))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def state_count(self) -> int:
        return len(self.first) - 1

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 3

    @property
    def variances(self) -> np.ndarray:
        """(G, D) the covariances' diagonals."""
        return np.einsum("gii->gi", self.covariances) if self.is_full else self.covariances

    @property
    def pairs(self) -> np.ndarray:
        return term_pairs(self.dimension, self.is_full)

    @cached_property
    def state_of(self) -> np.ndarray:
        """(G,) the state that each Gaussian belongs to."""
        return np.repeat(np.arange(self.state_count), np.diff(self.first))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.first, self.weights, self.means, self.variances)

    @cached_property
    def _inversion(self) -> tuple[np.ndarray, np.ndarray]:
        if self.is_full:
            return invert(self.covariances)
        return 1 / self.covariances, np.log(self.covariances).sum(axis=1)

    @property
    def precisions(self) -> np.ndarray:
        """The covariances' inverses, in their shape."""
        return self._inversion[0]

    @property
    def log_determinants(self) -> np.ndarray:
        """(G,) log |covariance|."""
        return self._inversion[1]

    @cached_property
    def natural(self) -> np.ndarray:
        """(G, K) natural parameters, for which log(w N(x; m, C)) = natural . T(x). With P the inverse of C:

        log w - (D log 2 pi + log |C| + m'Pm) / 2  +  (Pm)'x  -  sum_i P_ii x_i^2 / 2  -  sum_{i<j} P_ij x_i x_j
        """
        if self.is_full:
            linear = np.einsum("gij,gj->gi", self.precisions, self.means)
            rows, columns = self.pairs[self.dimension + 1 :].T - 1
            quadratic = self.precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1).astype(np.float32)
        else:
            linear, quadratic = self.precisions * self.means, -0.5 * self.precisions
        normaliser = self.dimension * np.log(2 * np.pi) + self.log_determinants + (linear * self.means).sum(axis=1)
        constant = np.log(self.weights) - normaliser / 2
        return np.ascontiguousarray(np.column_stack([constant.astype(np.float32), linear, quadratic]))

    def changed(self, **fields: np.ndarray) -> "Gaussians":
        """A copy with other means, say. It keeps what was derived from full covariances, which are slow to invert."""
        result = replace(self, **fields)
        if self.is_full and "covariances" not in fields:
            vars(result)["_inversion"] = self._inversion
        return result

    def sum_by_state(self, values: np.ndarray) -> np.ndarray:
        """(G, ...) to (S, ...)."""
        return np.add.reduceat(values, self.first[:-1], axis=0)
