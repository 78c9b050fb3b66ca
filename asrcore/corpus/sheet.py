"""The label sheet: a CSV file that survives a trip through a spreadsheet.

A spreadsheet rewrites an id such as 000123 or 19-198 as a number or a date. It leaves a clip's file name alone, so
the `audio` column tells which utterance a row is, and the id is checked against it.
"""

import csv
import io
import logging
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from asrcore.corpus.clips import clip_seconds
from asrcore.corpus.entries import keyed
from asrcore.corpus.labels import NO_SPEECH, UNUSABLE, Answer, Request, typed_answer
from asrcore.corpus.model import some_of
from asrcore.errors import UserError
from asrcore.files import read_lines, read_table, write_text

log = logging.getLogger(__name__)

SHEET_NAME = "to-label.csv"
COLUMNS = ("id", "audio", "start", "end", "guess", "confidence", "text")

_FORMULA = re.compile(r"'*\s*[-=+@－＝＋＠]")
_FAILED_FORMULA = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A|NUM!|NULL!|ERROR!)|Err:\d+")
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_REWRITABLE = re.compile(rf"true|false|(?:[\W\de]|[ap]m|(?:{_MONTHS})[a-z]*+)++", re.IGNORECASE)


def write_sheet(path: Path, directory: Path, requests: Sequence[Request], answers: Mapping[str, Answer]) -> None:
    """A row for each request of the selection in `directory`. Its audio is its clip, relative to the sheet."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(COLUMNS)
    for request in requests:
        clip = Path(os.path.relpath(directory / request.clip, path.parent)).as_posix()
        end = f"{clip_seconds(directory, request):.3f}"
        confidence = "" if request.confidence is None else f"{request.confidence:.3f}"
        cells = (request.id, clip, "0", end, request.guess, confidence, _text_cell(answers.get(request.id)))
        writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    # Without a byte-order mark Excel garbles all but ASCII; with one, a plain script misses the `id` column.
    write_text(path, ("" if table.getvalue().isascii() else "\ufeff") + table.getvalue())


def read_sheet(path: Path, requests: Sequence[Request]) -> list[Answer]:
    """The answers in the rows whose text is filled in."""
    rows = [
        (line, {name: _plain(cell) for name, cell in row.items()}) for line, row in read_table(path, ["id", "text"])
    ]
    _check_header_is_on_top(path, rows[0][0] if rows else None)
    finder = _Finder(requests, path)
    _warn_of_edited_guesses(path, rows, finder)
    texts = [(line, finder.find(row, line).id, _text(row, path, line)) for line, row in rows if row["text"]]
    return [typed_answer(id, text) for id, (_, text) in keyed(texts, path).items()]


def _text_cell(answer: Answer | None) -> str:
    if answer is None or answer.status == "skipped":
        return ""
    return UNUSABLE if answer.status == "unusable" else answer.text or NO_SPEECH


def _plain(cell: str) -> str:
    """Without the apostrophe that kept it from being a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _text(row: Mapping[str, str], path: Path, line: int) -> str:
    if _FAILED_FORMULA.fullmatch(row["text"]):
        cause = f"the spreadsheet took this text for a formula, and left {row['text']}"
        raise UserError(cause, "Type it again, with an apostrophe in front.", path, line)
    return row["text"]


def _check_header_is_on_top(path: Path, first_row: int | None) -> None:
    """Rows that were sorted above the header would pass for a title."""
    for line, content in read_lines(path):
        if line == first_row:
            return
        if re.search(r"\d{5}_[\w-]*\.wav", content):
            raise UserError("this row is above the header", "Move the header row back to the top.", path, line)


class _Finder:
    """Tells which request a row belongs to, or refuses the row."""

    def __init__(self, requests: Sequence[Request], path: Path) -> None:
        self._path = path
        self._by_clip = {_file_name(request.clip): request for request in requests}
        self._by_id = defaultdict(list)
        for request in requests:
            self._by_id[_without_zeros(request.id)].append(request)

    def by_clip(self, row: Mapping[str, str]) -> Request | None:
        return self._by_clip.get(_file_name(row.get("audio", "")))

    def find(self, row: Mapping[str, str], line: int) -> Request:
        id, request = row["id"], self.by_clip(row)
        candidates = self._by_id.get(_without_zeros(id), [])
        if request is None:
            return self._only(id, candidates, line)
        is_rewritten = not candidates and (not id or _REWRITABLE.fullmatch(request.id) or not request.id.isascii())
        if request in candidates or is_rewritten or id.casefold() == request.id.casefold():
            return request
        cause = f"the id is {id}, but the audio is that of {request.id}"
        raise UserError(cause, "Was one column sorted without the others? Make the rows whole again.", self._path, line)

    def _only(self, id: str, candidates: list[Request], line: int) -> Request:
        if id.startswith("0") and len(id) > 1:  # its zeros are there, so it was not rewritten
            candidates = [request for request in candidates if request.id == id]
        if len(candidates) == 1:
            return candidates[0]
        meanings = " or ".join(request.id for request in candidates)
        cause = f"the id {id} could be {meanings}" if candidates else f"the id {id!r} is not in this selection"
        remedy = "Keep the sheet's `audio` column: it names the utterance even where a spreadsheet rewrites the id."
        raise UserError(cause, remedy, self._path, line)


def _warn_of_edited_guesses(path: Path, rows: list[tuple[int, dict[str, str]]], finder: _Finder) -> None:
    edited = [
        str(line)
        for line, row in rows
        if not row["text"] and row.get("guess") and (request := finder.by_clip(row))
        if row["guess"].casefold().split() != request.guess.casefold().split()
    ]
    if edited:
        log.warning("%s: only `text` is read, but `guess` was edited instead on lines %s", path, some_of(edited))


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].casefold()


def _without_zeros(id: str) -> str:
    return id.lstrip("0") or "0" if id.isdecimal() else id
