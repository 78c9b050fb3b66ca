"""Find a lexicon's entries among comments, titles and the separators of a spreadsheet."""

import re
from os import PathLike

from asrcore.errors import UserError

Lines = list[tuple[int, str]]

_COMMENT = re.compile(r"(?<!\S)(#|;;;).*")
_HEADER = re.compile(r"\W*words?\W+(\w+\W+)?(pronunciation|phone|phoneme|transcription)s?\W*", re.IGNORECASE)
_PHRASE_BEFORE_TAB = re.compile(r"\s*(\S+ +[^\s\d][^\t]*)\t+\S")
_MOST_TITLE_ROWS = 20


def entry_lines(text: str, path: str | PathLike[str] | None) -> Lines:
    """Numbered lines whose fields are parted by white space."""
    if "#" in text or ";;;" in text:
        text = _COMMENT.sub("", text)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]
    titles = [index for index, (_, line) in enumerate(lines[:_MOST_TITLE_ROWS]) if _HEADER.fullmatch(line[:100])]
    lines = lines[titles[0] + 1 :] if titles else lines
    for separator in ",;":
        if _mostly(lines, rf"[^\s{separator}]*{separator}"):
            rows = ((number, line.replace(separator, "\t").replace('"', "")) for number, line in lines)
            lines = [(number, line) for number, line in rows if line.strip()]
    if _mostly(lines, r"\S+\t"):
        _refuse_phrases(lines, path)
    return lines


def _mostly(lines: Lines, start: str) -> bool:
    sample = lines[:: max(len(lines) // 50, 1)]
    return 2 * sum(bool(re.match(start, line)) for _, line in sample) > len(sample)


def _refuse_phrases(lines: Lines, path: str | PathLike[str] | None) -> None:
    """The second word of "new york<TAB>N UW Y AO R K" must not be taken for a phone."""
    for number, line in lines:
        if match := _PHRASE_BEFORE_TAB.match(line):
            raise UserError(f'"{match[1][:60]}" is several words', "Give each word its own entry.", path, number)
