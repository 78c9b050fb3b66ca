"""Times, channels and other numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from asrcore.errors import UserError
from asrcore.files import PathLike

_MAX_SECONDS = 1e7
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d?\d?([.,])\d\d\d")


def decimal_mark(numbers: Iterable[str]) -> str:
    """The mark of one file's numbers: a comma if any of them has one that cannot part thousands."""
    has_comma = any(re.fullmatch(r"\d+,\d+", each) and not _MAYBE_THOUSANDS.fullmatch(each) for each in numbers)
    return "," if has_comma else "."


def with_point(number: str, mark: str, path: PathLike, line: int) -> str:
    """The number as `float` reads it. 1,200 is refused unless the file's mark is a comma, and 1.200 if it is."""
    if (match := _MAYBE_THOUSANDS.fullmatch(number)) and match[1] != mark:
        remedy = "Write thousands without a mark, and all decimals with a point."
        raise UserError(f"{number} may have thousands or decimals", remedy, path, line)
    return number.replace(",", ".")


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
