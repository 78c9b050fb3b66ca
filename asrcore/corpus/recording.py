"""One audio file, read through libsndfile without trusting its lengths or its seeking too far."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from asrcore.errors import UserError

_BLOCK_SAMPLES = 1 << 20


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile from seeking after every read, which restarts the MP3 and Opus decoders."""
        return False


class Recording(contextlib.AbstractContextManager["Recording"]):
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = _Stream(os.fsencode(path))
        except (soundfile.SoundFileError, TypeError, ValueError) as error:
            raise UserError("cannot be read as audio", "Convert it to WAV.", path) from error
        self.rate: int = self._file.samplerate
        self._position = 0

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def length(self) -> int:
        return self._file.frames

    def blocks(self, first: int, count: float) -> Iterator[np.ndarray]:
        try:
            if first >= self._file.frames:
                return
            if first != self._position:
                self._position = self._file.seek(first)
            count = min(count, self._file.frames - first)
            while count > 0 and len(block := self._file.read(int(min(count, _BLOCK_SAMPLES)), "float32", True)):
                self._position += len(block)
                count -= len(block)
                yield block
        except soundfile.SoundFileError as error:
            raise UserError("the audio is damaged", "Copy it again.", self.path) from error
