"""Propose pronunciations for a list of words or names."""

import logging
from collections.abc import Iterable
from pathlib import Path

from asrcore.errors import UserError
from asrcore.files import PathLike, write_text
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.names import NameList, read_names
from asrcore.language.pronounce import pronounce
from asrcore.text import split_words, word_key

logger = logging.getLogger(__name__)


def lexicon(
    words: PathLike | NameList | Iterable[str], out: PathLike | None = None, *, like: Lexicon | PathLike | None = None
) -> Lexicon:
    """A lexicon of every word in a list of words or names, written to `out`.

    Words that `like` has keep its pronunciations, and the others get new ones in its phones. Without it, Chinese gets
    pinyin phones and other languages are spelt. Words that cannot be pronounced are listed in a warning.
    """
    base = Lexicon({}, {}) if like is None else like if isinstance(like, Lexicon) else read_lexicon(like)
    wanted = _words_as_written(_names(words), base)
    new = pronounce(wanted.values(), base)
    result = base.subset(wanted).merged(new)
    if failed := [word for key, word in wanted.items() if key not in result]:
        logger.warning("no pronunciation for %d of %d words: %s", len(failed), len(wanted), " ".join(failed))
    if not result:
        raise UserError("none of the words can be pronounced", "Write numbers in words, in the lexicon's own script.")
    logger.info("%d words, %d of them newly pronounced", len(result), len(new))
    if out is not None:
        _write_new(Path(out), result.to_text())
    return result


def _write_new(out: Path, text: str) -> None:
    """People correct lexicons by hand, so one that differs is never replaced."""
    if out.is_file() and out.read_bytes() not in (b"", text.encode()):
        raise UserError("this file exists already", "Give --out another name, or delete the file.", out)
    write_text(out, text)


def _names(words: PathLike | NameList | Iterable[str]) -> Iterable[str]:
    if isinstance(words, NameList):
        return words.names
    return words if isinstance(words, Iterable) and not isinstance(words, str) else read_names(words).names


def _words_as_written(names: Iterable[str], base: Lexicon) -> dict[str, str]:
    """By key. A Chinese name stays whole, since a character's reading depends on its neighbours."""
    words: dict[str, str] = {}
    for token in (token for name in names for token in name.split()):
        keys = base.split(token) if token.isascii() or word_key(token) in base else split_words(token)
        for key in keys:
            words.setdefault(key, token if word_key(token) == key else key)
    return words
