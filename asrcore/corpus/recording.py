"""One audio file, read through libsndfile without trusting its lengths or its seeking too far."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from asrcore.corpus.headers import CONVERT, Findings, RepairedFile, inspect_header
from asrcore.corpus.stored import holds_features
from asrcore.errors import UserError

_RATES = range(4000, 768_001)
_BLOCK_SAMPLES = 1 << 20
_UNKNOWN_LENGTH = 1 << 62
_DECODE_THROUGH_SECONDS = 30  # shorter gaps in lossy audio are decoded, which unlike seeking is exact
_WARM_UP_SECONDS = 1
_COPY_AGAIN = "Copy or export the file again."


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile from seeking after every read, which puts clicks into MP3."""
        return False


class Recording(contextlib.AbstractContextManager["Recording"]):
    """An open audio file. Reading it from start to end is cheapest, but any order works."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._resources = contextlib.ExitStack()
        self._findings = _inspect(path)
        self._open()
        self.rate: int = self._file.samplerate
        if self.rate not in _RATES or self._file.format == "RAW":  # libsndfile takes any .au or .vox for raw samples
            self._resources.close()
            raise UserError("the header does not give a usable sample rate", _COPY_AGAIN, path)

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _open(self) -> None:
        self._resources.close()
        repair = self._findings.repair
        name = str(self.path) if os.name == "nt" else os.fsencode(self.path)
        try:
            source = self._resources.enter_context(RepairedFile(self.path, repair)) if repair else name
            self._source, self._file = source, self._resources.enter_context(_Stream(source))
        except OSError as error:
            raise _unreadable(self.path, error) from None
        except (soundfile.SoundFileError, TypeError):  # soundfile wants to be told the rate of a .raw file
            self._resources.close()
            if self.path.stat().st_size == 0:
                raise UserError("the file is empty", _COPY_AGAIN, self.path) from None
            raise UserError("this is not audio, or its header is damaged", CONVERT, self.path) from None
        self._position: float = 0
        self._logged = len(self._file.extra_info)  # A capture of a live stream starts with a harmless hole.

    @property
    def is_plain_wav(self) -> bool:
        """Whether it is 16-bit mono WAV with a sound header, which every tool reads."""
        form = (self._file.format, self._file.subtype, self._file.channels)
        return form == ("WAV", "PCM_16", 1) and not any(self._findings)

    @property
    def declared_length(self) -> int | None:
        """Samples in each channel according to the header, if it knows."""
        guessed = self._findings.repair is not None and self._findings.repair.padding > 0
        return None if guessed or self._file.frames >= _UNKNOWN_LENGTH else self._file.frames

    def length(self) -> int:
        return self.declared_length or sum(len(block) for block in self.blocks(0, math.inf))

    def blocks(self, first: int, count: float) -> Iterator[np.ndarray]:
        """Up to `count` samples from sample `first` on, as float32 blocks of (N, channels)."""
        try:
            if first < self._file.frames:
                self._move_to(first)
                yield from self._read(count)
        except soundfile.SoundFileError:
            self._position = math.inf  # so that the next segment starts afresh
            raise UserError("the audio is truncated or damaged", _COPY_AGAIN, self.path) from None
        if self._findings.truncated and self._position < first + count:
            end = self._position if first < self._file.frames else self._file.frames
            cause = f"the file is truncated after {end / self.rate:.2f} s"
            raise UserError(cause, _COPY_AGAIN, self.path)

    def _read(self, count: float) -> Iterator[np.ndarray]:
        end = min(self._position + count, self._file.frames)
        while self._position < end:
            size = int(min(end - self._position, _BLOCK_SAMPLES // self._file.channels))
            if self._file.subtype == "PCM_16":  # libsndfile would convert it in thousands of small reads
                block = self._file.read(size, "int16", always_2d=True) * np.float32(1 / 32768)
            else:
                block = self._file.read(size, "float32", always_2d=True)
            self._check_nothing_is_skipped(at_end=not len(block))
            if not len(block):
                return
            self._position += len(block)
            yield block

    def _check_nothing_is_skipped(self, at_end: bool) -> None:
        """libsndfile only logs a damaged Ogg page, and gives what follows it too early."""
        if self._file.format == "OGG" and "reports a hole" in self._file.extra_info[self._logged :]:
            raise soundfile.SoundFileError
        if at_end and isinstance(self._source, RepairedFile) and self._source.is_partly_read:
            cause = f"the sample rate or the channels change after {self._position / self.rate:.2f} s"
            raise UserError(cause, CONVERT, self.path)

    def _move_to(self, first: int) -> None:
        """Seek where that is exact. Elsewhere, land early and decode the rest of the way.

        Opus needs time to settle after a seek. Vorbis lands in the wrong place if its decoder has been used, or if
        the target is in the last page. Some telephone codecs cannot seek at all.
        """
        if first == self._position:
            return
        if self._file.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")) and self._position < math.inf:
            self._position = self._file.seek(first)
            return
        near = _DECODE_THROUGH_SECONDS * self.rate
        if not 0 <= first - self._position <= near:
            self._open()
            if first > near and soundfile.SoundFile.seekable(self._file):
                self._position = self._file.seek(min(first - _WARM_UP_SECONDS * self.rate, self._file.frames - near))
        for _ in self._read(first - self._position):
            pass


def _inspect(path: Path) -> Findings:
    if holds_features(path):
        raise UserError("holds features, and this needs audio", "Give the recordings instead.", path)
    try:
        if not path.is_file():
            raise UserError("there is no such file", "Correct the path.", path)
        return inspect_header(path)
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: OSError) -> UserError:
    return UserError(f"cannot be read: {error.strerror}", "Check its permissions.", path)
