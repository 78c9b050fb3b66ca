"""Features that another tool computed, which stand in for an utterance's audio: `feats.ark:OFFSET`, or an HTK file."""

import re
import struct
from pathlib import Path

import numpy as np

from asrcore.corpus import htk
from asrcore.errors import UserError

_IN_ARCHIVE = re.compile(r"(.+\.ark):(\d{1,18})")
_HTK_SUFFIXES = (".htk", ".mfc", ".mfcc", ".plp", ".fbank", ".fea")
_LARGEST_VALUE = 1e6


def archive_of(name: str) -> str:
    """The file in "feats.ark:12". Any other name is a file's already."""
    return place[1] if (place := _IN_ARCHIVE.fullmatch(name)) else name


def holds_features(path: Path) -> bool:
    return bool(_IN_ARCHIVE.fullmatch(path.name)) or (path.suffix.lower() in _HTK_SUFFIXES and not _is_waveform(path))


def _is_waveform(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(12)[8:] == b"\0\2\0\0"  # two bytes a sample, and the parameter kind WAVEFORM
    except (OSError, ValueError):
        return False


def read_stored(path: Path) -> htk.HtkFeatures:
    """The frames with c0 or energy first, as Kaldi has it. An archive does not give its frame shift: it is 10 ms."""
    if not holds_features(path):
        raise UserError("the model was trained on stored features, and cannot hear audio", "Give a feats.scp.", path)
    try:
        place = _IN_ARCHIVE.fullmatch(path.name)
        stored = htk.HtkFeatures(_matrix(path.with_name(place[1]), int(place[2]))) if place else htk.read_htk(path)
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}", "Correct the path.", path) from None
    if not (abs(stored.frames) < _LARGEST_VALUE).all():
        raise UserError("some features are NaN or huge", "Compute them again.", path)
    if stored.kind & htk.WITH_DIFFERENCES:
        raise UserError("these features have differences already", "Write them without the _D and _A qualifiers.", path)
    shift = bool(stored.kind & htk.WITH_C0) + bool(stored.kind & htk.WITH_ENERGY)
    return stored._replace(frames=np.roll(stored.frames, shift, axis=1))


def _matrix(archive: Path, offset: int) -> np.ndarray:
    """Not `kaldiio.load_mat`, which would run commands and unpickle objects."""
    from kaldiio.matio import read_matrix_or_vector

    with archive.open("rb") as file, np.errstate(all="ignore"):
        file.seek(offset)
        try:
            frames = read_matrix_or_vector(file)
            return np.array(frames, np.float32).reshape(len(frames), frames.shape[1])
        except (AssertionError, ValueError, IndexError, OverflowError, MemoryError, struct.error):
            cause = f"there is no binary Kaldi matrix at byte {offset}"
            raise UserError(cause, "Write the archive and its index again, with copy-feats.", archive) from None
