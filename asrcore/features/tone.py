"""The four tone columns, from a pitch track."""

import numpy as np

from asrcore.features.context import add_differences
from asrcore.features.pitch import PitchTrack

_REFERENCE = 150.0  # Hz
_SCALES = np.array([10, 100, 300, 1], np.float32)  # to about the spread of a cepstral coefficient or its difference


def tone_features(track: PitchTrack) -> np.ndarray:
    """(T, 4): log pitch, its slope, its curvature, and voicing.

    Log pitch is not normalised: a half-second word's height is half its tone, and only the speaker's mean may be taken
    from it. Voicing is -ln(1.01 - correlation), which spreads out the values that crowd just below 1.
    """
    log_pitch = np.log(track.hertz / _REFERENCE)[:, None]
    columns = np.empty((len(log_pitch), 4), np.float32)
    columns[:, :3] = add_differences(log_pitch, np.array([0, len(log_pitch)]), 1)
    columns[:, 3] = -np.log(1.01 - track.correlation)
    return columns * _SCALES
