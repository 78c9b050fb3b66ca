"""Gaussian mixtures, one for each tied state."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from asrcore.acoustic.inversion import invert
from asrcore.cache import fingerprint
from asrcore.jit import kernel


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

    @cached_property
    def diagonal(self) -> "Gaussians":
        """The same Gaussians without their correlations: rougher, and ten times as quick to score."""
        return replace(self, covariances=self.variances) if self.is_full else self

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
        natural = np.empty((len(self), len(self.pairs)), np.float32)
        _fill_natural(self.precisions.reshape(len(self), -1), self.means, natural)
        natural[:, 0] += np.log(self.weights) - (self.dimension * np.log(2 * np.pi) + self.log_determinants) / 2
        return natural

    def changed(self, **fields: np.ndarray) -> "Gaussians":
        """A copy with other means, say. It keeps what was derived from full covariances, which are slow to invert."""
        result = replace(self, **fields)
        if self.is_full and "covariances" not in fields:
            vars(result)["_inversion"] = self._inversion
        return result

    def sum_by_state(self, values: np.ndarray) -> np.ndarray:
        """(G, ...) to (S, ...)."""
        return np.add.reduceat(values, self.first[:-1], axis=0)


@kernel
def _fill_natural(precisions: np.ndarray, means: np.ndarray, natural: np.ndarray) -> None:
    """The terms that depend on P and m. precisions: (G, D) diagonals or (G, D * D) matrices."""
    size = means.shape[1]
    for g in range(len(means)):
        mean, row, at = means[g], natural[g], 2 * size + 1
        row[0] = 0.0
        for i in range(size):
            if precisions.shape[1] == size:
                own = precisions[g, i]
                linear = own * mean[i]
            else:
                line, linear = precisions[g, i * size : (i + 1) * size], np.float32(0)
                for j in range(size):
                    linear += line[j] * mean[j]
                own, later, products = line[i], line[i + 1 :], row[at:]
                for j in range(len(later)):
                    products[j] = -later[j]
                at += len(later)
            row[0] -= linear * mean[i] / 2
            row[1 + i], row[1 + size + i] = linear, -own / 2
