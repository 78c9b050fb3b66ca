"""The static features of one utterance."""

import numpy as np

from asrcore.errors import UserError
from asrcore.features.cepstra import mfcc, plp
from asrcore.features.pitch import track_pitch
from asrcore.features.settings import FeatureSettings
from asrcore.features.spectrum import band_energies
from asrcore.features.tone import tone_features

_NO_SIGNAL = 1e-20  # an energy far below any recording's, and far above float32's smallest
_SILENT_BAND = 1e3  # the energy given to an utterance with no signal at all: about that of a quiet room
_BACKGROUND_AT_MOST = 10 ** (-40 / 10)  # of the loudest frame


def static_features(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """(T, settings.columns) float32 from mono samples in [-1, 1]: cepstra or log bands, then any tone columns.

    A change of gain adds a constant to the first cepstral column and changes nothing else.
    """
    if settings.kind == "stored":
        raise UserError("stored features cannot be computed from audio", "Give a feats.scp from the same tool.")
    if settings.frame_count(len(samples)) == 0:
        return np.empty((0, settings.columns), np.float32)
    if not settings.has_tone:
        return _spectral_features(samples, settings)
    tone = tone_features(track_pitch(samples, settings))
    return tone if settings.kind == "pitch" else np.hstack([_spectral_features(samples, settings), tone])


def _spectral_features(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    bands, energy = band_energies(samples, settings)
    if energy.min() < _NO_SIGNAL:
        _fill_digital_silence(bands, energy)
    _limit_range(bands, settings)
    if settings.kind == "fbank":
        return np.log(bands, order="C")
    cepstra = mfcc(bands, settings) if settings.kind == "mfcc" else plp(bands, settings)
    if settings.energy != "c0":
        _limit_range(energy, settings)
        cepstra[:, 0] = np.log(energy / energy.mean() if settings.energy == "normalised" else energy)
    return cepstra


def _fill_digital_silence(bands: np.ndarray, energy: np.ndarray) -> None:
    """Give frames with no signal the spectrum of the utterance's own background, its quietest tenth.

    Any fixed floor would be an outlier at some gain, and would drag the cepstral mean with it. Where the quietest
    frames are themselves speech, they are turned down to the level of a background.
    """
    silent = energy < _NO_SIGNAL
    if silent.all():
        bands[:] = energy[:] = _SILENT_BAND
        return
    quiet = ~silent & (energy <= np.quantile(energy[~silent], 0.1))
    gain = min(1, _BACKGROUND_AT_MOST * energy.max() / energy[quiet].mean())
    bands[silent] = gain * np.median(bands[quiet], axis=0)
    energy[silent] = gain * np.median(energy[quiet])


def _limit_range(energies: np.ndarray, settings: FeatureSettings) -> None:
    """Floor relative to the utterance's peak, so that the floor moves with the gain."""
    np.maximum(energies, max(energies.max() * 10 ** (-settings.dynamic_range / 10), _NO_SIGNAL), out=energies)
