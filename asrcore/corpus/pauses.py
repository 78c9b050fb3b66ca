"""Cut a long recording into utterances at its pauses.

Nothing here is compared with a fixed level. A pause is judged against the speech and the noise around it, and the cuts
are chosen together, trading the quality of each pause against the lengths of the pieces.
"""

import itertools
from dataclasses import replace

import numpy as np

from asrcore.corpus.audio import native_rate, read_blocks
from asrcore.corpus.model import Utterance
from asrcore.errors import UserError

_FRAMES = 50  # a second
_BAND_EDGES = [150, 600, 1500, 3500]  # Hz: above mains hum, and the last band runs to the top
_WANTED_SECONDS = (3.0, 15.0)
_PAUSE_SECONDS = (0.06, 0.14, 0.3, 0.5)  # a pause scores once for each of these that it fills
_CLEAR_PAUSE = 0.98  # a cut at a pause this good costs nothing
_DEEPEST = 35.0  # dB below the speech: a deeper pause is no better
_STEADY_SECONDS, _STEADY_RANGE = 3.0, 5.0  # speech never stays within this many dB for this long
_QUIET_SHARE = 0.03  # of the loudest frame's power: a louder steady stretch may be speech under noise
_MARGIN_SECONDS = 0.5  # of a steady stretch, kept at each end


def cut_at_pauses(utterance: Utterance, longest: float = 20.0) -> list[Utterance]:
    """Pieces of at most `longest` seconds, and of 3 to 15 where pauses allow, whose ids sort in time order.

    An utterance that is short enough comes back as it is. Otherwise the pieces have no text, and cover all of it but
    long stretches of silence or quiet, steady noise: there are none if it is all digital silence.
    """
    if not longest >= 1:
        raise UserError(f"cannot cut pieces of at most {longest:g} s", "Allow 1 second or more.")
    if utterance.end is not None and utterance.end - utterance.start <= longest:
        return [utterance]
    power, seconds = _band_power(utterance)
    if seconds <= longest:
        return [utterance]
    quality, pieces = _pause_quality(power.sum(axis=1)), []
    for first, last in _sounding_stretches(power):
        cuts = first + _best_cuts(quality[first:last], longest)
        times = [round(utterance.start + min(cut / _FRAMES, seconds), 3) for cut in cuts.tolist()]
        pieces += [(start, end) for start, end in itertools.pairwise(times) if start < end]
    digits = max(7, len(str(round(100 * (utterance.start + seconds)))))
    return [
        replace(utterance, id=f"{utterance.id}-{round(100 * start):0{digits}}", start=start, end=end, text=None)
        for start, end in pieces
    ]


def _band_power(utterance: Utterance) -> tuple[np.ndarray, float]:
    """The power in a few bands of each frame (T, 4), and the length in seconds. Audio is read a block at a time."""
    size = native_rate([utterance]) // _FRAMES
    first_bins = [edge // _FRAMES for edge in _BAND_EDGES if edge // _FRAMES < size // 2] or [0]
    window, rest, count, powers = np.hanning(size).astype(np.float32), np.zeros(0, np.float32), 0, []
    for block in read_blocks(utterance, size * _FRAMES):
        count += len(block)
        samples = np.concatenate([rest, block])
        whole, rest = np.split(samples, [len(samples) // size * size])
        powers.append(np.add.reduceat(np.abs(np.fft.rfft(whole.reshape(-1, size) * window)) ** 2, first_bins, axis=1))
    if len(rest):
        powers.append(np.concatenate(powers[-2:])[-1:])  # a last, partial frame is taken to be like the one before
    return np.concatenate(powers), count / (size * _FRAMES)


def _around(values: np.ndarray, seconds: float) -> np.ndarray:
    """A view of each frame's neighbourhood: (T,) -> (T, frames in `seconds`)."""
    reach = int(seconds * _FRAMES / 2)
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, reach, mode="reflect"), 2 * reach + 1)


def _level(power: np.ndarray, seconds: float) -> np.ndarray:
    """The mean power around each frame, in dB."""
    return 10 * np.log10(_around(power, seconds).mean(axis=1) + 1e-30)


def _pause_quality(power: np.ndarray) -> np.ndarray:
    """(T,) from 0, as loud as the speech nearby, to 1, inside a long pause as quiet as the background nearby."""
    level = _level(power, 0.14)
    speech = np.minimum(*_loudest_either_side(level, 3.0))
    depth = np.clip(speech - _around(level, 10.0).min(axis=1), 3, _DEEPEST)
    quietness = np.stack([(speech - _level(power, seconds)) / depth for seconds in _PAUSE_SECONDS]).clip(0, 1)
    return _around(quietness.mean(axis=0), 0.14).mean(axis=1)  # smoothing moves the best place to a pause's middle


def _loudest_either_side(level: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Before and after each frame, so that a loud speaker does not make a quiet one's words look like pauses."""
    before, after = np.array_split(_around(level, 2 * seconds), 2, axis=1)
    return before.max(axis=1), after.max(axis=1)


def _sounding_stretches(power: np.ndarray) -> list[tuple[int, int]]:
    """First and last frames of what lies between long, quiet stretches in which no band's level changes."""
    changes = [np.ptp(_around(_level(band, 0.14), _STEADY_SECONDS), axis=1) for band in power.T]
    total = power.sum(axis=1)
    empty = (np.max(changes, axis=0) < _STEADY_RANGE) & (total <= _QUIET_SHARE * total.max())
    steady = _around(empty, _STEADY_SECONDS - 2 * _MARGIN_SECONDS).any(axis=1)
    edges = np.flatnonzero(np.diff(steady, prepend=True, append=True))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def _best_cuts(quality: np.ndarray, longest: float) -> np.ndarray:
    """The frames, from 0 to T, that minimise the sum of the costs of the cuts and of the pieces' lengths."""
    cell = _FRAMES // 5  # one candidate in each fifth of a second
    cells = quality[: len(quality) // cell * cell].reshape(-1, cell)
    places = np.unique([0, *(cell * np.arange(len(cells)) + cells.argmax(axis=1)), len(quality)])
    earliest = np.searchsorted(places, places - longest * _FRAMES)
    total, previous = np.zeros(len(places)), np.zeros(len(places), int)
    cut_cost = np.append(_CLEAR_PAUSE - quality, 0)[places]
    length_cost = _length_cost(np.arange(len(quality) + 1) / _FRAMES)
    for end in range(1, len(places)):
        starts = slice(earliest[end], end)
        costs = total[starts] + length_cost[places[end] - places[starts]]
        previous[end], total[end] = earliest[end] + costs.argmin(), costs.min() + cut_cost[end]
    path = [len(places) - 1]
    while path[-1] > 0:
        path.append(previous[path[-1]])
    return places[path[::-1]]


def _length_cost(seconds: np.ndarray) -> np.ndarray:
    shortest, longest = _WANTED_SECONDS
    return (
        0.3 * np.maximum(shortest - seconds, 0) + 0.2 * (seconds < shortest) + 0.25 * np.maximum(seconds - longest, 0)
    )
