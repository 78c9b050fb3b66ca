"""The entries of a listing, keyed by id, with their line numbers for messages."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeVar

from asrcore.corpus.model import some_of
from asrcore.errors import UserError
from asrcore.files import read_lines

log = logging.getLogger(__name__)

Value = TypeVar("Value")
Keyed = dict[str, tuple[int, Value]]  # id -> (line number, what the line says of it)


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
