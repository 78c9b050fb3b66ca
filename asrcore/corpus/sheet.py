"""The label sheet: a CSV file that survives a trip through a spreadsheet.

A spreadsheet rewrites an id such as 000123 or 19-198 as a number or a date. It leaves a clip's file name alone, so
the `audio` column tells which utterance a row is, and the id is checked against it.
"""

import csv
import decimal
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
_SAVE_AS_UTF8 = 'Save the sheet as "CSV UTF-8".'
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_REWRITTEN_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d*[1-9])?")  # as a spreadsheet writes it: no needless zeros
_SPREADSHEET_DIGITS = decimal.Context(prec=15, rounding=decimal.ROUND_DOWN)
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
    table = read_table(path, ["id", "text"])
    _check_header_is_on_top(path, table[0][0] if table else None)
    rows = {line: {name: _plain(cell) for name, cell in row.items()} for line, row in table}
    finder = _Finder(requests, path)
    known = {line: request for line, row in rows.items() if row.get("guess") and (request := finder.by_clip(row))}
    _check_guesses(path, rows, {line: request.guess for line, request in known.items()})
    texts = [(line, finder.find(row, line).id, _text(row, path, line)) for line, row in rows.items() if row["text"]]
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
    if not row["text"].strip("? ") or "\ufffd" in row["text"]:
        remedy = f"{_SAVE_AS_UTF8} If the speech cannot be made out, write {UNUSABLE}."
        raise UserError(f"the text {row['text']!r} seems to have lost its characters", remedy, path, line)
    return row["text"]


def _check_header_is_on_top(path: Path, first_row: int | None) -> None:
    """Rows that were sorted above the header would pass for a title."""
    for line, content in read_lines(path):
        if line == first_row:
            return
        if re.search(r"\d{5}_[\w-]*\.wav", content):
            raise UserError("this row is above the header", "Move the header row back to the top.", path, line)


def _check_guesses(path: Path, rows: Mapping[int, Mapping[str, str]], written: Mapping[int, str]) -> None:
    """We know what we wrote as guesses, so they show whether the encoding survived, and a slip into their column."""
    beyond_ascii = {letter for guess in written.values() for letter in guess if not letter.isascii()}
    if beyond_ascii and not any(beyond_ascii.intersection(rows[line]["guess"]) for line in written):
        remedy = f"{_SAVE_AS_UTF8} If the texts are right nonetheless, delete the `guess` column."
        raise UserError("the guesses have come back garbled, so the texts may be too", remedy, path)
    unanswered = {line: guess.casefold().split() for line, guess in written.items() if not rows[line]["text"]}
    if edited := [str(line) for line, words in unanswered.items() if rows[line]["guess"].casefold().split() != words]:
        log.warning("%s: only `text` is read, but `guess` was edited instead on lines %s", path, some_of(edited))


class _Finder:
    """Tells which request a row belongs to, or refuses the row."""

    def __init__(self, requests: Sequence[Request], path: Path) -> None:
        self._path = path
        self._by_clip = {_file_name(request.clip): request for request in requests}
        self._by_id = {request.id: [request] for request in requests}
        self._by_number: dict[decimal.Decimal | None, list[Request]] = defaultdict(list)
        for request in requests:
            if _NUMBER.fullmatch(request.id):
                self._by_number[_SPREADSHEET_DIGITS.create_decimal(request.id)].append(request)

    def by_clip(self, row: Mapping[str, str]) -> Request | None:
        return self._by_clip.get(_file_name(row.get("audio", "")))

    def find(self, row: Mapping[str, str], line: int) -> Request:
        id, request = row["id"], self.by_clip(row)
        meanings = self._meanings(id)
        if request is None:
            return self._only(id, meanings, line)
        is_rewritten = not id or _REWRITABLE.fullmatch(request.id) or id.casefold() == request.id.casefold()
        if request in meanings or (is_rewritten and not meanings):
            return request
        cause = f"the id is {id}, but the audio is that of {request.id}"
        raise UserError(cause, "Was one column sorted without the others? Make the rows whole again.", self._path, line)

    def _meanings(self, id: str) -> list[Request]:
        """The requests whose id a spreadsheet could have left as this one: 123 may have been 000123."""
        number = decimal.Decimal(id.replace(",", ".")) if _REWRITTEN_NUMBER.fullmatch(id) else None
        return self._by_number[number] if number in self._by_number else self._by_id.get(id, [])

    def _only(self, id: str, meanings: list[Request], line: int) -> Request:
        if len(meanings) == 1:
            return meanings[0]
        ids = " or ".join(request.id for request in meanings)
        cause = f"the id {id} could be {ids}" if meanings else f"the id {id!r} is not in this selection"
        remedy = "Keep the sheet's `audio` column: it names the utterance even where a spreadsheet rewrites the id."
        raise UserError(cause, remedy, self._path, line)


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].casefold()
