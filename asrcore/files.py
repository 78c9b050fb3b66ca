"""Text in, however it was saved, and atomic writes out."""

import bz2
import contextlib
import csv
import gzip
import io
import itertools
import lzma
import math
import os
import re
import shutil
import unicodedata
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from asrcore.errors import UserError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 1 << 30  # once unpacked
MAX_LINE_CHARACTERS = 1_000_000  # an hour of speech is about 60,000

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]
_CHINESE = re.compile(rb"[\xb0-\xd7](?<![A-Za-z].)[\xa1-\xfe](?![A-Za-z])")  # common in GBK, not in a Latin word
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open, b"BZh": bz2.open}
_SAVE_AS_TEXT = "Save it as plain text (or CSV) in UTF-8."
_MAX_TITLE_ROWS = 20


class MissingColumns(UserError):
    """A file is not the kind of table that was asked for."""


def plain_suffix(path: Path) -> str:
    """The suffix in lower case, looking past that of compression: ".csv" for "List.CSV.gz"."""
    return (Path(path.stem) if path.suffix.lower() in (".gz", ".xz", ".bz2") else path).suffix.lower()


def read_text(path: PathLike) -> str:
    """The text of a file that may be compressed, with "\\n" line ends and composed accents."""
    data = _read_bytes(path)
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The library's ranking expects prose, and would take a UTF-8 lexicon in IPA for Chinese.
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None or "\0" in str(best) or best.encoding == ("cp1252" if _CHINESE.search(data) else "gb18030"):
        raise UserError("this is not text, or its encoding cannot be told for sure", _SAVE_AS_TEXT, path)
    return unicodedata.normalize("NFC", str(best).replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", ""))


def _read_bytes(path: PathLike) -> bytearray:
    data = bytearray()
    try:
        with Path(path).open("rb") as file:
            unpack = next((opener for magic, opener in _UNPACKERS.items() if file.peek(6).startswith(magic)), None)
            stream = unpack(file) if unpack else file
            while len(data) <= MAX_TEXT_BYTES and (block := stream.read(1 << 20)):
                data += block
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"cannot be read: {reason}", "Check the path, and that the file is whole.", path) from None
    if len(data) > MAX_TEXT_BYTES:
        raise UserError(f"holds more than {MAX_TEXT_BYTES:,} bytes of text", "Split or prune it.", path)
    return data


def read_lines(path: PathLike, spaces: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped of `spaces` or of any kind of space, with its number."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"the line has more than {MAX_LINE_CHARACTERS:,} characters", "Split it.", path, number)
        if stripped := line.strip(spaces):
            yield number, stripped


def column_key(heading: str) -> str:
    """The form in which headings are compared: "Audio File" is "audio_file"."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def read_table(
    path: PathLike, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[tuple[int, dict[str, str]]]:
    """The rows of a table as (line number, {column: stripped cell}), without title rows and empty rows.

    The header is the first row that has the `required` columns, and it settles the separator: tab, comma, semicolon
    or bar. Columns are named by `column_key`, then renamed by `aliases`. Cells that a short row lacks are empty.
    """
    lines = io.StringIO(read_text(path)).readlines()
    for (number, line), separator in itertools.product(enumerate(lines[:_MAX_TITLE_ROWS], 1), "\t,;|"):
        columns = column_names(line.split(separator), aliases or {})
        if set(required) <= set(columns):
            if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
                raise UserError(f"two columns are named {repeated[0]!r}", "Delete or rename one.", path, number)
            body = [row if row != line else "\n" for row in lines[number:]]  # joined files repeat their header
            rows = _split_rows(body, number + 1, separator, path)
            return [(at, _named(columns, cells, path, at)) for at, cells in rows if any(map(str.strip, cells))]
    raise MissingColumns(f"no row names the columns {', '.join(required)}", "Put a header row above the data.", path)


def column_names(headings: list[str], aliases: Mapping[str, str]) -> list[str]:
    """A column's proper name wins over an alias, and an earlier alias over a later one."""
    names = [column_key(heading.strip().strip('"')) for heading in headings]
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _split_rows(lines: list[str], first: int, separator: str, path: PathLike) -> list[tuple[int, list[str]]]:
    """Spreadsheets quote tab-separated cells as in CSV, but in Common Voice's a quotation mark is plain text."""
    if separator != "\t":
        return list(_csv_rows(lines, first, separator, path))
    with contextlib.suppress(UserError):
        rows = list(_csv_rows(lines, first, separator, path))
        if not any("\t" in cell for _, cells in rows for cell in cells):
            return rows
    return [(number, line.split("\t")) for number, line in enumerate(lines, first)]


def _csv_rows(lines: list[str], first: int, separator: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        remedy = 'Put a cell that holds a quotation mark in quotes, and double the mark: "say ""yes""".'
        raise UserError(f"the row cannot be read: {error}", remedy, path, number) from None


def _named(columns: list[str], cells: list[str], path: PathLike, line: int) -> dict[str, str]:
    if any(map(str.strip, cells[len(columns) :])):
        cause = f"the row has {len(cells)} cells but the header has {len(columns)}"
        raise UserError(cause, "Put text that holds the separator in double quotes.", path, line)
    return {name: cell.strip() for name, cell in zip(columns, cells + [""] * len(columns), strict=False) if name}


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path to write to, renamed onto `path` if the block succeeds and removed if not."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{uuid.uuid4().hex[:12]}.partial{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise UserError("is a folder or a device, not a file", "Give the name of a file to write.", path)
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        _flush(temporary)
        with contextlib.suppress(OSError):  # There may be no old file, or no modes on this file system.
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(_encoded(text))


def stage_texts(folder: Path, texts: Iterable[tuple[str, str]]) -> None:
    """Make a folder of files from (name, text), for a caller who then renames them into place.

    The disk is waited for once all are written, which is several times as quick as a `write_text` for each.
    """
    try:
        folder.mkdir()
        for name, text in texts:
            with (folder / name).open("xb") as file:
                file.write(_encoded(text))
                file.flush()
                if hasattr(os, "posix_fadvise"):  # the disk starts now, and not one file at a time later
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for path in folder.iterdir():
            _flush(path)
    except OSError as error:
        raise _unwritable(folder, error) from error


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _flush(path: Path) -> None:
    """Before a rename, or a power cut could leave the new name on an empty file."""
    with path.open("rb+", buffering=0) as file:
        os.fsync(file.fileno())


def _unwritable(path: PathLike, error: OSError) -> UserError:
    remedy = "Check the folder's permissions and free space."
    return UserError(f"cannot be written: {error.strerror or error}", remedy, path)
