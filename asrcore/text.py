"""The one rule for words, shared by transcripts, labels, lexicons, language models and scoring."""

import functools
import re
import unicodedata
from collections.abc import Container

_APOSTROPHES = re.compile("[‘’ʼ´`′＇｀]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_CHINESE = "\u3007\u3400-\u9fff\U00020000-\U000323af"
_UNSPACED = _CHINESE + "\u3040-\u30fa\u30fc-\u30ff"  # and kana
_SPOKEN_SYMBOLS = "&%@#+=$€£¥°_"  # they stand for words, so dropping them would hide a gap in the transcript
_SENTENCE_MARKS = ("<s>", "</s>")
_LONGEST_ENTRY = 16  # in atoms

has_chinese = re.compile(f"[{_CHINESE}]").search
_has_unspaced = re.compile(f"[{_UNSPACED}]").search


def word_key(word: str) -> str:
    """The form in which words are compared: without case, width, invisible marks or styles of apostrophe."""
    if word.isascii():
        return word.lower().replace("`", "'")
    plain = _APOSTROPHES.sub("'", _INVISIBLE.sub("", word))
    folded = unicodedata.normalize("NFKC", plain).casefold()
    return unicodedata.normalize("NFKC", folded).replace("i\u0307", "i")  # İ folds to an i with a second dot


def split_words(text: str, vocabulary: Container[str] = ()) -> list[str]:
    """The keys of the words in `text`.

    Spaces and punctuation part words. An apostrophe inside a word, a point inside a number, and markers such as <unk>
    and [noise] stay. So does any entry of `vocabulary`, such as "a.m.", and its entries divide unspaced Chinese.
    """
    words = []
    for token in word_key(text).split():
        if (token.isascii() and token.isalpha()) or (token in vocabulary and token not in _SENTENCE_MARKS):
            words.append(token)
        else:
            words += _split_token(token, vocabulary)
    return words


def _split_token(token: str, vocabulary: Container[str]) -> list[str]:
    pieces = _atom_pattern().findall(token)
    if vocabulary:
        pieces = _join_entries(pieces, vocabulary)
    words: list[list[str]] = []
    in_unknown_run = False
    for piece in pieces:
        unknown_character = bool(_has_unspaced(piece)) and len(piece) == 1 and piece not in vocabulary
        if unknown_character and in_unknown_run:
            words[-1].append(piece)
        elif _is_word(piece):
            words.append([piece])
        in_unknown_run = unknown_character
    return ["".join(word) for word in words]


def _is_word(piece: str) -> bool:
    return piece not in _SENTENCE_MARKS and (len(piece) > 1 or piece.isalnum() or piece in _SPOKEN_SYMBOLS)


def _join_entries(atoms: list[str], vocabulary: Container[str]) -> list[str]:
    """Join neighbouring atoms into entries, leaving the fewest unknown atoms and then the fewest pieces."""
    best = [(0, 0, 0)]  # for each prefix: unknown atoms, pieces, where its last piece starts
    for end, atom in enumerate(atoms, 1):
        unknown, count, _ = best[-1]
        choice = (unknown + (atom not in vocabulary and _is_word(atom)), count + 1, end - 1)
        entry = atom
        for start in range(end - 2, max(end - _LONGEST_ENTRY, 0) - 1, -1):
            entry = atoms[start] + entry
            if entry in vocabulary:
                choice = min(choice, (best[start][0], best[start][1] + 1, start))
        best.append(choice)
    pieces, end = [], len(atoms)
    while end:
        start = best[end][2]
        pieces.append("".join(atoms[start:end]))
        end = start
    return pieces[::-1]


@functools.cache
def _atom_pattern() -> re.Pattern[str]:
    """Matches what is never divided: a marker, a word of a spaced script, or any other single character."""
    # \w leaves out the combining marks with which Indic scripts, Thai and Arabic write their vowels.
    marks = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark)[0] == "M")
    letter = rf"(?:[^\W{_UNSPACED}]|[{marks}\u200c\u200d{_SPOKEN_SYMBOLS}])"
    return re.compile(rf"</?\w+>|\[\w+\]|{letter}+(?:(?:'|(?<=\d)[.,:](?=\d)){letter}+)*|.")
