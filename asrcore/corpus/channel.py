"""A simulated channel, for experiments in which the task's audio is unlike the training audio."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from asrcore.cache import fingerprint
from asrcore.corpus.audio import native_rate, read_many, write_samples
from asrcore.corpus.model import Corpus, Problem, Utterance
from asrcore.files import PathLike
from asrcore.parallel import map_batches

_FILTER_SECONDS = 0.008
_BATCH = 256


class Channel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One room, its noise, and a telephone line, in that order."""

    reverberation: Annotated[float, Meta(ge=0.01, le=5)] = 0.3  # seconds for the echoes to fall by 60 dB
    direct_to_reverberant: Annotated[float, Meta(ge=-30, le=100)] = 6.0  # dB
    signal_to_noise: Annotated[float, Meta(ge=-30, le=100)] = 15.0  # dB, within the band
    band: tuple[Annotated[float, Meta(ge=0, le=1000)], Annotated[float, Meta(ge=1500)]] = (300.0, 3400.0)  # Hz

    def __call__(self, samples: np.ndarray, rate: int, seed: int = 0) -> np.ndarray:
        """y = line * (room * x + noise), as long and as loud as x, (N,). Only the noise depends on the seed."""
        line = self._line(rate)
        delay = len(line) // 2
        speech = _convolve(samples, _convolve(self._room(rate), line))[delay:][: len(samples)]
        noise = _convolve(np.random.default_rng(seed).standard_normal(len(samples)), line)[delay:][: len(samples)]
        heard = speech + noise * _level(speech) / _level(noise) * 10 ** (-self.signal_to_noise / 20)
        return heard * min(_level(samples) / _level(heard), 1 / max(np.abs(heard).max(), 1e-12))

    def _room(self, rate: int) -> np.ndarray:
        """The direct sound, then echoes as noise that decays exponentially."""
        count = round(self.reverberation * rate)
        echoes = np.random.default_rng(0).standard_normal(count) * np.logspace(0, -3, count)
        return np.append(1.0, echoes / np.linalg.norm(echoes) * 10 ** (-self.direct_to_reverberant / 20))

    def _line(self, rate: int) -> np.ndarray:
        """A band-pass filter: the difference of two ideal low-pass filters, under a window."""
        half = round(_FILTER_SECONDS * rate / 2)
        low, high = (min(2 * edge / rate, 1.0) for edge in self.band)
        times = np.arange(-half, half + 1)
        return (high * np.sinc(high * times) - low * np.sinc(low * times)) * np.hamming(len(times))

    def transmit(self, corpus: Corpus, folder: PathLike) -> Corpus:
        """The corpus as heard through the channel, with its audio in `folder`. Audio already there is reused."""
        work = partial(self._transmit_some, rate=native_rate(corpus), folder=Path(folder).absolute())
        batches = [corpus[start : start + _BATCH] for start in range(0, len(corpus), _BATCH)]
        return Corpus(each for some in map_batches(work, batches, "Simulating the channel") for each in some)

    def _transmit_some(self, corpus: Corpus, rate: int, folder: Path) -> list[Utterance]:
        transmitted = []
        for utterance, samples in read_many(corpus, rate):
            if isinstance(samples, Problem):  # Whatever reads it next reports it.
                transmitted.append(utterance)
                continue
            key = fingerprint(samples, rate, self)
            path = folder / f"{key}.wav"
            if not path.exists():
                write_samples(self(samples, rate, seed=int(key, 16)), rate, path)
            transmitted.append(replace(utterance, audio=path, start=0.0, end=len(samples) / rate, channel=None))
        return transmitted


def _convolve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    length = len(a) + len(b) - 1
    size = 1 << (length - 1).bit_length()
    return np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size), size)[:length]


def _level(samples: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(np.square(samples)))), 1e-12)
