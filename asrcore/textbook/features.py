"""MFCC, one step a function."""

import numpy as np


def cut_frames(samples: np.ndarray, length: int, shift: int) -> np.ndarray:
    """(T, length) overlapping frames, each without its mean, pre-emphasised and windowed."""
    frames = np.array([samples[start : start + length] for start in range(0, len(samples) - length + 1, shift)])
    frames = 32768.0 * (frames - frames.mean(axis=1, keepdims=True))  # on the scale of 16-bit samples
    previous = np.column_stack([frames[:, 0], frames[:, :-1]])
    return (frames - 0.97 * previous) * np.hanning(length) ** 0.85


def mel_filters(frequencies: np.ndarray, bands: int) -> np.ndarray:
    """(F, bands) triangles, evenly spaced on the mel scale from 20 Hz to the highest frequency."""
    mels = 1127 * np.log(1 + frequencies / 700)
    edges = np.linspace(1127 * np.log(1 + 20 / 700), mels[-1], bands + 2)
    return np.column_stack([np.interp(mels, edges[b : b + 3], [0, 1, 0]) for b in range(bands)])


def cepstra(log_bands: np.ndarray, count: int) -> np.ndarray:
    """(T, count) the orthonormal cosine transform of (T, B) log energies, liftered."""
    bands = log_bands.shape[1]
    b, k = np.arange(bands)[:, None], np.arange(count)
    cosines = np.sqrt(np.where(k == 0, 1, 2) / bands) * np.cos(np.pi * k * (b + 0.5) / bands)
    return log_bands @ cosines * (1 + 11 * np.sin(np.pi * k / 22))


def mfcc(samples: np.ndarray) -> np.ndarray:
    """(T, 13) from samples at 16 kHz: frames of 25 ms every 10 ms, and 23 bands."""
    power = abs(np.fft.rfft(cut_frames(samples, 400, 160), 512)) ** 2
    return cepstra(np.log(power @ mel_filters(np.fft.rfftfreq(512, 1 / 16000), 23)), 13)
