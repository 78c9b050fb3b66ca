"""A pitch tracker that never says "unvoiced": normalised cross-correlation, then the best path through it.

The method follows RAPT (Talkin, 1995) and Ghahremani et al. (2014). A recogniser needs a value in every frame, so
rather than deciding on voicing, the search lets quiet frames count for little and glides through them.
"""

import functools
from typing import NamedTuple

import numpy as np

from asrcore.features.settings import FeatureSettings
from asrcore.jit import kernel

_RATE = 4000  # Hz, roughly: the first few harmonics are all that is needed
_CUTOFF = 1500  # Hz
_RUMBLE = 80  # Hz
_WINDOW = 0.025  # s
_SINC_REACH = 4  # lags either side that interpolation reads

_STEP = 0.015  # between candidates, in ln Hz
_MOST_STEPS = 12  # that the path may move from one frame to the next
_MOVE_COST = 20.0  # per squared change of ln Hz over 10 ms
_LOW_PITCH_COST = 0.1  # per ln Hz: every multiple of a period is a period too, so prefer the shortest
_QUIET = 0.5  # a frame with this share of the mean energy counts half


class PitchTrack(NamedTuple):
    """One value a frame, at the same times as the cepstra."""

    hertz: np.ndarray
    correlation: np.ndarray  # of the signal with itself one period later: near 1 when voiced


class _Plan(NamedTuple):
    """Everything that depends only on the settings."""

    decimation: int
    low_pass: np.ndarray  # (taps,)
    lags: np.ndarray  # (L,) consecutive, in decimated samples
    log_pitch: np.ndarray  # (C,) the candidates
    interpolation: np.ndarray  # (L, C)
    preference: np.ndarray  # (C,)
    move_cost: np.ndarray  # (2 * _MOST_STEPS + 1,)


def track_pitch(samples: np.ndarray, settings: FeatureSettings) -> PitchTrack:
    """The path p that maximises sum_t weight[t] preference[p_t] nccf[t, p_t] - cost (ln p_t - ln p_(t-1))^2."""
    plan = _plan(settings)
    correlation, energy = _correlations(samples, settings, plan)
    if len(energy) == 0:
        return PitchTrack(np.empty(0, np.float32), np.empty(0, np.float32))
    weight = energy / (energy + np.float32(_QUIET * energy.sum() / len(energy) + 1e-30))
    score = np.empty((len(energy) + 1, len(plan.log_pitch) + 2 * _MOST_STEPS), np.float32)
    place, peak = np.empty((2, len(energy)), np.float32)
    _best_path(correlation, weight, plan.preference, plan.move_cost, score, place, peak)
    return PitchTrack(settings.lowest_pitch * np.exp(_STEP * place), peak)


def correlogram(samples: np.ndarray, settings: FeatureSettings) -> tuple[np.ndarray, np.ndarray]:
    """What the tracker searches: candidate pitches in Hz (C,), and each frame's correlation at each (T, C)."""
    plan = _plan(settings)
    return np.exp(plan.log_pitch), _correlations(samples, settings, plan)[0]


def _correlations(samples: np.ndarray, settings: FeatureSettings, plan: _Plan) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's correlation at each candidate (T, C), and its energy in the band of the low harmonics (T,)."""
    count, rate = settings.frame_count(len(samples)), settings.sample_rate / plan.decimation
    window, shift = round(_WINDOW * rate), settings.shift_samples / plan.decimation
    margin = window + int(plan.lags[-1] + shift)  # zeros at both ends, which the outer frames reach into
    signal = np.zeros(len(samples) // plan.decimation + 2 * margin, np.float32)
    leak = 1 - 2 * np.pi * _RUMBLE / rate
    _band_pass(np.ascontiguousarray(samples, np.float32), plan.low_pass, plan.decimation, leak, signal[margin:-margin])
    centre = margin + settings.frame_samples / 2 / plan.decimation
    by_lag, energy = np.empty((count, len(plan.lags)), np.float32), np.empty(count, np.float32)
    _cross_correlate(signal, centre, shift, window, plan.lags, np.empty(2 * margin), by_lag, energy)
    return by_lag @ plan.interpolation, energy


@functools.lru_cache(16)
def _plan(settings: FeatureSettings) -> _Plan:
    decimation = round(settings.sample_rate / _RATE)
    taps = np.arange(-4 * decimation, 4 * decimation) + 0.5
    low_pass = np.sinc(2 * _CUTOFF / settings.sample_rate * taps) * np.hamming(len(taps))
    log_pitch = np.arange(np.log(settings.lowest_pitch), np.log(settings.highest_pitch) + _STEP, _STEP)
    periods = settings.sample_rate / decimation / np.exp(log_pitch)
    lags = np.arange(max(0, int(periods[-1]) - _SINC_REACH + 1), int(periods[0]) + _SINC_REACH + 1)
    distance = np.clip(lags[:, None] - periods, -_SINC_REACH, _SINC_REACH)
    interpolation = np.sinc(distance) * np.cos(np.pi / 2 * distance / _SINC_REACH) ** 2
    interpolation[np.abs(distance) == _SINC_REACH] = 0
    moves = _STEP * np.arange(-_MOST_STEPS, _MOST_STEPS + 1)
    return _Plan(
        decimation,
        (low_pass / low_pass.sum()).astype(np.float32),
        lags,
        log_pitch,
        (interpolation / interpolation.sum(axis=0)).astype(np.float32),
        (1 - _LOW_PITCH_COST * (log_pitch[-1] - log_pitch)).astype(np.float32),
        (_MOVE_COST * (moves * 0.01 / settings.frame_shift) ** 2).astype(np.float32),
    )


@kernel
def _band_pass(samples: np.ndarray, low_pass: np.ndarray, decimation: int, leak: float, signal: np.ndarray) -> None:
    """Low-pass and decimate, then remove offset and rumble with y[n] = x[n] - x[n - 1] + leak y[n - 1]."""
    taps, before, output = len(low_pass), np.float32(0), np.float32(0)
    for n in range(len(signal)):
        start = n * decimation - taps // 2
        if start < 0 or start + taps > len(samples):
            continue
        total = np.float32(0)
        for k in range(taps):
            total += low_pass[k] * samples[np.uint64(start + k)]  # unsigned: no test for a negative index
        # In digital silence the filter's decay would correlate perfectly, and end in slow denormal numbers.
        output = total - before + np.float32(leak) * output if start > 0 and total != before else np.float32(0)
        signal[n], before = output, total


@kernel
def _cross_correlate(
    signal: np.ndarray,
    centre: float,
    shift: float,
    window: int,
    lags: np.ndarray,
    running: np.ndarray,
    nccf: np.ndarray,
    energy: np.ndarray,
) -> None:
    """nccf[t, l] = a.b / (|a| |b|), where windows a and b lie lags[l] apart, either side of the frame's centre."""
    span = window + lags[-1]
    for t in range(len(nccf)):
        x = signal[int(centre + t * shift - span / 2) :]
        running[0] = total = 0.0
        for n in range(span):
            total += x[n] * x[n]
            running[n + 1] = total
        energy[t] = running[(span + window) // 2] - running[(span - window) // 2]
        floor = 1e-6 * total * total + 1e-60  # one window may be empty, beside an onset
        for index in range(len(lags)):
            a = (lags[-1] - lags[index]) // 2
            b = a + lags[index]
            product = np.float32(0)
            for n in range(window):
                product += x[np.uint64(a + n)] * x[np.uint64(b + n)]
            norms = (running[a + window] - running[a]) * (running[b + window] - running[b])
            nccf[t, index] = product / np.sqrt(norms + floor)


@kernel
def _best_path(
    nccf: np.ndarray,
    weight: np.ndarray,
    preference: np.ndarray,
    move_cost: np.ndarray,
    score: np.ndarray,
    place: np.ndarray,
    peak: np.ndarray,
) -> None:
    """Viterbi. score[t + 1, _MOST_STEPS + c] is the best path's to candidate c of frame t, between impassable margins.

    Keeping scores instead of back-pointers leaves a forward loop that vectorises. The result is each frame's place
    among the candidates, as a fraction, and the correlation there.
    """
    count, candidates = nccf.shape
    for c in range(score.shape[1]):
        score[0, c] = -1e-6 * abs(c - score.shape[1] // 2)  # with no evidence at all, stay in the middle
    best = score.shape[1] // 2 - _MOST_STEPS
    for t in range(count):
        for c in range(_MOST_STEPS):
            score[t + 1, c] = score[t + 1, -1 - c] = -1e30
        level = score[t, _MOST_STEPS + best]  # taken off, so that float32 stays exact enough over hours
        for c in range(candidates):
            arrival = score[t, c] - move_cost[0]
            for k in range(1, 2 * _MOST_STEPS + 1):
                arrival = max(arrival, score[t, c + k] - move_cost[k])
            score[t + 1, _MOST_STEPS + c] = arrival - level + weight[t] * preference[c] * nccf[t, c]
    for c in range(candidates):
        if score[count, _MOST_STEPS + c] > score[count, _MOST_STEPS + best]:
            best = c
    for t in range(count - 1, -1, -1):
        c = min(max(best, 1), candidates - 2)
        slope, bend = (nccf[t, c + 1] - nccf[t, c - 1]) / 2, 2 * nccf[t, c] - nccf[t, c - 1] - nccf[t, c + 1]
        offset = min(max(slope / max(bend, 1e-6), -1.0), 1.0)  # towards the top of a parabola through three candidates
        place[t], peak[t] = c + offset, min(nccf[t, c] + offset * (slope - offset * bend / 2), 1.0)
        move = _MOST_STEPS
        for k in range(2 * _MOST_STEPS + 1):
            if score[t, best + k] - move_cost[k] > score[t, best + move] - move_cost[move]:
                move = k
        best += move - _MOST_STEPS
