"""Digital silence, which editors and noise gates write, is cut out before a model hears an utterance.

No stand-in for it works: whatever frames are made up shift the mean, and the search hides wrong words in them. So a
model's frames are on a clock that stops in each gap, and its times are put back on the recording's clock afterwards.
"""

from collections.abc import Sequence

import numpy as np

from asrcore.corpus.timed import Timed
from asrcore.features.settings import FeatureSettings

Gaps = tuple[tuple[float, float], ...]  # the time of each on the model's clock, and its length, in seconds

_NO_CHANGE = 1e-6  # of the peak: above the rounding that a resampler leaves, and below a 16-bit step
_FADE_SECONDS = (0.001, 0.3)  # its foot, and all of it: Opus takes 0.2 s to die away
_FADE_FOOT = 3e-4  # of the peak. Sound that starts above it at once is the recording's own.
_REACH = 0.15  # seconds by which the search may miss the edge of a word


def without_gaps(samples: np.ndarray, settings: FeatureSettings) -> tuple[np.ndarray, Gaps]:
    """The samples less each run of one value that is a frame long or more, unless not a frame would be left."""
    runs = _constant_runs(samples, settings.frame_samples)
    if len(runs) and settings.frame_count(len(samples) - np.diff(runs).sum()):
        runs = _with_fades(samples, runs, settings)
    starts, stops = runs.T
    lengths = stops - starts
    if not len(runs) or not settings.frame_count(len(samples) - lengths.sum()):
        return samples, ()
    places = (stops - lengths.cumsum()) / settings.sample_rate
    gaps = zip(places.tolist(), (lengths / settings.sample_rate).tolist(), strict=True)
    return np.concatenate(_between(samples, runs)), tuple(gaps)


def _between(samples: np.ndarray, runs: np.ndarray) -> list[np.ndarray]:
    return np.split(samples, runs.ravel())[::2]


def _constant_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    """(R, 2) starts and stops. Such a run holds eight in a row of a few samples, which clear most audio at a glance."""
    few = np.ascontiguousarray(samples[:: shortest // 8])
    step = _NO_CHANGE * np.abs(few).max(initial=0)
    if b"\1" * 7 not in (np.abs(np.diff(few)) <= shortest // 8 * step).tobytes():
        return np.empty((0, 2), int)
    runs = np.flatnonzero(np.diff(np.abs(np.diff(samples)) <= step, prepend=False, append=False)).reshape(-1, 2)
    runs[:, 1] += 1  # n equal samples make n - 1 steps
    return runs[runs[:, 1] - runs[:, 0] >= shortest]


def _with_fades(samples: np.ndarray, runs: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """The runs, widened over what stays far below the background: a lossy codec's echoes, or the foot of a fade."""
    sounds, size = _between(samples, runs), settings.frame_samples // 2
    sound = np.concatenate(sounds)
    background = np.quantile(sound[: len(sound) // size * size].reshape(-1, size).std(axis=1), 0.25)
    peak = np.abs(sound).max()
    faint = min(background / 2, peak / 100)
    least, most = (round(seconds * settings.sample_rate) for seconds in _FADE_SECONDS)

    def fade(away: np.ndarray, silence: float) -> int:
        heights = np.abs(away[:most] - silence)
        is_fade = (heights[:least] <= _FADE_FOOT * peak).all()
        return int(np.append(heights > faint, True).argmax()) if is_fade else 0

    widened = runs.copy()
    for index, silence in enumerate(samples[runs[:, 0]]):
        widened[index] += -fade(sounds[index][::-1], silence), fade(sounds[index + 1], silence)
    return np.maximum.accumulate(widened.ravel()).reshape(-1, 2)  # two fades may meet


def recording_times(times: np.ndarray, gaps: Gaps, *, ends: bool = False) -> np.ndarray:
    """From the model's clock. A time right at a gap comes after it, unless it `ends` something."""
    places, lengths = np.reshape(sorted(gaps), (-1, 2)).T
    return times + np.append(0, lengths.cumsum())[places.searchsorted(times, "left" if ends else "right")]


def model_time(time: float, gaps: Gaps) -> float:
    """From the recording's clock."""
    for place, length in gaps:
        time -= min(max(time - place, 0), length)
    return time


def placed(items: Sequence[Timed], gaps: Gaps, words: Sequence[Timed]) -> list[Timed]:
    """Words, or their phones, on the recording's clock. A gap just inside a word is taken to lie at its edge."""
    if not gaps or not words:
        return list(items)
    edges, (places, lengths) = np.sort([time for word in words for time in (word.start, word.end)]), np.transpose(gaps)
    nearest = edges[((edges[:-1] + edges[1:]) / 2).searchsorted(places)]
    places = np.where(np.abs(nearest - places) <= np.minimum(lengths, _REACH), nearest, places)
    gaps = tuple(zip(places, lengths, strict=True))
    starts = recording_times(np.array([item.start for item in items]), gaps).round(3).tolist()
    ends = recording_times(np.array([item.end for item in items]), gaps, ends=True).round(3).tolist()
    return [
        item._replace(start=start, end=max(start, end)) for item, start, end in zip(items, starts, ends, strict=True)
    ]
