"""From samples to the energy in each mel band of each frame."""

import functools
from typing import Any, NamedTuple

import numpy as np

from asrcore.features.fourier import Fourier, plan_fourier, power_spectra
from asrcore.features.settings import FeatureSettings
from asrcore.jit import inner, kernel
from asrcore.lanes import LANES, aligned_rows, load, spread, store

FULL_SCALE = 32768.0  # energies are those of 16-bit samples, as in Kaldi and HTK


class _Framing(NamedTuple):
    window: np.ndarray
    shift: float  # in samples
    remove_mean: bool
    preemphasis: float


def windowed_frames(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """Overlapping frames with their mean removed, pre-emphasised, windowed and padded with zeros: (T, fft_size)."""
    frames = np.empty((settings.frame_count(len(samples)), settings.fft_size), np.float32)
    _all_frames(_prepared(samples, settings), _framing(settings), aligned_rows(settings.fft_size), frames)
    return frames


def power_spectrum(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """|FFT(frame)|^2: (T, fft_size / 2 + 1). Column k is at k * sample_rate / fft_size Hz."""
    return np.abs(np.fft.rfft(windowed_frames(samples, settings))) ** 2


def band_energies(samples: np.ndarray, settings: FeatureSettings) -> tuple[np.ndarray, np.ndarray]:
    """The energy in each mel band (T, bands), `power_spectrum @ mel_filters`, and in each whole frame (T,)."""
    count, size, (filters, spans) = settings.frame_count(len(samples)), settings.fft_size, _filter_bank(settings)
    frames, power = aligned_rows(size), aligned_rows(size // 2 + 1)
    energies = np.empty((len(filters) + 1, count + -count % LANES), np.float32)
    prepared, framing = _prepared(samples, settings), _framing(settings)
    _energies(prepared, framing, count, plan_fourier(size), filters, spans, frames, power, energies)
    whole = settings.bands if settings.convention == "python_speech_features" else -1
    return energies[: settings.bands, :count].T, energies[whole, :count]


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
def _filter_bank(settings: FeatureSettings) -> tuple[np.ndarray, np.ndarray]:
    """A filter to a row, and the span of each that is not zero. python_speech_features' energy is one more filter."""
    filters = np.ascontiguousarray(mel_filters(settings).T)
    if settings.convention == "python_speech_features":
        filters = np.pad(filters, ((0, 1), (0, 0)), constant_values=1)
    used = filters > 0
    return filters, np.column_stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)])


@functools.lru_cache(64)
def _framing(settings: FeatureSettings) -> _Framing:
    length = settings.frame_samples
    hann = np.hanning(length)
    shape = {"povey": hann**0.85, "hann": hann, "hamming": np.hamming(length), "rectangular": np.ones(length)}
    per_frame = settings.convention == "kaldi"
    window = (FULL_SCALE * (1 if per_frame else settings.fft_size**-0.5) * shape[settings.window]).astype(np.float32)
    return _Framing(window, settings.shift_samples, per_frame, float(settings.preemphasis * per_frame))


def _prepared(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """python_speech_features pre-emphasises the whole signal rather than each frame, and pads its end."""
    if settings.convention == "python_speech_features":
        emphasised = samples[1:] - settings.preemphasis * samples[:-1].astype(np.float64)
        samples = np.concatenate([samples[:1], emphasised, np.zeros(int(settings.shift_samples) + 1)])
    return np.ascontiguousarray(samples, np.float32)


@inner
def _cut_frames(samples: np.ndarray, framing: _Framing, first: int, count: int, frames: np.ndarray) -> Any:
    """Put LANES of the `count` frames in the columns of `frames`, and return their energies. The last frame repeats."""
    length = len(framing.window)
    for lane in range(LANES):
        start = np.uint64(min(first + lane, count - 1) * framing.shift)
        for n in range(length):
            frames[n, lane] = samples[start + np.uint64(n)]
    origin, total, squares = load(frames, 0), spread(0.0), spread(0.0)
    for n in range(length):
        total = total + (load(frames, n) - origin)  # so that a constant leaves exact zeros
    mean = (origin + total / spread(length)) * spread(framing.remove_mean)
    before = origin - mean
    for n in range(length):
        x = load(frames, n) - mean
        store(frames, n, spread(framing.window[n]) * (x - spread(framing.preemphasis) * before))
        before, squares = x, squares + x * x
    for n in range(length, len(frames)):
        store(frames, n, spread(0.0))
    return squares * spread(FULL_SCALE**2)


@kernel
def _all_frames(samples: np.ndarray, framing: _Framing, block: np.ndarray, frames: np.ndarray) -> None:
    for t in range(len(frames)):
        if t % LANES == 0:
            _cut_frames(samples, framing, t, len(frames), block)
        for n in range(len(block)):
            frames[t, n] = block[n, t % LANES]


@kernel
def _energies(
    samples: np.ndarray,
    framing: _Framing,
    count: int,
    fourier: Fourier,
    filters: np.ndarray,
    spans: np.ndarray,
    frames: np.ndarray,
    power: np.ndarray,
    energies: np.ndarray,
) -> None:
    """energies: a row for each filter and one for the whole frame, each of whole blocks of LANES frames."""
    blocks = energies.shape[1] // LANES
    for block in range(blocks):
        store(energies, len(filters) * blocks + block, _cut_frames(samples, framing, block * LANES, count, frames))
        power_spectra(fourier, frames, power)
        for band in range(len(filters)):
            total = spread(0.0)
            for k in range(spans[band, 0], spans[band, 1]):
                total = total + spread(filters[band, k]) * load(power, k)
            store(energies, band * blocks + block, total)
