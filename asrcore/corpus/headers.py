"""Find the audio headers whose lengths are wrong.

libsndfile stops where a header says, which silently drops the end of a recording, and it reads a file that was cut
short as if it were whole.
"""

import io
import math
import re
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from asrcore.errors import UserError

CONVERT = "Convert it to WAV, for example with `ffmpeg -i IN OUT.wav`."

_PLACEHOLDER_SIZE = 0x7F000000  # a program that writes to a pipe declares about 2 or 4 GB
_MISSING_SECONDS = 0.1  # some writers count the header as samples
_MAX_CHUNKS = 100
_MAX_OGG_PAGE = 65307
_OGG_STREAM_START = b"OggS\0\2"  # a page with the flag that marks the first of its stream
_SCAN_BYTES = 1 << 18
_LONGEST_MP3_TAIL = 2048  # bytes that may be left over: a frame and a tag
# Where AIFF, AU, RF64 and Wave64 headers give the length of the file, near enough.
_LENGTH_FIELDS = {b"FORM": ">4xI", b".snd": ">8xI", b"RF64": "<20xQ", b"riff": "<16xQ"}
_UNREADABLE = {
    rb".{4}ftyp": "M4A (MP4)",
    rb"\x1a\x45\xdf\xa3": "WebM",
    rb"\x30\x26\xb2\x75": "WMA",
    rb"#!AMR": "AMR",
    rb"\xff[\xf0\xf1\xf8\xf9]": "AAC",
}


class Repair(NamedTuple):
    """Read the file with `patch` at `offset`, as if it were `padding` bytes longer."""

    offset: int = 0
    patch: bytes = b""
    padding: int = 0


class Findings(NamedTuple):
    truncated: bool = False
    repair: Repair | None = None


class RepairedFile(io.FileIO):
    """A repaired view of a file, which itself is never changed."""

    def __init__(self, path: Path, repair: Repair) -> None:
        super().__init__(path)
        self._repair = repair
        self._end = path.stat().st_size + repair.padding

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset, whence = self._end + offset, io.SEEK_SET
        return super().seek(max(offset, 0) if whence == io.SEEK_SET else offset, whence)

    @property
    def is_partly_read(self) -> bool:
        """Whether an MP3 decoder that has stopped did so before the file's end, as it does where the format changes."""
        return self._repair.padding > 0 and self.tell() < self._end - self._repair.padding - _LONGEST_MP3_TAIL

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        start = self.tell()
        data = bytearray(self.read(len(buffer)))
        if self._repair.padding and start == self._end - 128:  # where an MP3 decoder looks for a closing tag
            data = bytearray(min(len(buffer), 128))
        for index, byte in enumerate(self._repair.patch, self._repair.offset - start):
            if 0 <= index < len(data):
                data[index] = byte
        buffer[: len(data)] = data
        return len(data)


def inspect_header(path: Path) -> Findings:
    """What is wrong with the file's length. Formats that cannot be decoded are refused by name."""
    with path.open("rb") as file:
        head = file.read(1024)
        size = file.seek(0, io.SEEK_END)
        if head[:4] == b"RIFF":
            return _inspect_wav(file, size)
        if head[:4] == b"OggS":
            return _inspect_ogg(file, size, path)
        if re.match(rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", head):
            return _inspect_mp3(file, size, head)
    if head.startswith(b"NIST_1A"):
        return _inspect_sphere(size, head, path)
    if field := _LENGTH_FIELDS.get(head[:4]):
        (declared,) = struct.unpack_from(field, head.ljust(28, b"\0"))
        return Findings(truncated=size < 0.98 * declared - 256 and declared < _PLACEHOLDER_SIZE)
    for signature, name in _UNREADABLE.items():
        if re.match(signature, head, re.DOTALL):
            raise UserError(f"this is {name} audio, which cannot be decoded here", CONVERT, path)
    return Findings()


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _inspect_wav(file: BinaryIO, size: int) -> Findings:
    """A WAV file is a row of chunks, each a name of 4 bytes, a length of 4, and its content."""
    offset, bytes_per_second = 12, 0
    for _ in range(_MAX_CHUNKS):
        chunk = _read_at(file, offset, 20)
        length = int.from_bytes(chunk[4:8], "little")
        following = offset + 8 + length
        if chunk[:4] == b"fmt ":
            bytes_per_second = int.from_bytes(chunk[16:20], "little")
        elif chunk[:4] == b"data":
            if following + 8 < size and not _starts_metadata(_read_at(file, following, 9), size - following):
                return Findings(repair=Repair(offset + 4, b"\xff\xff\xff\xff"))
            return Findings(length < _PLACEHOLDER_SIZE and following - size > _MISSING_SECONDS * bytes_per_second)
        offset = following + length % 2
    return Findings()


def _starts_metadata(data: bytes, remaining: int) -> bool:
    """Whether what follows the declared samples is a chunk or a tag, and so not more samples."""
    chunk = re.match(rb"\0?(?:(ID3|TAG|LIST)|[\w ]{4}(.{4}))", data, re.DOTALL)
    return chunk is not None and (chunk[1] is not None or int.from_bytes(chunk[2], "little") <= remaining)


def _inspect_ogg(file: BinaryIO, size: int, path: Path) -> Findings:
    """From byte 26, an Ogg page has the count and sizes of its parts."""
    blocks = (_read_at(file, start, _SCAN_BYTES + len(_OGG_STREAM_START)) for start in range(1, size, _SCAN_BYTES))
    if any(_OGG_STREAM_START in block for block in blocks):  # Joined streams may share a serial number.
        raise UserError("this Ogg file joins several streams, and only the first would be read", CONVERT, path)
    tail = _read_at(file, max(size - _MAX_OGG_PAGE, 0), _MAX_OGG_PAGE)
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    return Findings(truncated=len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]))


def _inspect_sphere(size: int, head: bytes, path: Path) -> Findings:
    """The header is text, such as `sample_count -i 16000`."""
    if b"shorten" in head:
        raise UserError("this is shorten-compressed SPHERE", "Convert it with `sph2pipe -f wav IN OUT.wav`.", path)
    counts = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -i (\d{1,15})", head)
    return Findings(truncated=size < math.prod(map(int, counts)) < _PLACEHOLDER_SIZE)


def _inspect_mp3(file: BinaryIO, size: int, head: bytes) -> Findings:
    """Unless a Xing tag covers the whole file, its length is a guess from the first frame: make that guess too long."""
    start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) if head[:3] == b"ID3" else 0
    frame = _read_at(file, start, 64)
    if frame[:1] not in (b"\xff", b"\0"):  # an ID3 tag before some other format
        return Findings()
    padding = 50 * size  # the highest bit rate is at most 20 times the lowest
    tag = re.search(rb"(?:Xing|Info)(.{4}).{4}(.{4})", frame, re.DOTALL)
    if tag is None:
        return Findings(repair=Repair(padding=padding))
    gives_size, declared = tag[1][-1] & 3 == 3, int.from_bytes(tag[2], "big")
    if declared < 0.98 * (size - start) - 256:  # files were joined
        return Findings(repair=Repair(start + tag.start(), bytes(4), padding))
    if gives_size and size < 0.98 * declared - 256:  # The true size keeps the decoder from printing its own warning.
        return Findings(True, Repair(start + tag.start(2), max(size - start, 0).to_bytes(4, "big")))
    return Findings()
