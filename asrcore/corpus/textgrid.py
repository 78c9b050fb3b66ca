"""Praat's TextGrid, in its long text form. With praatio, writing a corpus's took longer than aligning it."""

from collections.abc import Iterator, Mapping, Sequence

from asrcore.corpus.timed import Timed
from asrcore.files import PathLike, write_text

# Praat ends most lines with a space, and some readers count on it.
_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
    "xmin = 0 \nxmax = {end:.12g} \ntiers? <exists> \nsize = {size} \nitem []: \n"
)
_TIER = (
    "    item [{number}]:\n"
    '        class = "IntervalTier" \n'
    "        name = {name} \n"
    "        xmin = 0 \n"
    "        xmax = {end:.12g} \n"
    "        intervals: size = {size} \n"
)
_INTERVAL = (
    "        intervals [{}]:\n            xmin = {:.12g} \n            xmax = {:.12g} \n            text = {} \n"
)


def write_textgrid(path: PathLike, tiers: Mapping[str, Sequence[Timed]], duration: float = 0.0) -> None:
    """Write an interval tier of each name."""
    end = round(float(max([duration, *(item.end for items in tiers.values() for item in items)])), 6)
    parts = [_GRID.format(end=end, size=len(tiers))]
    for number, (name, items) in enumerate(tiers.items(), 1):
        intervals = list(_intervals(items, end))
        parts.append(_TIER.format(number=number, name=_quoted(name), end=end, size=len(intervals)))
        parts += (_INTERVAL.format(index, *interval) for index, interval in enumerate(intervals, 1))
    write_text(path, "".join(parts))


def _intervals(items: Sequence[Timed], last: float) -> Iterator[tuple[float, float, str]]:
    """Praat allows no gap, no overlap, not even of a rounding error, and no interval without length."""
    reached = 0.0
    for item in sorted(items, key=lambda item: item.start):
        start, end = max(round(float(item.start), 6), reached), round(float(item.end), 6)
        if end > start:
            if start > reached:
                yield reached, start, '""'
            yield start, end, _quoted(item.label)
            reached = end
    if last > reached:
        yield reached, last, '""'


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
