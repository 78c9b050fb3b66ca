"""Labels with times, and the tracks of recordings that they lie on."""

from typing import NamedTuple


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
