"""From samples to the energy in each mel band of each frame."""

import functools

import numpy as np
import scipy.fft

from asrcore.features.settings import FeatureSettings
from asrcore.jit import kernel

FULL_SCALE = 32768.0  # energies are those of 16-bit samples, as in Kaldi and HTK
_BLOCK = 256  # frames transformed at once: few enough to stay in the cache


def windowed_frames(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """Overlapping frames with their mean removed, pre-emphasised, windowed and padded with zeros: (T, fft_size)."""
    return _frames(_prepared(samples, settings), settings, settings.frame_count(len(samples)))[0]


def power_spectrum(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """|FFT(frame)|^2: (T, fft_size / 2 + 1). Column k is at k * sample_rate / fft_size Hz."""
    return _power(windowed_frames(samples, settings))


def band_energies(samples: np.ndarray, settings: FeatureSettings) -> tuple[np.ndarray, np.ndarray]:
    """The energy in each mel band (T, bands) and in each whole frame (T,)."""
    count = settings.frame_count(len(samples))
    samples, filters = _prepared(samples, settings), mel_filters(settings)
    if count <= _BLOCK:
        return _block_energies(samples, settings, count, filters)
    blocks = [
        _block_energies(samples[int(first * settings.shift_samples) :], settings, min(_BLOCK, count - first), filters)
        for first in range(0, count, _BLOCK)
    ]
    return np.concatenate([bands for bands, _ in blocks]), np.concatenate([energy for _, energy in blocks])


def _block_energies(
    samples: np.ndarray, settings: FeatureSettings, count: int, filters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    frames, energy = _frames(samples, settings, count)
    power = _power(frames)
    return power @ filters, power.sum(axis=1) if settings.convention == "python_speech_features" else energy


def band_edges(settings: FeatureSettings) -> np.ndarray:
    """(bands + 2,) frequencies evenly spaced in mel. Band b rises from edge b, peaks at b + 1 and ends at b + 2."""
    mels = np.linspace(_mel(settings.low_frequency), _mel(settings.top_frequency), settings.bands + 2)
    return 700 * np.expm1(mels / 1127)


@functools.lru_cache(64)
def mel_filters(settings: FeatureSettings) -> np.ndarray:
    """Triangular filters, one to a column: (fft_size / 2 + 1, bands)."""
    edges, bins = band_edges(settings), np.arange(settings.fft_size // 2 + 1)
    if settings.convention == "python_speech_features":
        corners, places = np.floor((settings.fft_size + 1) * edges / settings.sample_rate), bins
    else:
        corners, places = _mel(edges), _mel(bins * settings.sample_rate / settings.fft_size)
    triangles = [np.interp(places, corners[b : b + 3], [0, 1, 0]) for b in range(settings.bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


def _mel(frequency: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(frequency) / 700)


@functools.lru_cache(64)
def _window(settings: FeatureSettings) -> np.ndarray:
    length = settings.frame_samples
    hann = np.hanning(length)
    shape = {"povey": hann**0.85, "hann": hann, "hamming": np.hamming(length), "rectangular": np.ones(length)}
    gain = settings.fft_size**-0.5 if settings.convention == "python_speech_features" else 1
    return (FULL_SCALE * gain * shape[settings.window]).astype(np.float32)


def _prepared(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """python_speech_features pre-emphasises the whole signal rather than each frame, and pads its end."""
    if settings.convention == "python_speech_features":
        emphasised = samples[1:] - settings.preemphasis * samples[:-1].astype(np.float64)
        samples = np.concatenate([samples[:1], emphasised, np.zeros(int(settings.shift_samples) + 1)])
    return np.ascontiguousarray(samples, np.float32)


def _frames(samples: np.ndarray, settings: FeatureSettings, count: int) -> tuple[np.ndarray, np.ndarray]:
    frames, energy = np.empty((count, settings.fft_size), np.float32), np.empty(count, np.float32)
    per_frame = settings.convention == "kaldi"
    preemphasis = settings.preemphasis if per_frame else 0.0
    _cut_frames(samples, settings.shift_samples, _window(settings), per_frame, preemphasis, frames, energy)
    return frames, energy


def _power(frames: np.ndarray) -> np.ndarray:
    spectrum = scipy.fft.rfft(frames)  # nearly twice as fast as numpy's
    power = np.empty(spectrum.shape, np.float32)
    _square_magnitudes(spectrum.view(np.float32), power)
    return power


@kernel
def _square_magnitudes(parts: np.ndarray, power: np.ndarray) -> None:
    for t in range(len(power)):
        for k in range(power.shape[1]):
            power[t, k] = parts[t, 2 * k] * parts[t, 2 * k] + parts[t, 2 * k + 1] * parts[t, 2 * k + 1]


@kernel
def _cut_frames(
    samples: np.ndarray,
    shift: float,
    window: np.ndarray,
    remove_mean: bool,
    preemphasis: float,
    frames: np.ndarray,
    energy: np.ndarray,
) -> None:
    length, carried = len(window), np.float32(preemphasis)
    for t in range(len(frames)):
        x = samples[int(t * shift) :]
        total = 0.0  # in double precision, so that a constant leaves exact zeros
        for n in range(length):
            total += x[n]
        mean, squares = np.float32(total / length * remove_mean), np.float32(0)
        for n in range(length):
            squares += (x[n] - mean) * (x[n] - mean)
        energy[t] = squares * FULL_SCALE**2
        frames[t, 0] = window[0] * (x[0] - mean) * (1 - carried)
        for n in range(length - 1):
            frames[t, n + 1] = window[n + 1] * ((x[n + 1] - mean) - carried * (x[n] - mean))
        for n in range(frames.shape[1] - length):
            frames[t, np.uint64(length + n)] = 0
