"""What is counted: the words or the characters of a transcript.

Chinese is written without spaces, so where a transcript puts them is never an error.
"""

import re
from collections.abc import Sequence
from typing import Literal

from rapidfuzz.distance import Levenshtein

from asrcore.text import split_words

Unit = Literal["word", "character"]
Tokens = tuple[str, ...]

_HAN = "[\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
_CHINESE = re.compile(_HAN)
_SPACE_BY_CHINESE = re.compile(f"(?<={_HAN}) | (?={_HAN})")
_UNSEGMENTED = 4  # Chinese characters a word, on average; segmented text has fewer than 2


def natural_unit(reference_words: Sequence[str]) -> Unit:
    """Characters for unsegmented Chinese, in which a "word" is a whole clause."""
    chinese = sum(len(_CHINESE.findall(word)) for word in reference_words if not word.isascii())
    return "character" if chinese > _UNSEGMENTED * len(reference_words) else "word"


def comparable_tokens(reference: str, hypothesis: str, unit: Unit) -> tuple[Tokens, Tokens]:
    said, heard = tuple(split_words(reference)), tuple(split_words(hypothesis))
    if unit == "character":
        return _characters(said), _characters(heard)
    if said != heard and _CHINESE.search(hypothesis):
        heard = min(heard, _spaced_like(said, heard), key=lambda words: Levenshtein.distance(said, words))
    return said, heard


def _characters(words: Tokens) -> Tokens:
    return tuple(_SPACE_BY_CHINESE.sub("", " ".join(words)))


def _spaced_like(said: Tokens, heard: Tokens) -> Tokens:
    """The hypothesis, with its Chinese cut into words where the reference is cut.

    The characters of the two are aligned. Around an inserted character, the hypothesis keeps its own spaces.
    """
    text, own_word = "".join(heard), _word_of_each_character(heard)
    said_word = _word_of_each_character(said)
    aligned_word: dict[int, int] = {}
    for step in Levenshtein.opcodes("".join(said), text):
        if step.tag in ("equal", "replace"):
            positions = range(step.dest_start, step.dest_end)
            aligned_word.update(zip(positions, said_word[step.src_start : step.src_end], strict=True))

    def starts_word(i: int) -> bool:
        if i - 1 in aligned_word and i in aligned_word and _CHINESE.search(text, i - 1, i + 1):
            return aligned_word[i - 1] != aligned_word[i]
        return own_word[i - 1] != own_word[i]

    return tuple("".join(" " * starts_word(i) + character for i, character in enumerate(text)).split())


def _word_of_each_character(words: Tokens) -> list[int]:
    return [index for index, word in enumerate(words) for _ in word]
