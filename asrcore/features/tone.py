"""The four tone columns, from a pitch track."""

import numpy as np

from asrcore.features.pitch import PitchTrack

_REFERENCE = 150.0  # Hz

# A tone is the shape of a whole syllable, so the regression is wider than that of the cepstra's differences.
_STEPS = np.arange(-3, 4)
_SLOPE = _STEPS / (_STEPS @ _STEPS)
_CURVATURE = np.convolve(_SLOPE, _SLOPE)
_FILTERS = np.stack([10 * np.eye(13)[6], 100 * np.pad(_SLOPE, 3), 500 * _CURVATURE], axis=1).astype(np.float32)
_REACH = np.arange(-6, 7)


def tone_features(track: PitchTrack) -> np.ndarray:
    """(T, 4): 10 p, asinh(100 p'), asinh(500 p'') and voicing, where p = ln(pitch / 150 Hz) and time is in frames.

    Pitch is not normalised: a short word's height is half its tone, so only the speaker's mean may be taken from it.
    asinh leaves the slopes of tones nearly as they are and shrinks the jumps between syllables, which would widen every
    Gaussian. Voicing is -ln(1.01 - correlation), which spreads out the values that crowd just below 1.
    """
    log_pitch = np.log(track.hertz / _REFERENCE)
    columns = np.empty((len(log_pitch), 4), np.float32)
    columns[:, :3] = log_pitch.take(np.arange(len(log_pitch))[:, None] + _REACH, mode="clip") @ _FILTERS
    columns[:, 1:3] = np.arcsinh(columns[:, 1:3])
    columns[:, 3] = -np.log(1.01 - track.correlation)
    return columns
