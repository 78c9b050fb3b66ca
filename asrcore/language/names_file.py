"""The file forms of a name list: one name and an optional weight a line, or a table with a header."""

import logging
import math
import re
from pathlib import Path

from asrcore.corpus.numbers import decimal_mark, with_point
from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, read_table
from asrcore.language.lexicon_layout import Lines, first_rows
from asrcore.text import word_key

log = logging.getLogger(__name__)

Row = tuple[int, str, str]  # line number, name, weight as written or ""

MAX_NAME_CHARACTERS = 1000

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHTED = re.compile(rf'(.*?)[\t,;，；]\s*"?({_NUMBER})"?')
_TABBED_WEIGHT = re.compile(r"(.*)\t(.*)")
_SPACED_WEIGHT = re.compile(rf"(.*)\s({_NUMBER})")
_SEPARATORS = ",;\t "
_REMARKS = ("#", "```")  # a comment, and the fence that a pasted list brings along
_TOTAL = re.compile(r"((grand )?totals?|sum|合计|总计):?", re.IGNORECASE)
_COLUMNS = dict.fromkeys(["names", "名称"], "name")
_COLUMNS |= dict.fromkeys(["weights", "prior", "probability", "count", "frequency", "权重"], "weight")


def weighted_names(path: PathLike) -> tuple[list[str], list[float]]:
    """Distinct names and their weights. A repeated name's stated weights add up; with none stated it weighs 1."""
    rows = _rows(path)
    mark = decimal_mark(weight for _, _, weight in rows)
    if _ends_in_total(rows, mark, path):
        log.warning("%s:%d: this row adds up the others, so it is not taken for a name", path, rows.pop()[0])
    names: dict[str, str] = {}
    weights: dict[str, float] = {}
    for number, name, weight in rows:
        if not name:
            raise UserError("the row has no name", "Fill it in, or delete the row.", path, number)
        names.setdefault(key := word_key(" ".join(name.split())), name)
        if weight:
            weights[key] = weights.get(key, 0.0) + _weight(weight, mark, path, number)
    if not names:
        raise UserError("the list has no names", "Write one name a line.", path)
    return list(names.values()), [weights.get(key, 1.0) for key in names]


def _rows(path: PathLike) -> list[Row]:
    stripped = ((number, line.strip(_SEPARATORS)) for number, line in read_lines(path) if not line.startswith(_REMARKS))
    lines = [(number, line) for number, line in stripped if line.strip(_SEPARATORS + '"')]
    for number, line in lines:
        if len(line) > MAX_NAME_CHARACTERS:
            raise UserError(f"the name has over {MAX_NAME_CHARACTERS} characters", "Write one a line.", path, number)
    if _has_header(lines, path):
        return _table_rows(path)
    patterns, rows = _weight_patterns(lines, path), []
    for number, line in lines:
        name, weight = next((match.groups() for form in patterns if (match := form.fullmatch(line))), (line, ""))
        rows.append((number, _unquoted(name), weight))
    _refuse_title(rows, path)
    return rows


def _table_rows(path: PathLike) -> list[Row]:
    table = read_table(path, ["name"], _COLUMNS)
    columns = table[0][1].keys() - {"name", "id"} if table and "weight" not in table[0][1] else ()
    for column in sorted(columns):
        if all(re.fullmatch(_NUMBER, row[column]) for _, row in table):
            log.warning(
                "%s: the numbers under `%s` are not used. If they are weights, head them `weight`.", path, column
            )
    return [(number, row["name"], row.get("weight", "")) for number, row in table]


def _refuse_title(rows: list[Row], path: PathLike) -> None:
    """A title, or a header of unknown words, reads as names without a weight above a list in which all have one."""
    above = next((count for count, (_, _, weight) in enumerate(rows) if weight), 0)
    if 0 < above < len(rows) / 2 and all(weight for _, _, weight in rows[above:]):
        remedy = "Delete it, or start its line with #. If it is a name, give it a weight."
        raise UserError(f'"{rows[0][1][:60]}" has no weight, and looks like a title', remedy, path, rows[0][0])


def _ends_in_total(rows: list[Row], mark: str, path: PathLike) -> bool:
    """Total is also a name, so the row counts as a spreadsheet's sum only if its weight is that sum, about."""
    if len(rows) < 3 or not (_TOTAL.fullmatch(rows[-1][1]) and rows[-1][2]):
        return False
    *others, last = (_weight(weight, mark, path, number) if weight else 1.0 for number, _, weight in rows)
    return math.isclose(sum(others), last, rel_tol=0.02)


def _has_header(lines: Lines, path: PathLike) -> bool:
    """Outside a spreadsheet's file, "name" alone or with a weight is one of the names."""
    fewest = 1 if Path(path).suffix.lower() in (".csv", ".tsv") else 2
    return any(
        len(row) >= fewest and "name" in map(_COLUMNS.get, row, row) and not re.fullmatch(_NUMBER, row[-1])
        for row in first_rows(lines)
    )


def _weight_patterns(lines: Lines, path: PathLike) -> list[re.Pattern[str]]:
    """A space parts a weight only if every line has one, and they cannot be numbers in names such as "Gate 3"."""
    if any(_WEIGHTED.fullmatch(line) for _, line in lines):
        return [_WEIGHTED, _TABBED_WEIGHT]
    if not lines or not all(_SPACED_WEIGHT.fullmatch(line) for _, line in lines):
        return []
    if all(line.split()[-1].isdigit() for _, line in lines):
        remedy = "Put a tab before a weight. Write a number that is part of a name in words."
        raise UserError("every line ends in a number, which may be a weight or not", remedy, path, lines[0][0])
    return [_SPACED_WEIGHT]


def _weight(text: str, mark: str, path: PathLike, line: int) -> float:
    if not re.fullmatch(_NUMBER, text):
        raise UserError(f'the weight "{text}" is not a number', "Write it like 1200 or 0.5.", path, line)
    weight = float(with_point(text, mark, path, line))
    if not 0 < weight < math.inf:
        raise UserError(f"the weight is {text}", "Give a weight above 0.", path, line)
    return weight


def _unquoted(cell: str) -> str:
    cell = cell.strip(_SEPARATORS).strip()
    return cell[1:-1].replace('""', '"').strip() if cell[:1] == cell[-1:] == '"' else cell
