"""Find a lexicon's entries among comments, titles and the columns of a spreadsheet."""

import re

from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, read_table

Lines = list[tuple[int, str]]

_COMMENT = re.compile(r"(?<!\S)(#|;;;).*")
_PHRASE_BEFORE_TAB = re.compile(r"\s*(\S+ +[^\s\d][^\t]*)\t+\S")
_COLUMNS = {"words": "word"} | dict.fromkeys(["pronunciation", "phonemes", "transcription"], "phones")
_MOST_TITLE_ROWS = 20


def first_rows(lines: Lines) -> list[list[str]]:
    """The lower-case cells of the lines that may be a table's header."""
    rows = (re.split(r"[\t,;]", line.lower().replace('"', "")) for _, line in lines[:_MOST_TITLE_ROWS])
    return [[cell.strip() for cell in row if cell.strip()] for row in rows]


def entry_lines(path: PathLike) -> Lines:
    """Numbered lines whose fields are parted by white space."""
    stripped = ((at, _COMMENT.sub("", line) if "#" in line or ";;;" in line else line) for at, line in read_lines(path))
    lines = [(number, line) for number, line in stripped if line]
    if any({"word", "phones"} <= {_COLUMNS.get(cell, cell) for cell in row} for row in first_rows(lines)):
        lines = [_table_line(number, row, path) for number, row in read_table(path, ["word", "phones"], _COLUMNS)]
    elif separator := next((mark for mark in ",;" if _mostly(lines, rf"[^\s{mark}]*{mark}")), None):
        rows = ((number, line.replace(separator, "\t").replace('"', "")) for number, line in lines)
        lines = [(number, line) for number, line in rows if line.strip()]
    if _mostly(lines, r"\S+\t"):
        _refuse_phrases(lines, path)
    return lines


def _table_line(number: int, row: dict[str, str], path: PathLike) -> tuple[int, str]:
    if not row["word"]:
        raise UserError("the row has no word", "Fill it in, or delete the row.", path, number)
    return number, "\t".join([row["word"], row.get("probability", ""), row["phones"]])


def _mostly(lines: Lines, start: str) -> bool:
    sample = lines[:: max(len(lines) // 50, 1)]
    return 2 * sum(bool(re.match(start, line)) for _, line in sample) > len(sample)


def _refuse_phrases(lines: Lines, path: PathLike) -> None:
    """The second word of "new york<TAB>N UW Y AO R K" must not be taken for a phone."""
    for number, line in lines:
        if match := _PHRASE_BEFORE_TAB.match(line):
            raise UserError(f'"{match[1][:60]}" is several words', "Give each word its own entry.", path, number)
