"""The samples of an utterance: one channel, at the rate that a model wants."""

import contextlib
import functools
import io
import itertools
import math
import wave
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asrcore.corpus.model import Problem, Utterance
from asrcore.corpus.recording import Recording
from asrcore.corpus.stored import holds_features, read_stored
from asrcore.errors import UserError
from asrcore.files import atomic_path

WIDEBAND_RATE = 16000  # speech has little to tell above 8 kHz
MAX_UTTERANCE_SECONDS = 4 * 3600
MAX_OVERSHOOT_SECONDS = 0.5  # of a segment past its recording's end, as in Kaldi

_SILENT_CHANNEL = 1e-3  # of the loudest channel's energy
_LOUDEST_SAMPLE = 16  # lossy codecs and float files overshoot 1 a little


def read_audio(utterance: Utterance, rate: int) -> np.ndarray:
    """The utterance's samples: (N,) float32 in [-1, 1]."""
    with Recording(utterance.audio) as recording:
        return _samples(recording, utterance, rate)


def read_many(utterances: Iterable[Utterance], rate: int) -> Iterator[tuple[Utterance, np.ndarray | Problem]]:
    """Each utterance, in order, with its samples or its problem. Neighbours in one recording share a decoder."""
    for path, neighbours in itertools.groupby(utterances, lambda utterance: utterance.audio):
        with contextlib.ExitStack() as stack:
            recording = None
            for utterance in neighbours:
                try:
                    recording = recording or stack.enter_context(Recording(path))
                    result: np.ndarray | Problem = _samples(recording, utterance, rate)
                except UserError as error:
                    result = Problem(utterance.id, f"{path}: {error.cause}", error.remedy)
                yield utterance, result


def read_blocks(utterance: Utterance, rate: int) -> Iterator[np.ndarray]:
    """The utterance's samples, some seconds at a time, in memory that does not grow with its length."""
    with Recording(utterance.audio) as recording:
        yield from _resampled_blocks(recording, utterance, rate)


def write_wav(utterance: Utterance, rate: int, path: Path) -> None:
    """Write the utterance as 16-bit mono WAV."""
    with atomic_path(path) as temporary, wave.open(str(temporary), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for block in read_blocks(utterance, rate):
            file.writeframes((block * 32768).round().clip(-32768, 32767).astype(np.int16).tobytes())


def write_samples(samples: np.ndarray, rate: int, path: Path) -> None:
    """Write (N,) samples in [-1, 1] as 16-bit WAV."""
    wav = io.BytesIO()  # through Python's own files, a full disk is an OSError with its reason
    soundfile.write(wav, samples, rate, format="WAV", subtype="PCM_16")
    with atomic_path(path) as temporary:
        temporary.write_bytes(wav.getbuffer())


def duration(utterance: Utterance) -> float:
    """Seconds, from the segment's times or else the recording's header."""
    if utterance.end is not None:
        return utterance.end - utterance.start
    if holds_features(utterance.audio):
        stored = read_stored(utterance.audio)
        return len(stored.frames) * stored.frame_shift
    return max(_seconds(utterance.audio, _version(utterance.audio)) - utterance.start, 0.0)


@functools.lru_cache(1 << 15)
def _seconds(path: Path, version: object) -> float:
    """Each step of a verb asks, and opening a file takes twenty times as long as finding that it has not changed."""
    with Recording(path) as recording:
        return recording.length() / recording.rate


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):  # Opening it will say why.
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def native_rate(corpus: Sequence[Utterance]) -> int:
    """The rate to train at: the highest, up to 16 kHz, that nine in ten of a sample of the recordings reach."""
    rates = []
    for utterance in corpus[:: max(len(corpus) // 100, 1)]:
        with contextlib.suppress(UserError), Recording(utterance.audio) as recording:
            rates.append(recording.rate)
    return min(sorted(rates)[len(rates) // 10], WIDEBAND_RATE) if rates else WIDEBAND_RATE


def _samples(recording: Recording, utterance: Utterance, rate: int) -> np.ndarray:
    last = min((recording.declared_length or 0) / recording.rate, utterance.end or math.inf)
    _check_length(last - utterance.start, recording.path)
    blocks, count = [], 0
    for block in _resampled_blocks(recording, utterance, rate):
        blocks.append(block)
        count += len(block)
        _check_length(count / rate, recording.path)
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _check_length(seconds: float, path: Path) -> None:
    if seconds > MAX_UTTERANCE_SECONDS:
        cause = f"the utterance is longer than {MAX_UTTERANCE_SECONDS / 3600:g} hours"
        raise UserError(cause, "Cut it at its pauses with `asrcore segment`.", path)


def _resampled_blocks(recording: Recording, utterance: Utterance, rate: int) -> Iterator[np.ndarray]:
    if recording.rate < rate:
        raise UserError(
            f"the audio is sampled at {recording.rate} Hz, but the model needs {rate} Hz",
            f"Upsampling cannot restore the missing band. Use a model trained on {recording.rate} Hz audio.",
            recording.path,
        )
    blocks = (_mono(block, utterance.channel, recording.path) for block in _segment(recording, utterance))
    if recording.rate == rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(recording.rate, rate, 1)
    for block in blocks:
        yield resampler.resample_chunk(block).clip(-1, 1)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True).clip(-1, 1)


def _segment(recording: Recording, utterance: Utterance) -> Iterator[np.ndarray]:
    """Blocks of (N, channels) between the utterance's times. The samples decide the length, not the header."""
    first = round(utterance.start * recording.rate)
    wanted = math.inf if utterance.end is None else round(utterance.end * recording.rate) - first
    count = 0
    for block in recording.blocks(first, wanted):
        count += len(block)
        yield block
    if wanted <= 0 or count == first == 0:
        raise UserError("the audio is empty", "Record it again, or leave it out.", recording.path)
    if count == 0 or MAX_OVERSHOOT_SECONDS * recording.rate < wanted - count < math.inf:
        cause = f"the recording ends before the segment's time of {utterance.end or utterance.start:g} s"
        raise UserError(cause, "Check that times are in seconds and that the file is whole.", recording.path)


def _mono(block: np.ndarray, channel: int | None, path: Path) -> np.ndarray:
    """(N, channels) to (N,) in [-1, 1]."""
    channels = block.shape[1]
    if channel is not None:
        if not 0 <= channel < channels:
            raise UserError(f"there is no channel {channel} among its {channels}", "Channels count from 0.", path)
        block = block[:, channel : channel + 1]
    peak = max(block.max(), -block.min())
    if not peak <= _LOUDEST_SAMPLE:
        cause = f"the samples reach {peak:g}, not 1" if np.isfinite(peak) else "some samples are NaN or infinite"
        raise UserError(cause, "Export the audio again, as 16-bit WAV or as floats between -1 and 1.", path)
    samples = np.ascontiguousarray(block[:, 0]) if block.shape[1] == 1 else _mix(block)
    return samples.clip(-1, 1) if peak > 1 else samples


def _mix(block: np.ndarray) -> np.ndarray:
    """Average the channels that are not silent, turning over any that would cancel the first of them."""
    products = np.cov(block, rowvar=False, bias=True)
    energies = products.diagonal()
    live = energies >= _SILENT_CHANNEL * energies.max()
    signs = np.where(products[live.argmax()] < 0, -1, 1)
    return block @ (live * signs / live.sum()).astype(np.float32)
