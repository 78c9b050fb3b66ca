"""A lexicon's entries, and the lines that they are written as."""

import re
from typing import NamedTuple

from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.language.lexicon_layout import Lines
from asrcore.text import word_key

MAX_VARIANTS = 200

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"-?(\d+[.,]\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_SILENCES = {(phone,) for phone in ("sil", "SIL", "spn", "SPN", "nsn", "NSN")}
FORMAT = "Write one entry a line: the word, optionally a probability, then its phones, separated by spaces."


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0


Entries = dict[str, tuple[Pronunciation, ...]]


def parse_entries(lines: Lines, path: PathLike | None) -> tuple[Entries, dict[str, str]]:
    """The pronunciations and the spelling of each word, by its key."""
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
            entries[key] = distinct((*entries[key], way))
            _check_variants(word, entries[key], path, number)
        elif key:
            entries[key], spellings[key] = (way,), word
    return entries, spellings


def _check_variants(word: str, ways: tuple[Pronunciation, ...], path: PathLike | None, line: int) -> None:
    if len(ways) > MAX_VARIANTS:
        raise UserError(f"{word} has more than {MAX_VARIANTS} pronunciations", FORMAT, path, line)


def distinct(ways: tuple[Pronunciation, ...]) -> tuple[Pronunciation, ...]:
    """Each sequence of phones once, with its highest probability."""
    best: dict[tuple[str, ...], float] = {}
    for phones, probability in ways:
        best[phones] = max(probability, best.get(phones, 0.0))
    return tuple(Pronunciation(*way) for way in best.items())


def _starts_with_number(fields: list[str]) -> bool:
    return bool(fields) and (fields[0] == "1" or _NUMBER.fullmatch(fields[0]) is not None)


def _annotated(word: str, fields: list[str], weighted: bool, path: PathLike | None, line: int) -> Pronunciation:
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
        raise UserError(f"{word} has no phones", FORMAT, path, line)
    return Pronunciation(tuple(fields[start:]), probability)
