"""HTK parameter files: a 12-byte header, then one row of big-endian numbers for each frame."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrcore.errors import UserError
from asrcore.files import PathLike

# A parameter kind is one basic kind plus any qualifiers.
MFCC, FBANK, USER, PLP = 6, 7, 9, 11
WITH_ENERGY, WITH_DIFFERENCES, WITH_C0 = 0o100, 0o400, 0o20000
_COMPRESSED, _CHECKSUM = 0o2000, 0o10000
_BASIC_KIND = 0o77
_INTEGER_KINDS = (0, 5, 10)  # waveforms, integer reflection coefficients and vector-quantised data

_HEADER = struct.Struct(">iiHH")  # frames, frame shift, bytes a frame, parameter kind
_TICKS_A_SECOND = 10_000_000


class HtkFeatures(NamedTuple):
    frames: np.ndarray  # (T, D) float32 in HTK's order, where c0 or energy follows the other cepstra
    frame_shift: float = 0.01
    kind: int = USER


def htk_bytes(features: HtkFeatures) -> bytes:
    count, width = features.frames.shape
    header = _HEADER.pack(count, round(features.frame_shift * _TICKS_A_SECOND), 4 * width, features.kind)
    return header + features.frames.astype(">f4").tobytes()


def read_htk(path: PathLike) -> HtkFeatures:
    """Read a plain or compressed file. A checksum is skipped, not verified."""
    with Path(path).open("rb") as file:
        count, ticks, row_bytes, kind = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        size = _HEADER.size + count * row_bytes + (2 if kind & _CHECKSUM else 0)
        least_rows, number_bytes = (4, 2) if kind & _COMPRESSED else (0, 4)
        whole_rows = count >= least_rows and row_bytes > 0 and row_bytes % number_bytes == 0
        if not whole_rows or ticks <= 0 or size != Path(path).stat().st_size or kind & _BASIC_KIND in _INTEGER_KINDS:
            raise UserError("this is not a whole HTK feature file", "Write it again, in big-endian order.", path)
        data = file.read(count * row_bytes)
    width = row_bytes // number_bytes
    with np.errstate(all="ignore"):
        frames = _unpacked(data, width) if kind & _COMPRESSED else np.frombuffer(data, ">f4").reshape(-1, width)
    if not np.isfinite(frames).all():
        raise UserError("some features are NaN or infinite", "Compute them again.", path)
    return HtkFeatures(frames.astype(np.float32), ticks / _TICKS_A_SECOND, kind & ~(_COMPRESSED | _CHECKSUM))


def _unpacked(data: bytes, width: int) -> np.ndarray:
    """16-bit rows that hold scale * x - offset, after a float32 row of scales and one of offsets."""
    scale, offset = np.frombuffer(data, ">f4", 2 * width).reshape(2, width)
    return (np.frombuffer(data, ">i2", offset=8 * width).reshape(-1, width) + offset) / scale
