"""Words and their pronunciations."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property

from asrcore.artefacts import refuse_artefact
from asrcore.cache import fingerprint
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.language.lexicon_entries import FORMAT, Entries, Pronunciation, distinct, parse_entries
from asrcore.language.lexicon_layout import entry_lines
from asrcore.text import split_words

__all__ = ["Lexicon", "Pronunciation", "read_lexicon"]

MAX_PHONES = 2000  # toned Mandarin syllables, the largest usual set, are about 1,500

_MOST_TITLE_LINES = 5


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
            entries[key] = distinct(entries[key] + ways) if key in entries else ways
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
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]
        return cls(*parse_entries(lines, None))


def read_lexicon(path: PathLike) -> Lexicon:
    """Read the formats of CMUdict, Sphinx, Kaldi, HTK and Montreal Forced Aligner, or a spreadsheet's two columns."""
    refuse_artefact(path, "a lexicon")
    lexicon = Lexicon(*parse_entries(entry_lines(path), path))
    if not lexicon.entries:
        raise UserError("the lexicon has no words", FORMAT, path)
    if len(lexicon.phones) > MAX_PHONES:
        raise UserError(f"the lexicon has {len(lexicon.phones)} different phones", FORMAT, path)
    _refuse_title(lexicon, path)
    return lexicon


def _refuse_title(lexicon: Lexicon, path: PathLike) -> None:
    """A title reads as an entry whose phones are longer than any real one. It may have several lines."""
    first, *others = lexicon.entries
    others = others[min(_MOST_TITLE_LINES, len(others) // 10) :]
    title = lexicon.entries[first][0].phones
    longest = max((len(phone) for phone in title if phone.isalpha()), default=0)
    if longest > 4 and others and longest > 1 + max(map(len, lexicon.subset(others).phones)):
        cause = f'the first entry, "{lexicon.spellings[first]} {" ".join(title)}", looks like a title'
        raise UserError(cause, "Delete it, or start its line with #.", path)
