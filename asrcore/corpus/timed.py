"""Labels with times, in the formats of other tools: NIST CTM and STM, HTK MLF and SRT subtitles."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, write_text

_HTK_TICKS = 10_000_000  # in a second
_MLF_HEADER = "#!MLF!#"
_HTK_PATTERN = re.compile(r'"(?:.*/)?([^/*?]+?)(?:\.\w+)?"')
_HTK_LABEL = re.compile(r"""(?:(\d+)\s+)?(?:(\d+)\s+)?(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'(?!\S)|(\S+))""")


class Timed(NamedTuple):
    """A word, phone or phrase, and its times in seconds."""

    label: str
    start: float
    end: float
    confidence: float | None = None

    def later(self, seconds: float) -> "Timed":
        if not seconds:
            return self
        return Timed(self.label, round(self.start + seconds, 3), round(self.end + seconds, 3), self.confidence)


class Track(NamedTuple):
    """One channel of a recording, as NIST's formats name it."""

    recording: str
    channel: str = "1"


class Turn(NamedTuple):
    """A line of an STM file."""

    speaker: str
    text: str
    start: float
    end: float
    line: int


def write_ctm(path: PathLike, words: Mapping[str, Sequence[Timed]] | Mapping[Track, Sequence[Timed]]) -> None:
    """Write each recording's words, sorted as sclite requires. A recording named by a string is on channel 1."""
    tracks = {key if isinstance(key, Track) else Track(key): items for key, items in words.items()}
    lines = (_ctm_line(track, word) for track in sorted(tracks) for word in sorted(tracks[track], key=_start))
    write_text(path, "".join(lines))


def _ctm_line(track: Track, word: Timed) -> str:
    place, times = (
        f"{_joined(track.recording)} {_joined(track.channel)}",
        f"{word.start:.3f} {word.end - word.start:.3f}",
    )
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


def _start(item: Timed | Turn) -> float:
    return item.start


def write_mlf(path: PathLike, labels: Mapping[str, Sequence[Timed]]) -> None:
    """Write an HTK master label file, with one transcription for each utterance."""
    lines = [_MLF_HEADER]
    for id, items in labels.items():
        lines.append(f'"*/{_htk_escaped(id)}.lab"')
        lines += (f"{round(i.start * _HTK_TICKS)} {round(i.end * _HTK_TICKS)} {htk_word(i.label)}" for i in items)
        lines.append(".")
    write_text(path, "\n".join(lines) + "\n")


@functools.lru_cache(1 << 16)
def htk_word(label: str) -> str:
    """Quoted where HTK would take it for a time, a quotation or two words."""
    return f'"{_htk_escaped(label)}"' if re.search(r"""^[\d'"]|\s""", label) else _htk_escaped(label)


def _htk_escaped(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", text)


def _htk_unescaped(text: str) -> str:
    """HTK writes each byte outside ASCII as a backslash and three octal digits."""
    raw = re.sub(rb"\\([0-3][0-7]{2})|\\(.)", lambda m: m[2] or bytes([int(m[1], 8)]), text.encode())
    return raw.decode()


def read_mlf(path: PathLike) -> dict[str, list[Timed]]:
    """Each utterance's labels: the first level of the first alternative. A time that is not given is 0."""
    lines = read_lines(path)
    if next(lines, (0, ""))[1] != _MLF_HEADER:
        raise UserError("this is not a master label file", f"Its first line must be {_MLF_HEADER}", path)
    labels: dict[str, list[Timed]] = {}
    for line, text in lines:
        if not (pattern := _HTK_PATTERN.fullmatch(text)):
            raise UserError("the line does not name one utterance", 'Write it like "*/name.lab"', path, line)
        try:
            id, items = _htk_unescaped(pattern[1]), _mlf_labels(lines)
        except (ValueError, OverflowError):
            remedy = "Write labels in UTF-8, as `start end label` or `label`, and end them with a line that is `.`"
            raise UserError("this utterance's labels cannot be read", remedy, path, line) from None
        if id in labels:
            raise UserError(f"{id} is labelled twice", "Keep one of the two.", path, line)
        labels[id] = items
    return labels


def _mlf_labels(lines: Iterator[tuple[int, str]]) -> list[Timed]:
    alternatives: list[list[Timed]] = [[]]
    for _, text in lines:
        if text == ".":
            return alternatives[0]
        if text == "///":
            alternatives.append([])
        elif (match := _HTK_LABEL.match(text)) and not re.fullmatch(r'".*\.(lab|rec)"', text):
            label = _htk_unescaped(match[3] or match[4] or match[5] or "")
            alternatives[-1].append(Timed(label, int(match[1] or 0) / _HTK_TICKS, int(match[2] or 0) / _HTK_TICKS))
        else:
            break
    raise ValueError("no closing full stop")


def write_srt(path: PathLike, words: Sequence[Timed]) -> None:
    """Write subtitles, starting a new one after a pause, or where a line would be too long to read."""
    blocks = (
        f"{number}\n{_clock(cue.start)} --> {_clock(cue.end)}\n{cue.label}\n\n"
        for number, cue in enumerate(_cues(words), 1)
    )
    write_text(path, "".join(blocks))


def _cues(words: Sequence[Timed], pause: float = 0.5, seconds: float = 7.0, characters: int = 42) -> list[Timed]:
    cues: list[Timed] = []
    for word in sorted(words, key=_start):
        label = " ".join(word.label.split())
        if cues and word.start - cues[-1].end < pause:
            longer = Timed(f"{cues[-1].label} {label}", cues[-1].start, word.end)
            if len(longer.label) <= characters and longer.end - longer.start <= seconds:
                cues[-1] = longer
                continue
        cues.append(Timed(label, word.start, word.end))
    return cues


def _clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"
