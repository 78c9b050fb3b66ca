"""HTK's master label files, and its way of quoting words."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from asrcore.corpus.timed import Timed
from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, write_text

_HTK_TICKS = 10_000_000  # in a second
_MLF_HEADER = "#!MLF!#"
_HTK_PATTERN = re.compile(r'"(?:.*/)?([^/*?]+?)(?:\.\w+)?"')
_HTK_LABEL = re.compile(r"""(?:(\d+)\s+)?(?:(\d+)\s+)?(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'(?!\S)|(\S+))""")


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
