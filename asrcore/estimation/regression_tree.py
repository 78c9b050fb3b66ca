"""The regression-class tree: Gaussians that lie close together, and so can share a transform."""

import heapq
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians

_MOST_ROUNDS = 10  # of 2-means, for each split


class RegressionTree(NamedTuple):
    """Node 0 holds every Gaussian. Each other node holds a part of its parent's, and comes after it."""

    members: tuple[np.ndarray, ...]  # each node's Gaussians
    parents: tuple[int, ...]  # -1 for the root

    @property
    def leaves(self) -> list[int]:
        return sorted(set(range(len(self.parents))).difference(self.parents))


def regression_tree(gaussians: Gaussians, leaves: int) -> RegressionTree:
    """Split the leaf whose means are most scattered in two, until there are `leaves` or none can be split."""
    points = gaussians.means / np.sqrt(gaussians.variances.mean(axis=0))
    members, parents, waiting = [np.arange(len(points))], [-1], [(0.0, 0)]
    while waiting and len(members) < 2 * leaves - 1:
        _, node = heapq.heappop(waiting)
        side = _two_means(points[members[node]])
        if side.any() and not side.all():
            for half in (members[node][side], members[node][~side]):
                heapq.heappush(waiting, (-len(half) * float(points[half].var(axis=0).sum()), len(members)))
                members.append(half)
                parents.append(node)
    return RegressionTree(tuple(members), tuple(parents))


def _two_means(points: np.ndarray) -> np.ndarray:
    """(N,) the cluster of each of (N, D) points, starting from a cut across their longest axis."""
    centred = points - points.mean(axis=0)
    side = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1] > 0
    for _ in range(_MOST_ROUNDS):
        if side.all() or not side.any():
            break
        a, b = side @ centred / side.sum(), ~side @ centred / (~side).sum()
        side = centred @ (a - b) > (a @ a - b @ b) / 2
    return side
