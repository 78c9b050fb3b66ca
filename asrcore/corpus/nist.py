"""NIST's files of timed text: CTM has a word on each line, and STM a speaker's turn."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from asrcore.corpus.timed import Timed, Track, Turn
from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, write_text

_start = attrgetter("start")


def write_ctm(path: PathLike, words: Mapping[str, Sequence[Timed]] | Mapping[Track, Sequence[Timed]]) -> None:
    """Write each recording's words, sorted as sclite requires. A recording named by a string is on channel 1."""
    tracks = {key if isinstance(key, Track) else Track(key): items for key, items in words.items()}
    lines = (_ctm_line(track, word) for track in sorted(tracks) for word in sorted(tracks[track], key=_start))
    write_text(path, "".join(lines))


def _ctm_line(track: Track, word: Timed) -> str:
    place = f"{_joined(track.recording)} {_joined(track.channel)}"
    times = f"{word.start:.3f} {word.end - word.start:.3f}"
    confidence = "" if word.confidence is None else f" {word.confidence:.3f}"
    return f"{place} {times} {_joined(word.label)}{confidence}\n"


@functools.lru_cache(1 << 16)
def _joined(field: str) -> str:
    return "_".join(field.split())


def read_ctm(path: PathLike) -> dict[Track, list[Timed]]:
    """Each track's words, in order of time."""
    words = defaultdict(list)
    for line, fields in _nist_rows(path, "recording channel start duration word"):
        start, length = (_number(field, path, line) for field in fields[2:4])
        confidence = _number(fields[5], path, line, -math.inf) if fields[5:] and fields[5] != "NA" else None
        words[_track(fields)].append(Timed(fields[4], start, start + length, confidence))
    return {track: sorted(items, key=_start) for track, items in words.items()}


def read_stm(path: PathLike) -> dict[Track, list[Turn]]:
    """Each track's turns, in order of time, without their subset labels, such as <o,f0,male>."""
    turns = defaultdict(list)
    for line, fields in _nist_rows(path, "recording channel speaker start end"):
        start = _number(fields[3], path, line)
        text = re.sub(r"^<\S*>\s*", "", " ".join(fields[5:]))
        turns[_track(fields)].append(Turn(fields[2], text, start, _number(fields[4], path, line, start), line))
    return {track: sorted(items, key=_start) for track, items in turns.items()}


def _nist_rows(path: PathLike, form: str) -> Iterator[tuple[int, list[str]]]:
    for line, text in read_lines(path):
        if not text.startswith(";;"):
            if len(fields := text.split()) < len(form.split()):
                raise UserError("the line has too few fields", f"Start each line with: {form}", path, line)
            yield line, fields


def _track(fields: list[str]) -> Track:
    """NIST's corpora call the first two channels A and B, or 1 and 2."""
    channel = fields[1].upper()
    return Track(fields[0], {"A": "1", "B": "2"}.get(channel, channel))


def _number(field: str, path: PathLike, line: int, least: float = 0.0) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{field!r} is not a number", "Write it like 1.25, and check the columns.", path, line)
    if value < least:
        raise UserError(f"the time {field} is before {least:g}", "Correct the line's times.", path, line)
    return value
