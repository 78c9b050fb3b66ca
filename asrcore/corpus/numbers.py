"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from asrcore.errors import UserError
from asrcore.files import PathLike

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
