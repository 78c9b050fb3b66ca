"""What the layouts have in common: lines keyed by id, times, and the paths and names of audio files."""

import logging
import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeVar

from asrcore.corpus.model import some_of
from asrcore.corpus.numbers import with_point
from asrcore.corpus.stored import archive_of
from asrcore.errors import UserError
from asrcore.files import read_lines

log = logging.getLogger(__name__)

Value = TypeVar("Value")
Keyed = dict[str, tuple[int, Value]]  # id -> (line number, what the line says of it)

# Those that cannot be decoded are listed too, so that they are reported and not passed over.
AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".au", ".caf", ".w64"}
    | {".m4a", ".mp4", ".aac", ".wma", ".webm", ".amr"}
)
_MAX_SECONDS = 1e7


def keyed(entries: Iterable[tuple[int, str, Value]], path: Path) -> Keyed[Value]:
    """Index (line number, id, value) by id. An id may come again only with the same value."""
    table: Keyed[Value] = {}
    repeats = [(number, id) for number, id, value in entries if table.setdefault(id, (number, value))[1] != value]
    if repeats:
        cause = f"ids are repeated: {some_of([f'{id} (first on line {table[id][0]})' for _, id in repeats])}"
        raise UserError(cause, "Keep one line for each id.", path, repeats[0][0])
    return table


def read_keyed(path: Path) -> Keyed[str]:
    return parse_keyed(read_lines(path), path)


def parse_keyed(lines: Iterable[tuple[int, str]], path: Path) -> Keyed[str]:
    """Lines of `id value`."""
    fields = ((number, line.split(None, 1)) for number, line in lines)
    return keyed(((number, parts[0], parts[1] if len(parts) > 1 else "") for number, parts in fields), path)


def values(table: Keyed[str]) -> dict[str, str]:
    return {id: value for id, (_, value) in table.items()}


def warn_unmatched(ids: Collection[str], listed: Collection[str], path: Path) -> None:
    """Name the utterances that the file at `path` lacks, and those that it alone has."""
    if missing := [id for id in ids if id not in listed]:
        log.warning("%s: there is no entry for %s", path, some_of(missing))
    if extra := [id for id in listed if id not in ids]:
        log.warning("%s: there is no audio for %s", path, some_of(extra))


def seconds(field: str, mark: str, path: Path, line: int) -> float:
    """A time, in a file with this decimal mark."""
    try:
        value = float(with_point(field, mark, path, line))
    except ValueError:
        value = math.nan
    if not abs(value) < _MAX_SECONDS:
        raise UserError(f"{field!r} is not a time", "Give seconds, such as 12.5.", path, line)
    return value


def span(start: float, end: float | None, path: Path, line: int) -> tuple[float, float | None]:
    """A segment's times, checked. An end of -1 means the recording's end."""
    if end == -1:
        end = None
    if start < 0 or (end is not None and end < start):
        raise UserError(f"a segment cannot run from {start:g} s to {end} s", "Correct its times.", path, line)
    return start, end


def channel_number(field: str, path: Path, line: int) -> int:
    """A channel counted from 0, or NIST's A or B."""
    number = {"a": "0", "b": "1"}.get(field.lower(), field)
    if not re.fullmatch(r"[0-9]{1,4}", number):
        raise UserError(f"{field!r} is not a channel", "Give 0 for the first, 1 for the second.", path, line)
    return int(number)


def id_from_name(name: str) -> str:
    """An id has no spaces, since spaces part the fields of every file that lists ids."""
    return "_".join(unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode()).split())


def ids_from_paths(paths: list[Path]) -> list[str]:
    """The files' names if those are distinct; if not, led by their folders, and then with their suffixes."""
    names = [id_from_name(path.stem) or "_" for path in paths]
    distinct = len(set(paths)) if len(set(names)) < len(names) else len(names)
    if len(set(names)) < distinct:
        depth = len(Path(os.path.commonpath(paths)).parts)
        names = [id_from_name("-".join((*path.parts[depth:-1], path.stem))) for path in paths]
    if len(set(names)) < distinct:
        names = [name + path.suffix for name, path in zip(names, paths, strict=True)]
    return names


def locate(names: list[str], folders: list[Path]) -> list[Path]:
    """The paths that a list of audio files means: relative to whichever folder holds most of a sample of them."""
    if any("\\" in name for name in names):
        names = [name.replace("\\", "/") for name in names]
    sample = list(map(archive_of, names[:: max(len(names) // 20, 1)]))
    base = max(folders, key=lambda folder: sum(os.path.exists(folder / name) for name in sample))  # noqa: PTH110
    return [base / name if name[:2] != "~/" else Path.home() / name[2:] for name in names]
