"""The ARPA file format of n-gram models: log10 probabilities and back-off weights, one n-gram a line."""

import bz2
import gzip
import logging
import lzma
import re
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from asrcore.artefacts import refuse_artefact
from asrcore.errors import UserError
from asrcore.files import PathLike, atomic_path, read_lines
from asrcore.language.ngram import END, MARKERS, MAX_ORDER, NEVER, NGramModel, Table
from asrcore.text import word_key

log = logging.getLogger(__name__)

_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,15})", re.IGNORECASE)
_SPACES = " \t"  # To SRILM and KenLM, a no-break or ideographic space is a letter like any other.
_FIELD = re.compile(f"[^{_SPACES}]+")
_IRSTLM_FORMATS = ("iARPA", "qARPA")  # laid out as ARPA is, with numbers that mean something else
_LN10 = np.log(10.0)
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def read_arpa(path: PathLike) -> NGramModel:
    refuse_artefact(path, "a language model")
    return _Reader(path).read()


def write_arpa(model: NGramModel, path: PathLike) -> None:
    """Write a model, compressed if the name ends in .gz, .xz or .bz2."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with atomic_path(Path(path)) as temporary, opener(temporary, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(_arpa_lines(model))


def _arpa_lines(model: NGramModel) -> Iterator[str]:
    tables, words = model.tables(), np.array(model.words, object)
    # Readers ignore the back-off weights of the highest order, and KenLM refuses a file with only one order.
    if tables[-1].backoff_cost.any() or model.order == 1:
        tables.append(Table(np.zeros((0, model.order + 1), int), np.zeros(0), np.zeros(0)))
    yield "\\data\\\n"
    yield from (f"ngram {order}={len(table.cost)}\n" for order, table in enumerate(tables, 1))
    for order, table in enumerate(tables, 1):
        yield f"\n\\{order}-grams:\n"
        logs, backoffs = (0.0 - table.cost / _LN10).tolist(), (table.backoff_cost / -_LN10).tolist()
        for ngram, log10, backoff in zip(zip(*words[table.words.T], strict=True), logs, backoffs, strict=True):
            yield f"{log10:.7g}\t{' '.join(ngram)}" + (f"\t{backoff:.7g}\n" if backoff else "\n")
    yield "\n\\end\\\n"


class _Vocabulary(dict[str, int]):
    """Ids of words as written. Spellings that have one key share an id."""

    def __init__(self) -> None:
        self.ids = {marker: index for index, marker in enumerate(MARKERS)}

    def __missing__(self, word: str) -> int:
        key = word.lower() if word.lower() in MARKERS else "".join(word_key(word).split()) or word
        self[word] = self.ids.setdefault(key, len(self.ids))
        return self[word]


class _Reader:
    def __init__(self, path: PathLike) -> None:
        self.path, self.lines = path, read_lines(path, _SPACES)
        self.number: int | None = None
        self.line = ""

    def read(self) -> NGramModel:
        counts, vocabulary = self._counts(), _Vocabulary()
        tables = [_with_markers(self._section(1, counts[0], vocabulary))]
        closed = dict(vocabulary) | {marker: index for index, marker in enumerate(MARKERS)}
        tables += [self._section(order, count, closed) for order, count in enumerate(counts[1:], 2)]
        if self.line.lower() != "\\end\\":
            raise self._error(f"expected \\end\\ but found {self._found()}")
        if merged := len(vocabulary) - len(set(vocabulary.values())):
            log.warning("%s: %d words differ from others only in case or form; they are merged", self.path, merged)
        return NGramModel.from_tables(list(vocabulary.ids), tables)

    def _error(self, cause: str, remedy: str = "The file is damaged or cut short: make it again.") -> UserError:
        return UserError(cause, remedy, self.path, self.number)

    def _found(self) -> str:
        return f'"{self.line[:60]}"' if self.line else "the end of the file"

    def _counts(self) -> list[int]:
        """Prose may come first, and may quote a header: the real one is followed by counts and then a section."""
        counts: list[int] = []
        in_header = False
        for number, line in self.lines:
            self.number, self.line = number, line
            if line.startswith(_IRSTLM_FORMATS):
                raise self._error(f"this is IRSTLM's {line[:5]} format", "Convert it: `compile-lm --text=yes IN OUT`.")
            match = _COUNT.fullmatch(self.line)
            if in_header and match and int(match[1]) == len(counts) + 1:
                counts.append(int(match[2]))
            elif in_header and counts and self.line.lower() == "\\1-grams:":
                if len(counts) > MAX_ORDER:
                    raise self._error(f"the order is {len(counts)}", f"Use a model of order {MAX_ORDER} or less.")
                return counts
            else:
                in_header, counts = self.line.lower() == "\\data\\", []
        raise UserError(
            "this is not an ARPA model: it has no \\data\\ line followed by n-gram counts and \\1-grams:",
            "`asrcore lm TEXT --out ARPA` makes one from text.",
            self.path,
        )

    def _section(self, order: int, count: int, ids: dict[str, int]) -> Table:
        words, logs, backoffs = array("i"), array("f"), array("f")
        if self.line.lower() == f"\\{order}-grams:":
            self._entries(order, ids, words, logs, backoffs)
        elif count:
            raise self._error(f"expected \\{order}-grams: but found {self._found()}")
        if len(logs) != count:
            raise self._error(f"the header promises {count} {order}-grams but there are {len(logs)}")
        cost, backoff_cost = (-_LN10 * np.array(values) for values in (logs, backoffs))
        return Table(np.array(words).reshape(-1, order), cost.clip(0, NEVER), backoff_cost.clip(-NEVER, NEVER))

    def _entries(self, order: int, ids: dict[str, int], words: array, logs: array, backoffs: array) -> None:
        """Read up to the next heading."""
        id_of, stop = ids.__getitem__, order + 1
        for number, line in self.lines:
            self.number = number
            if line[0] == "\\":
                self.line = line
                return
            fields = line.split() if line.isascii() else _FIELD.findall(line)
            try:
                log10, backoff = float(fields[0]), 0.0 if len(fields) == stop else float(fields[stop])
                if not (log10 < 0.01 and backoff < 1e30) or len(fields) > stop + 1:  # some tools round log 1 upward
                    raise ValueError
                words.extend(map(id_of, fields[1:stop]))
            except (ValueError, IndexError):
                expected = f"a log probability of at most 0, {order} word{'s' * (order > 1)} and an optional back-off"
                raise self._error(f'expected {expected} but found "{line[:60]}"') from None
            except KeyError as error:
                raise self._error(f"the word {error.args[0]} is not among the 1-grams") from None
            logs.append(log10)
            backoffs.append(backoff)
        self.line = ""


def _with_markers(unigrams: Table) -> Table:
    """Add the markers that a file lacks. Without </s>, a sentence may end anywhere."""
    absent = np.setdiff1d(np.arange(len(MARKERS), dtype=np.int32), unigrams.words)
    return unigrams.joined(Table(absent[:, None], np.where(absent == END, 0.0, NEVER), np.zeros(len(absent))))
