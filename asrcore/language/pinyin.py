"""Mandarin pronunciations from pypinyin, as initials and toned finals: 中文 is zh ong1 uen2."""

from functools import cache

from pypinyin import Style, lazy_pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials

# The "i" of zi and the "i" of zhi are two vowels of their own.
_APICAL = dict.fromkeys(["z", "c", "s"], "ii") | dict.fromkeys(["zh", "ch", "sh", "r"], "iii")
_NASALS = {"n": ("", "en"), "ng": ("", "en"), "m": ("m", "u"), "hm": ("h", "en"), "hng": ("h", "eng")}  # as in 嗯


def pinyin_phones(word: str) -> tuple[str, ...]:
    """No phones unless every character has a reading. A zero initial has no phone, and tone 5 is neutral."""
    characters = word.replace("·", "")  # parts foreign names
    syllables = lazy_pinyin(characters, Style.TONE3, errors="ignore", neutral_tone_with_five=True)
    if len(syllables) != len(characters):
        return ()
    return tuple(phone for syllable in syllables for phone in _syllable_phones(syllable))


@cache
def _syllable_phones(syllable: str) -> tuple[str, ...]:
    sound, tone = syllable[:-1], syllable[-1]
    initial, final = _NASALS.get(sound) or (to_initials(sound), to_finals(sound))
    final = (_APICAL.get(initial, final) if final == "i" else final) + tone
    return (initial, final) if initial else (final,)
