import contextlib
import struct

import numpy as np
import pytest

from asrcore.corpus.htk import MFCC, WITH_C0, HtkFeatures, htk_bytes, read_htk
from asrcore.errors import UserError

PLAIN = bytes.fromhex("00000001 000186a0 0008 2006 3f800000 c0000000")
# MFCC_C_K: scales 2 and 4, offsets 0 and 8, one frame, a checksum.
COMPRESSED = struct.pack(">iihh4f2hH", 5, 100000, 4, 0o12006, 2, 4, 0, 8, 3, -10, 0)


def read(tmp_path, data):
    (tmp_path / "a.htk").write_bytes(data)
    return read_htk(tmp_path / "a.htk")


def test_writes_and_reads_the_documented_layout(tmp_path):
    assert htk_bytes(HtkFeatures(np.array([[1, -2]]), 0.01, MFCC | WITH_C0)) == PLAIN
    frames, shift, kind = read(tmp_path, PLAIN)
    assert (frames.tolist(), shift, kind) == ([[1, -2]], 0.01, MFCC | WITH_C0)


def test_reads_a_compressed_file(tmp_path):
    frames, _, kind = read(tmp_path, COMPRESSED)
    assert (frames.tolist(), kind) == ([[1.5, -0.5]], MFCC)


@pytest.mark.parametrize("data", [b"", PLAIN[:-1], PLAIN + b"\0", struct.pack("<iihhf", 1, 100000, 4, 9, 1)])
def test_refuses_what_is_cut_short_too_long_or_little_endian(tmp_path, data):
    with pytest.raises(UserError, match="not a whole HTK"):
        read(tmp_path, data)


@pytest.mark.parametrize("data", [PLAIN, COMPRESSED])
def test_any_damaged_byte_gives_finite_frames_or_a_message(tmp_path, data):
    for place in range(len(data)):
        for byte in (0, 1, 0x7F, 0x80, 0xFF):
            with contextlib.suppress(UserError):
                assert np.isfinite(read(tmp_path, data[:place] + bytes([byte]) + data[place + 1 :]).frames).all()
