"""Tell audio in which nothing happens from speech.

The search cannot: the front end takes the level out, so steady noise looks as loud as speech, and a name list must
give some name. But the spectrum of speech moves, and that of silence, a hum or a hiss only flickers about its mean.
"""

import numpy as np

from asrcore.search.graph import PAUSE
from asrcore.search.lattice import LINK, Lattice

_COLUMNS = 6
_WINDOW = 10  # frames
_LEAST_FLICKER = 1e-3


def movement(static: np.ndarray) -> float:
    """max over t of  mean over columns of  (the mean of a window at t - the mean of all)^2 / flicker.

    static: (T, S). A column's flicker is the variance that shows between frames too far apart to overlap.
    """
    values = static[:, :_COLUMNS].astype(np.float64)
    flicker = np.square(values[2:] - values[:-2]).sum(axis=0) / (2 * len(values)) + _LEAST_FLICKER
    sums = values.cumsum(axis=0)
    departures = (sums[_WINDOW:] - sums[:-_WINDOW]) / _WINDOW - sums[-1] / len(values)
    return float((np.square(departures) @ (1 / flicker)).max(initial=0.0)) / values.shape[1]


def is_steady(static: np.ndarray) -> bool:
    """The limit grows with the length, as does the largest movement that noise makes by chance."""
    if len(static) <= _WINDOW:  # too short to show movement, so only a constant counts
        return len(static) > 1 and bool((static == static[0]).all())
    return movement(static) < min(max(len(static) / 40, 0.6), 1.8)


def silent_lattice(frame_count: int, words: tuple[str, ...]) -> Lattice:
    return Lattice(np.array([0, frame_count], np.int32), np.array([(0, 1, PAUSE, 0.0, 0.0)], LINK), words)
