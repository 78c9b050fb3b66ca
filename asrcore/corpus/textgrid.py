"""Praat's TextGrid, in its long text form. With praatio, writing a corpus's took longer than aligning it."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from asrcore.corpus.timed import Timed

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


def textgrid_text(tiers: Mapping[str, Sequence[Timed]], duration: float = 0.0) -> str:
    """An interval tier of each name."""
    end = round(float(max([duration, *(item.end for items in tiers.values() for item in items)])), 6)
    parts = [_GRID.format(end=end, size=len(tiers))]
    for number, (name, items) in enumerate(tiers.items(), 1):
        intervals = list(_intervals(items, end))
        parts.append(_TIER.format(number=number, name=_quoted(name), end=end, size=len(intervals)))
        parts += [
            f"        intervals [{index}]:\n            xmin = {start} \n            xmax = {stop} \n"
            f"            text = {text} \n"
            for index, (start, stop, text) in enumerate(intervals, 1)
        ]
    return "".join(parts)


def _intervals(items: Sequence[Timed], last: float) -> Iterator[tuple[str, str, str]]:
    """Praat allows no gap, no overlap, not even of a rounding error, and no interval without length."""
    reached, written = _time(0.0)
    for item in sorted(items, key=lambda item: item.start):
        (start, start_text), (end, end_text) = _time(item.start), _time(item.end)
        if end > start and end > reached:
            if start > reached:
                yield written, start_text, '""'
                written = start_text
            yield written, end_text, _quoted(item.label)
            reached, written = end, end_text
    if last > reached:
        yield written, _time(last)[1], '""'


@functools.lru_cache(1 << 14)
def _time(seconds: float) -> tuple[float, str]:
    """Rounded, and as it is written. Most times come again and again."""
    rounded = round(float(seconds), 6)
    return rounded, f"{rounded:.12g}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
