"""Words and their pronunciations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import NamedTuple

from asrcore.artefacts import refuse_artefact
from asrcore.cache import fingerprint
from asrcore.errors import UserError
from asrcore.language.lexicon_layout import Lines, entry_lines, numbered_lines
from asrcore.text import split_words, word_key

MAX_VARIANTS = 200
MAX_PHONES = 2000  # toned Mandarin syllables, the largest usual set, are about 1,500

_MOST_TITLE_LINES = 5
_UNSPOKEN = "'-.·\u200c\u200d"
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"-?(\d+[.,]\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_SILENCES = {(phone,) for phone in ("sil", "SIL", "spn", "SPN", "nsn", "NSN")}
_FORMAT = "Write one entry a line: the word, optionally a probability, then its phones, separated by spaces."


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0


Entries = dict[str, tuple[Pronunciation, ...]]


@dataclass(frozen=True, repr=False)
class Lexicon:
    entries: Entries  # by `word_key`
    spellings: dict[str, str]  # from a key to the word as it was written

    def __contains__(self, key: object) -> bool:
        return key in self.entries

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"Lexicon({len(self)} words, {len(self.phones)} phones)"

    @cached_property
    def phones(self) -> tuple[str, ...]:
        return tuple(sorted({phone for ways in self.entries.values() for way in ways for phone in way.phones}))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.to_text())

    def split(self, text: str) -> list[str]:
        """The keys of a text's words, including those that the lexicon lacks."""
        return split_words(text, self.entries)

    def merged(self, other: "Lexicon") -> "Lexicon":
        """Both lexicons' words. A word in both keeps this spelling, and has the pronunciations of both."""
        entries = dict(self.entries)
        for key, ways in other.entries.items():
            entries[key] = _distinct(entries[key] + ways) if key in entries else ways
        return Lexicon(entries, other.spellings | self.spellings)

    def extended(self, other: "Lexicon") -> "Lexicon":
        """This lexicon, plus the pronunciations that only the other has. Probabilities that were learnt stay."""
        entries = {}
        for key, ways in other.entries.items():
            known = {way.phones for way in self.entries.get(key, ())}
            if new := tuple(way for way in ways if way.phones not in known):
                entries[key] = new
        return self.merged(Lexicon(entries, {key: other.spellings[key] for key in entries})) if entries else self

    def subset(self, keys: Iterable[str]) -> "Lexicon":
        """Those of these words that the lexicon has, in its order."""
        wanted = set(keys)
        entries = {key: ways for key, ways in self.entries.items() if key in wanted}
        return Lexicon(entries, {key: self.spellings[key] for key in entries})

    def check_phones(self, available: Container[str]) -> None:
        """Refuse, in one message, all the phones that a model lacks."""
        if all(phone in available for phone in self.phones):
            return
        users = Counter(
            phone
            for ways in self.entries.values()
            for phone in sorted({phone for way in ways for phone in way.phones if phone not in available})
        )
        listed = ", ".join(f"{phone} ({count} word{'s' * (count > 1)})" for phone, count in users.most_common(40))
        raise UserError(
            f"the lexicon uses {len(users)} phone{'s' * (len(users) > 1)} that the model lacks: {listed}",
            "Write these words in the model's phones, or train a model with this lexicon.",
        )

    def to_text(self) -> str:
        """The file form. Probabilities are written only where leaving them out would lose something."""
        return self._text

    @cached_property
    def _text(self) -> str:
        rows = [(self.spellings[key], way) for key, ways in self.entries.items() for way in ways]
        if all(way.probability == 1 and not way.phones[0].isdigit() for _, way in rows):
            return "".join(f"{word} {' '.join(way.phones)}\n" for word, way in rows)
        return "".join(f"{word} {float(way.probability)} {' '.join(way.phones)}\n" for word, way in rows)

    @classmethod
    def from_text(cls, text: str) -> "Lexicon":
        """Undo `to_text`. A user's file goes through `read_lexicon`."""
        return _parsed(numbered_lines(text), None)


def read_lexicon(path: str | PathLike[str]) -> Lexicon:
    """Read the formats of CMUdict, Sphinx, Kaldi, HTK and Montreal Forced Aligner, or a spreadsheet's two columns."""
    refuse_artefact(path, "a lexicon")
    lexicon = _parsed(entry_lines(path), path)
    if not lexicon.entries:
        raise UserError("the lexicon has no words", _FORMAT, path)
    if len(lexicon.phones) > MAX_PHONES:
        raise UserError(f"the lexicon has {len(lexicon.phones)} different phones", _FORMAT, path)
    _refuse_title(lexicon, path)
    return lexicon


def _refuse_title(lexicon: Lexicon, path: str | PathLike[str]) -> None:
    """A title reads as an entry whose phones are longer than any real one. It may have several lines."""
    first, *others = lexicon.entries
    others = others[min(_MOST_TITLE_LINES, len(others) // 10) :]
    title = lexicon.entries[first][0].phones
    longest = max((len(phone) for phone in title if phone.isalpha()), default=0)
    if longest > 4 and others and longest > 1 + max(map(len, lexicon.subset(others).phones)):
        cause = f'the first entry, "{lexicon.spellings[first]} {" ".join(title)}", looks like a title'
        raise UserError(cause, "Delete it, or start its line with #.", path)


def lexicon_by_rule(words: Iterable[str], rule: Callable[[str], tuple[str, ...]]) -> Lexicon:
    """The words for whose keys `rule` gives phones."""
    spellings = {word_key(word): word for word in sorted(set(words), reverse=True) if word.split() == [word]}
    entries: Entries = {key: (Pronunciation(phones),) for key in sorted(spellings) if (phones := rule(key))}
    return Lexicon(entries, {key: spellings[key] for key in entries})


def letters(key: str) -> tuple[str, ...]:
    """The letters of a word, or none if it holds anything else that is spoken."""
    said = tuple(character for character in key if character not in _UNSPOKEN)
    return said if all(unicodedata.category(character)[0] in "LM" for character in said) else ()


def _parsed(lines: Lines, path: str | PathLike[str] | None) -> Lexicon:
    entries: Entries = {}
    spellings: dict[str, str] = {}
    # A bare "1" is a phone in X-SAMPA, so it is a probability only if every entry has one.
    weighted = all(_starts_with_number(line.split()[1:]) for _, line in lines)
    for number, line in lines:
        word, *phones = line.split()
        if word[-1] == ")" and _VARIANT.search(word):
            word = word[: word.index("(", 1)]
        if (word[0] == "<" and word[-1] == ">") or word.upper() == "!SIL":  # the acoustic model has its own fillers
            continue
        plain = phones and phones[0][0].isalpha()
        way = Pronunciation(tuple(phones)) if plain else _annotated(word, phones, weighted, path, number)
        if way.phones in _SILENCES:
            continue
        if (key := word_key(word)) in entries:
            entries[key] = _distinct((*entries[key], way))
            _check_variants(word, entries[key], path, number)
        elif key:
            entries[key], spellings[key] = (way,), word
    return Lexicon(entries, spellings)


def _check_variants(word: str, ways: tuple[Pronunciation, ...], path: str | PathLike[str] | None, line: int) -> None:
    if len(ways) > MAX_VARIANTS:
        raise UserError(f"{word} has more than {MAX_VARIANTS} pronunciations", _FORMAT, path, line)


def _distinct(ways: tuple[Pronunciation, ...]) -> tuple[Pronunciation, ...]:
    best: dict[tuple[str, ...], float] = {}
    for phones, probability in ways:
        best[phones] = max(probability, best.get(phones, 0.0))
    return tuple(Pronunciation(*way) for way in best.items())


def _starts_with_number(fields: list[str]) -> bool:
    return bool(fields) and (fields[0] == "1" or _NUMBER.fullmatch(fields[0]) is not None)


def _annotated(
    word: str, fields: list[str], weighted: bool, path: str | PathLike[str] | None, line: int
) -> Pronunciation:
    """Phones that may follow HTK's [output], a probability, and the silence probabilities of Kaldi."""
    start = int(bool(fields) and fields[0][0] == "[" and fields[0][-1] == "]")
    probability = 1.0
    if start < len(fields) and (weighted or _NUMBER.fullmatch(fields[start])):
        probability = float(fields[start].replace(",", ".")) if _starts_with_number(fields[start:]) else 0.0
        if not 0 < probability <= 1:
            cause = f"the probability of {word} is {fields[start]}"
            raise UserError(cause, "Give a probability above 0 and at most 1.", path, line)
        start += 1
    while start < len(fields) and _NUMBER.fullmatch(fields[start]):
        start += 1
    if start == len(fields):
        raise UserError(f"{word} has no phones", _FORMAT, path, line)
    return Pronunciation(tuple(fields[start:]), probability)
