"""The statistics that every update of the Gaussians is a function of."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians, term_pairs
from asrcore.jit import inner, kernel
from asrcore.lanes import prefetch

_SMALLEST_SHARE = 1e-3  # of a frame, below which a Gaussian's statistics are not worth the time
_AHEAD = 16  # frames are visited out of order, so each is fetched this many steps before its turn


class Posteriors(NamedTuple):
    """Frame `frames[i]` is in tied state `states[i]` with weight `weights[i]`: hard, soft or weighted by confidence."""

    frames: np.ndarray  # (N,) int32
    states: np.ndarray  # (N,) int32
    weights: np.ndarray  # (N,) float32

    @classmethod
    def of(cls, frames: np.ndarray, states: np.ndarray, weights: np.ndarray | float = 1.0) -> "Posteriors":
        return cls(frames.astype(np.int32), states.astype(np.int32), np.full(len(frames), weights, np.float32))

    @classmethod
    def hard(cls, states: np.ndarray, weights: np.ndarray | float = 1.0) -> "Posteriors":
        """From (T,) states. A frame whose state is negative, or whose weight is zero, is left out."""
        every = cls.of(np.arange(len(states)), states, weights)
        return every.where((states >= 0) & (every.weights != 0))

    @classmethod
    def merged(cls, frames: np.ndarray, states: np.ndarray, weights: np.ndarray) -> "Posteriors":
        """With the weights of repeated pairs added up."""
        pairs, pair = np.unique(frames.astype(np.int64) << 32 | states, return_inverse=True)
        return cls.of(pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(pair, weights))

    @classmethod
    def joined(cls, parts: Sequence["Posteriors"], offsets: Sequence[int] | np.ndarray) -> "Posteriors":
        """Of utterances whose frames begin at `offsets`."""
        shifted = [part._replace(frames=part.frames + offset) for part, offset in zip(parts, offsets, strict=True)]
        return cls.of(*map(np.concatenate, zip(cls.hard(np.zeros(0)), *shifted, strict=True)))

    def where(self, wanted: np.ndarray) -> "Posteriors":
        return Posteriors(self.frames[wanted], self.states[wanted], self.weights[wanted])


@dataclass(frozen=True, eq=False)
class Statistics:
    """moments[g] = sum over frames of gamma_g(t) T(x_t), where T(x) is 1, x and the products of x's dimensions.

    moments: (G, K) float64. They add up across batches, threads and machines, but only within one model: `source`.
    """

    moments: np.ndarray
    dimension: int
    log_likelihood: float
    source: str

    def __add__(self, other: "Statistics") -> "Statistics":
        return total([self, other])

    def pooled(self, classes: np.ndarray, count: int) -> "Statistics":
        """With the rows of each of `count` classes added up. A row of a negative class is left out."""
        moments = np.zeros((count, self.moments.shape[1]))
        add_rows(moments, classes, self.moments)
        return replace(self, moments=moments)

    @property
    def occupancy(self) -> np.ndarray:
        """(G,) sum of gamma."""
        return self.moments[:, 0]

    @property
    def sums(self) -> np.ndarray:
        """(G, D) sum of gamma x."""
        return self.moments[:, 1 : 1 + self.dimension]

    @property
    def squares(self) -> np.ndarray:
        """(G, D) sum of gamma x^2."""
        return self.moments[:, 1 + self.dimension : 1 + 2 * self.dimension]

    @property
    def is_full(self) -> bool:
        return self.moments.shape[1] > 1 + 2 * self.dimension

    @property
    def products(self) -> np.ndarray:
        """(G, D, D) sum of gamma x x', of full statistics."""
        return unpack_terms(self.moments, self.dimension, first=1)


def unpack_terms(terms: np.ndarray, dimension: int, first: int = 0) -> np.ndarray:
    """(N, K) sums of the full T(x), as matrices of the sums of e e' for e = [1, x][first:]."""
    rows, columns = term_pairs(dimension, True).T
    term = np.empty((dimension + 1, dimension + 1), np.intp)
    term[rows, columns] = term[columns, rows] = np.arange(len(rows))
    return np.take(terms, term[first:, first:], axis=1)


class Shares(NamedTuple):
    """Frame `frames[i]` belongs to Gaussian `gaussians[i]` with weight `weights[i]`, grouped by state."""

    frames: np.ndarray
    gaussians: np.ndarray
    weights: np.ndarray
    log_likelihood: float


def gaussian_shares(gaussians: Gaussians, frames: np.ndarray, posteriors: Posteriors) -> Shares:
    """Divide each state's weight among its Gaussians: gamma_g(t) = gamma_s(t) w_g N_g(x_t) / p(x_t | s)."""
    if frames.shape[1:] != (gaussians.dimension,):
        raise ValueError(f"frames of shape {frames.shape} do not have {gaussians.dimension} columns")
    for indices, size in ((posteriors.frames, len(frames)), (posteriors.states, gaussians.state_count)):
        if len(indices) and not 0 <= indices.min() <= indices.max() < size:
            raise ValueError("the posteriors name a frame or a state that does not exist")
    # State by state, so that a state's parameters are read from memory once.
    ordered = posteriors.where(np.argsort(posteriors.states.astype(np.int16), kind="stable"))
    room = int(np.diff(gaussians.first)[ordered.states].sum())
    columns = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    frames = np.ascontiguousarray(frames, np.float32)
    count, log_likelihood = _share(gaussians.first, gaussians.natural, frames, ordered, *columns)
    return Shares(columns[0][:count], columns[1][:count], columns[2][:count], log_likelihood)


def accumulate(gaussians: Gaussians, frames: np.ndarray, posteriors: Posteriors) -> Statistics:
    """The E step, for (T, D) frames."""
    return statistics_of(gaussians, frames, gaussian_shares(gaussians, frames, posteriors), gaussians.is_full)


def statistics_of(gaussians: Gaussians, frames: np.ndarray, shares: Shares, full: bool) -> Statistics:
    """The moments of `frames`, which may be another view of the frames that the shares were computed from."""
    moments = _moments(frames, shares.frames, shares.gaussians, shares.weights, len(gaussians), full)
    return Statistics(moments, frames.shape[1], shares.log_likelihood, gaussians.fingerprint)


def class_statistics(frames: np.ndarray, classes: np.ndarray, count: int, full: bool = False) -> Statistics:
    """The moments of (T, D) frames in `count` classes, such as tied states. A frame of a negative class is left out."""
    members = Posteriors.hard(classes)
    if len(classes) != len(frames) or members.states.max(initial=-1) >= count:
        raise ValueError("there must be one class below `count` for each frame")
    if full:  # so large that visiting the classes in order pays
        members = members.where(np.argsort(members.states, kind="stable"))
    return Statistics(_moments(frames, *members, count, full), frames.shape[1], 0.0, "classes")


def _moments(
    frames: np.ndarray, frame_of: np.ndarray, row_of: np.ndarray, weight_of: np.ndarray, rows: int, full: bool
) -> np.ndarray:
    moments = np.zeros((rows, len(term_pairs(frames.shape[1], full))))
    _add_moments(np.ascontiguousarray(frames, np.float32), frame_of, row_of, weight_of, moments)
    return moments


def total(parts: Iterable[Statistics]) -> Statistics:
    """The sum, in the order given, so that the number of jobs cannot change it."""
    parts = iter(parts)
    first = next(parts)
    return reduce(add_into, parts, replace(first, moments=first.moments.copy()))


def add_into(sums: Statistics, more: Statistics) -> Statistics:
    """The sum, in the memory of `sums`: fresh memory for full statistics takes longer than filling it."""
    if more.source != sums.source:
        raise ValueError("statistics that were gathered with different Gaussians do not add")
    np.add(sums.moments, more.moments, out=sums.moments)
    return replace(sums, log_likelihood=sums.log_likelihood + more.log_likelihood)


def add_rows(sums: np.ndarray, places: np.ndarray, rows: np.ndarray) -> None:
    """sums[places[i]] += rows[i], unless the place is negative. It is `np.add.at`, many times as quick."""
    if rows.shape != (len(places), sums.shape[1]) or places.max(initial=-1) >= len(sums):
        raise ValueError("each row must have a place among the sums")
    _add_rows(sums, places.astype(np.int64), rows)


@kernel
def _add_rows(sums: np.ndarray, places: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        if places[row] >= 0:
            for k in range(rows.shape[1]):
                sums[places[row], k] += rows[row, k]


@inner
def fill_terms(x: np.ndarray, terms: np.ndarray) -> None:
    """T(x), in the order of `term_pairs`."""
    size = np.uint64(len(x))
    terms[0] = 1.0
    for i in range(size):
        terms[i + np.uint64(1)], terms[i + size + np.uint64(1)] = x[i], x[i] * x[i]
    at = 2 * len(x) + 1
    for i in range(len(x) - 1 if len(terms) > at else 0):
        later, row = x[i + 1 :], terms[at:]
        for j in range(len(later)):
            row[j] = x[i] * later[j]
        at += len(later)


@inner
def _fetch_ahead(frames: np.ndarray, order: np.ndarray, index: int) -> None:
    start = order[min(index + _AHEAD, len(order) - 1)] * frames.shape[1]
    for offset in range(0, frames.shape[1] + 15, 16):  # a cache line at a time
        prefetch(frames, start + offset)


@kernel
def _share(
    first: np.ndarray,
    natural: np.ndarray,
    frames: np.ndarray,
    posteriors: Posteriors,
    frame_of: np.ndarray,
    gaussian_of: np.ndarray,
    weight_of: np.ndarray,
) -> tuple[int, float]:
    terms, scores = np.empty(natural.shape[1], np.float32), np.empty(len(natural), np.float32)
    count, log_likelihood = 0, 0.0
    for index in range(len(posteriors.frames)):
        frame, state, weight = posteriors.frames[index], posteriors.states[index], posteriors.weights[index]
        _fetch_ahead(frames, posteriors.frames, index)
        fill_terms(frames[frame], terms)
        peak, mass = np.float32(-np.inf), np.float32(0)
        for g in range(first[state], first[state + 1]):
            score, parameters = np.float32(0), natural[g]
            for k in range(len(terms)):
                score += parameters[k] * terms[k]
            scores[g], peak = score, score if score > peak else peak
        begin = count
        for g in range(first[state], first[state + 1]):
            if scores[g] - peak > math.log(_SMALLEST_SHARE):
                frame_of[count], gaussian_of[count], weight_of[count] = frame, g, math.exp(scores[g] - peak)
                mass += weight_of[count]
                count += 1
        for share in range(begin, count):
            weight_of[share] *= weight / mass
        log_likelihood += weight * (peak + math.log(mass))
    return count, log_likelihood


@kernel
def _add_moments(
    frames: np.ndarray, frame_of: np.ndarray, gaussian_of: np.ndarray, weight_of: np.ndarray, moments: np.ndarray
) -> None:
    terms = np.empty(moments.shape[1], np.float32)
    for share in range(len(frame_of)):
        _fetch_ahead(frames, frame_of, share)
        if share == 0 or frame_of[share] != frame_of[share - 1]:
            fill_terms(frames[frame_of[share]], terms)
        row, weight = moments[gaussian_of[share]], np.float64(weight_of[share])
        for k in range(len(terms)):
            row[k] += weight * terms[k]
