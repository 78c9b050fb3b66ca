"""Other spellings by which a name can be looked up."""

from asrcore.text import has_chinese


def search_keys(name: str) -> list[str]:
    """A Chinese name's pinyin, whole and as initials: 北京 is found by `beijing` and by `bj`."""
    if not has_chinese(name):
        return []
    from pypinyin import lazy_pinyin

    syllables = lazy_pinyin("".join(name.split()))
    return ["".join(syllables), "".join(syllable[0] for syllable in syllables)]
