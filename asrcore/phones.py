"""Phone sets, and the units that graphs and alignments are labelled with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

SILENCE, GARBAGE = 0, 1
SILENCE_NAME, GARBAGE_NAME = "<sil>", "<unk>"

# A unit is a phone at a position in its word: phone * POSITIONS + position.
POSITION_NAMES = ("first", "inner", "last", "only")
FIRST, INNER, LAST, ONLY = range(4)
POSITIONS = 4
# A step is one HMM state of a unit: unit * MOST_STATES + the state's index.
MOST_STATES = 8


def base_of(phone: str) -> str:
    """A phone without its stress or tone digit."""
    return phone.rstrip("0123456789") or phone


def mark_of(phone: str) -> str:
    """A phone's stress or tone digit, if it has one."""
    return phone[len(base_of(phone)) :]


@dataclass(frozen=True)
class PhoneSet:
    """Silence, the garbage phone that stands for unknown words, and then a lexicon's phones."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, phones: Iterable[str]) -> "PhoneSet":
        return cls((SILENCE_NAME, GARBAGE_NAME, *sorted(set(phones) - {SILENCE_NAME, GARBAGE_NAME})))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @property
    def is_tonal(self) -> bool:
        """Stress is marked 0 to 2, so several phones marked 3 or more mean tone."""
        return sum(mark_of(name) not in ("", "0", "1", "2") for name in self.names) > 2

    def units(self, pronunciation: Sequence[str]) -> list[int]:
        alone = FIRST if pronunciation[0] == SILENCE_NAME else ONLY  # A word of silence must not look like a pause.
        positions = [alone] if len(pronunciation) == 1 else [FIRST, *[INNER] * (len(pronunciation) - 2), LAST]
        return [self.index[name] * POSITIONS + place for name, place in zip(pronunciation, positions, strict=True)]
