"""Pronunciations for words that a lexicon lacks, by whichever method fits that lexicon."""

import unicodedata
from collections.abc import Callable, Iterable

from asrcore.cache import cached_arrays, code_digest
from asrcore.language.graphones import Symbols
from asrcore.language.joint_sequence import Pronouncer, learn_graphones
from asrcore.language.lexicon import Lexicon
from asrcore.language.lexicon_entries import Entries, Pronunciation
from asrcore.language.ngram import NGramModel
from asrcore.text import has_chinese, word_key

Rule = Callable[[str], Symbols]

_UNSPOKEN = "'-.·\u200c\u200d"
_SAMPLE = 200


def pronounce(words: Iterable[str], lexicon: Lexicon | None = None) -> Lexicon:
    """A lexicon of just the words that `lexicon` lacks, in its phones. A word that cannot be pronounced is absent.

    With no lexicon, a list that is mostly Chinese gets pinyin phones, and any other is spelt.
    """
    new = {word for word in words if lexicon is None or word_key(word) not in lexicon}
    if not new:
        return Lexicon({}, {})
    if not lexicon:
        return lexicon_by_rule(new, _pinyin if 2 * sum(bool(has_chinese(word)) for word in new) > len(new) else letters)
    rule = next((rule for rule in (letters, _pinyin) if _follows(lexicon, rule)), None)
    return lexicon_by_rule(new, _within(lexicon.phones, rule) if rule else _learnt_rule(lexicon))


def lexicon_by_rule(words: Iterable[str], rule: Rule) -> Lexicon:
    """The words for whose keys `rule` gives phones."""
    spellings = {word_key(word): word for word in sorted(set(words), reverse=True) if word.split() == [word]}
    entries: Entries = {key: (Pronunciation(phones),) for key in sorted(spellings) if (phones := rule(key))}
    return Lexicon(entries, {key: spellings[key] for key in entries})


def letters(key: str) -> Symbols:
    """The letters of a word, or none if it holds anything else that is spoken."""
    said = tuple(character for character in key if character not in _UNSPOKEN)
    return said if all(unicodedata.category(character)[0] in "LM" for character in said) else ()


def _pinyin(key: str) -> Symbols:
    if not has_chinese(key):
        return ()
    from asrcore.language.pinyin import pinyin_phones  # its tables take a while to load

    return pinyin_phones(key)


def _follows(lexicon: Lexicon, rule: Rule) -> bool:
    """Whether a rule gives nine in ten of a sample of the lexicon's entries."""
    sample = list(lexicon.entries.items())[:: max(len(lexicon) // _SAMPLE, 1)]
    return sum(rule(key) in [way.phones for way in ways] for key, ways in sample) >= 0.9 * len(sample)


def _within(phones: Symbols, rule: Rule) -> Rule:
    """The rule, held to a phone set. A final that the set lacks in one tone takes another."""
    nearest = {phone[:-1] + tone: phone for phone in phones if phone[-1].isdigit() for tone in "12345"}
    nearest |= {phone: phone for phone in phones}

    def held(key: str) -> Symbols:
        wanted = rule(key)
        return tuple(nearest[phone] for phone in wanted) if nearest.keys() >= set(wanted) else ()

    return held


def _learnt_rule(lexicon: Lexicon) -> Rule:
    def learn() -> NGramModel:
        return learn_graphones([(_symbols(key), way.phones) for key, ways in lexicon.entries.items() for way in ways])

    arrays = cached_arrays("graphones", lexicon.fingerprint + code_digest(__name__), lambda: learn().to_arrays())
    pronouncer = Pronouncer(NGramModel.from_arrays(arrays))

    def learnt(key: str) -> Symbols:
        unseen_accents = {mark for mark in _symbols(key) if len(mark) == 1 and unicodedata.combining(mark)}
        unseen_accents -= pronouncer.choices.keys()
        return pronouncer.phones(tuple(symbol for symbol in _symbols(key) if symbol not in unseen_accents))

    return learnt


def _symbols(key: str) -> Symbols:
    """What the learnt model reads: pinyin for Chinese, else letters with their accents (and Hangul) taken apart."""
    return _pinyin(key) or letters(unicodedata.normalize("NFD", key))
