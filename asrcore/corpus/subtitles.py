"""Subtitles in the SRT format, from timed words."""

from collections.abc import Sequence

from asrcore.corpus.timed import Timed
from asrcore.files import PathLike, write_text


def write_srt(path: PathLike, words: Sequence[Timed]) -> None:
    """Write subtitles, starting a new one after a pause, or where a line would be too long to read."""
    blocks = (
        f"{number}\n{_clock(cue.start)} --> {_clock(cue.end)}\n{cue.label}\n\n"
        for number, cue in enumerate(_cues(words), 1)
    )
    write_text(path, "".join(blocks))


def _cues(words: Sequence[Timed], pause: float = 0.5, seconds: float = 7.0, characters: int = 42) -> list[Timed]:
    cues: list[Timed] = []
    for word in sorted(words, key=lambda word: word.start):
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
