"""The file form of a name list: one name a line, optionally followed by a tab, comma or semicolon and a weight."""

import math
import re
from os import PathLike
from pathlib import Path

from asrcore.errors import UserError
from asrcore.files import read_lines
from asrcore.text import word_key

FilePath = str | PathLike[str]
Lines = list[tuple[int, str]]

MAX_NAME_CHARACTERS = 1000

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHTED = re.compile(rf'(.*?)[\t,;，；]\s*"?({_NUMBER})"?')
_SPACED_WEIGHT = re.compile(rf"(.*)\s({_NUMBER})")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_HEADER = re.compile(r'"?(?:names?|名称)"?(\s*[\t,;]\s*"?(?:weight|prior|count|frequency|probability|权重)s?"?)?')
_SEPARATORS = ",;\t "
_MOST_TITLE_ROWS = 20


def weighted_names(path: FilePath) -> tuple[list[str], list[float]]:
    """Distinct names and their weights. A repeated name's stated weights add up; with none stated it weighs 1."""
    lines = _entry_lines(path)
    if not lines:
        raise UserError("the list has no names", "Write one name a line.", path)
    pattern = _weight_pattern(lines, path)
    names: dict[str, str] = {}
    weights: dict[str, float] = {}
    for number, line in lines:
        match = pattern.fullmatch(line)
        name = _unquoted(match[1] if match else line)
        if not name:
            raise UserError("there is a weight but no name", "Write the name before its weight.", path, number)
        names.setdefault(key := word_key(name), name)
        if match:
            weights[key] = weights.get(key, 0.0) + _weight(match[2], path, number)
    return list(names.values()), [weights.get(key, 1.0) for key in names]


def _entry_lines(path: FilePath) -> Lines:
    """Without comments, empty cells, a header and the titles above it."""
    rows = ((number, line.strip(_SEPARATORS)) for number, line in read_lines(path) if not line.startswith("#"))
    lines = [(number, line) for number, line in rows if line.strip(_SEPARATORS + '"')]
    for number, line in lines:
        if len(line) > MAX_NAME_CHARACTERS:
            raise UserError(f"the name has over {MAX_NAME_CHARACTERS} characters", "Write one a line.", path, number)
    is_sheet = Path(path).suffix.lower() in (".csv", ".tsv")  # elsewhere a bare "name" may be one of the names
    for index, (_, line) in enumerate(lines[:_MOST_TITLE_ROWS]):
        if (header := _HEADER.fullmatch(line.lower())) and (header[1] or (is_sheet and index == 0)):
            return lines[index + 1 :]
    return lines


def _weight_pattern(lines: Lines, path: FilePath) -> re.Pattern[str]:
    """A space parts a weight only if every line has one, and they cannot be numbers in names such as "Gate 3"."""
    if any(_WEIGHTED.fullmatch(line) for _, line in lines):
        for number, line in lines:
            if "\t" in line and not _WEIGHTED.fullmatch(line):
                weight = line.rpartition("\t")[2]
                raise UserError(f'the weight "{weight}" is not a number', "Write it like 12 or 0.5.", path, number)
        return _WEIGHTED
    matches = [_SPACED_WEIGHT.fullmatch(line) for _, line in lines]
    if not all(matches):
        return _WEIGHTED
    if all(match and match[2].isdigit() for match in matches):
        remedy = "Put a tab before a weight. Write a number that is part of a name in words."
        raise UserError("every line ends in a number, which may be a weight or not", remedy, path, lines[0][0])
    return _SPACED_WEIGHT


def _weight(text: str, path: FilePath, line: int) -> float:
    if _THOUSANDS.fullmatch(text):
        remedy = f"Write {text.replace(',', '')} or {text.replace(',', '.')}."
        raise UserError(f"the comma in the weight {text} may mark thousands or decimals", remedy, path, line)
    weight = float(text.replace(",", "."))
    if not 0 < weight < math.inf:
        raise UserError(f"the weight is {text}", "Give a weight above 0.", path, line)
    return weight


def _unquoted(cell: str) -> str:
    cell = " ".join(cell.strip(_SEPARATORS).split())
    return cell[1:-1].replace('""', '"').strip() if cell[:1] == cell[-1:] == '"' else cell
