"""From band energies to cepstra: MFCC and perceptual linear prediction (PLP)."""

import functools

import numpy as np

from asrcore.features.settings import FeatureSettings
from asrcore.features.spectrum import band_edges
from asrcore.jit import kernel


def mfcc(bands: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """c[k] = lifter[k] sqrt(2 / B) sum_b ln(E[b]) cos(pi k (b + 1/2) / B), with c[0] divided by sqrt(2).

    bands: (T, B) positive energies E. Returns (T, coefficients).
    """
    return np.log(bands) @ _cosine_transform(settings)


def plp(bands: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """The cepstrum of an all-pole model of the loudness spectrum (E[b] * sensitivity[b]) ** (1/3).

    bands: (T, B) positive energies E. Returns (T, coefficients); column 0 is the log of the prediction error.
    """
    autocorrelation = _loudness_to_autocorrelation(settings) @ np.cbrt(bands).T
    predictor, cepstra = np.zeros((2, *autocorrelation.shape))
    _levinson_durbin(autocorrelation, predictor, cepstra)
    return (cepstra.T * _lifter(settings)).astype(np.float32, order="C")


@functools.lru_cache(64)
def _lifter(settings: FeatureSettings) -> np.ndarray:
    """1 + L/2 sin(pi k / L): brings the higher coefficients, which are small, up to the size of the others."""
    return 1 + settings.lifter / 2 * np.sin(np.pi * np.arange(settings.coefficients) / (settings.lifter or 1))


@functools.lru_cache(64)
def _cosine_transform(settings: FeatureSettings) -> np.ndarray:
    b, k = np.ogrid[: settings.bands, : settings.coefficients]
    cosines = np.sqrt(np.where(k == 0, 1, 2) / settings.bands) * np.cos(np.pi * k * (b + 0.5) / settings.bands)
    return (cosines * _lifter(settings)).astype(np.float32)


@functools.lru_cache(64)
def _loudness_to_autocorrelation(settings: FeatureSettings) -> np.ndarray:
    """(coefficients, B): weigh by the ear's sensitivity, repeat both end bands, and take the inverse DFT."""
    squared = band_edges(settings)[1:-1] ** 2
    sensitivity = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    repeat_ends = np.pad(np.diag(np.cbrt(sensitivity)), ((1, 1), (0, 0)), mode="edge")
    return np.ascontiguousarray(np.fft.irfft(repeat_ends, axis=0)[: settings.coefficients])


@kernel
def _levinson_durbin(r: np.ndarray, a: np.ndarray, c: np.ndarray) -> None:
    """From autocorrelations r, the predictor a (row 0 holds its error) and its cepstrum c. All are (order + 1, T).

    Each step depends on the last, so the innermost loops run over frames, which do not.
    """
    size, count = r.shape
    for t in range(count):
        a[0, t] = r[0, t]
    for i in range(1, size):
        for j in range(1, i):
            for t in range(count):
                a[i, t] -= a[j, t] * r[i - j, t]
        for t in range(count):
            a[i, t] = (a[i, t] + r[i, t]) / a[0, t]  # the reflection coefficient
            a[0, t] *= max(1 - a[i, t] * a[i, t], 1e-5)
        for j in range(1, i):
            for t in range(count):
                c[j, t] = a[j, t] - a[i, t] * a[i - j, t]  # c is scratch space until the predictor is known
        for j in range(1, i):
            for t in range(count):
                a[j, t] = c[j, t]
    for i in range(1, size):
        for t in range(count):
            c[i, t] = a[i, t]
        for j in range(1, i):
            for t in range(count):
                c[i, t] += j / i * c[j, t] * a[i - j, t]
    for t in range(count):
        c[0, t] = np.log(a[0, t])
