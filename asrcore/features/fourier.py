"""The power spectra of LANES frames at once.

A library's FFT takes a few frames at a time, and was half the cost of features. With a frame in each lane, the plain
radix-2 algorithm fills the processor's vectors.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asrcore.jit import inner
from asrcore.lanes import load, spread, store


class Fourier(NamedTuple):
    """The plan for N real samples x, which are taken as M = N / 2 complex ones: z[m] = x[2 m] + i x[2 m + 1]."""

    butterflies: np.ndarray  # (M log2(M) / 2, 3) the rows of two real parts, and the k of their twiddle
    twiddles: np.ndarray  # (M + 1, 2) the real and imaginary parts of w[k] = exp(-2 pi i k / N)
    places: np.ndarray  # (M + 1,) the row in which the real part of Z[k] ends up


@functools.cache
def plan_fourier(size: int) -> Fourier:
    angles, places = -2 * np.pi * np.arange(size // 2 + 1) / size, np.zeros(1, int)
    while len(places) < size // 2:  # the bits of k, reversed
        places = np.append(2 * places, 2 * places + 1)
    twiddles = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    return Fourier(np.array(list(_butterflies(0, size // 2, 2))), twiddles, np.append(2 * places, 0))


def _butterflies(first: int, count: int, stride: int) -> Iterator[tuple[int, int, int]]:
    """Decimation in frequency. Each half is finished before the other is begun, so that it stays in the cache."""
    if half := count // 2:
        yield from ((2 * (first + m), 2 * (first + half + m), m * stride) for m in range(half))
        yield from _butterflies(first, half, 2 * stride)
        yield from _butterflies(first + half, half, 2 * stride)


@inner
def power_spectra(plan: Fourier, frames: np.ndarray, power: np.ndarray) -> None:
    """power[k] = |X[k]|^2, (M + 1, LANES), from frames of (N, LANES), which are overwritten.

    2 X[k] = Z[k] + conj(Z[M - k]) - i w[k] (Z[k] - conj(Z[M - k])): the transforms of the even and the odd samples.
    """
    for step in range(len(plan.butterflies)):  # (a, b) becomes (a + b, w (a - b))
        a, b, k = plan.butterflies[step, 0], plan.butterflies[step, 1], plan.butterflies[step, 2]
        a_re, a_im, b_re, b_im = load(frames, a), load(frames, a + 1), load(frames, b), load(frames, b + 1)
        w_re, w_im, re, im = spread(plan.twiddles[k, 0]), spread(plan.twiddles[k, 1]), a_re - b_re, a_im - b_im
        store(frames, a, a_re + b_re)
        store(frames, a + 1, a_im + b_im)
        store(frames, b, w_re * re - w_im * im)
        store(frames, b + 1, w_re * im + w_im * re)
    for k in range(len(power)):
        a, b = plan.places[k], plan.places[len(power) - 1 - k]
        a_re, a_im, b_re, b_im = load(frames, a), load(frames, a + 1), load(frames, b), load(frames, b + 1)
        w_re, w_im, re, im = spread(plan.twiddles[k, 0]), spread(plan.twiddles[k, 1]), a_im + b_im, b_re - a_re
        x_re, x_im = a_re + b_re + w_re * re - w_im * im, a_im - b_im + w_re * im + w_im * re
        store(power, k, spread(0.25) * (x_re * x_re + x_im * x_im))
