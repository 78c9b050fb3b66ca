"""A selection's store of human labels: what was asked, and every answer ever given.

The store is one SQLite file that only grows. A correction is a new answer, so no label is lost or overwritten.
Each call opens its own connection, so that threads and processes can share a store, and commits before it returns.
"""

import json
import os
import re
import sqlite3
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from asrcore.artefacts import STORE_NAME, refuse_artefact
from asrcore.corpus.context import SelectionContext
from asrcore.corpus.model import Utterance
from asrcore.errors import UserError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"asrL")
MAX_LABEL_LENGTH = 20_000  # characters: some twenty minutes of speech
PAGE = "page"  # the source of answers typed into the labelling page
NO_SPEECH, UNUSABLE = "[no speech]", "[unusable]"  # what a person types into a file to say so

Status = Literal["labelled", "skipped", "unusable"]

_TABLES = {
    "rounds": "number INTEGER PRIMARY KEY, context TEXT NOT NULL",
    "requests": """number INTEGER PRIMARY KEY, round INTEGER NOT NULL REFERENCES rounds, id TEXT NOT NULL UNIQUE,
        audio BLOB NOT NULL, start REAL NOT NULL, end REAL, speaker TEXT, channel INTEGER, guess TEXT NOT NULL,
        confidence REAL, word_confidences TEXT NOT NULL, alternatives TEXT NOT NULL, held_out INTEGER NOT NULL""",
    "answers": """revision INTEGER PRIMARY KEY, id TEXT NOT NULL REFERENCES requests (id),
        status TEXT NOT NULL CHECK (status IN ('labelled', 'skipped', 'unusable')), text TEXT NOT NULL,
        source TEXT NOT NULL, seconds REAL, time REAL NOT NULL, counts INTEGER NOT NULL""",
}


@dataclass(frozen=True)
class Request:
    """An utterance that a person is asked to transcribe, with what the recogniser made of it."""

    utterance: Utterance
    guess: str = ""
    confidence: float | None = None
    word_confidences: tuple[float, ...] = ()  # one for each word of `guess.split()`, or none
    alternatives: tuple[str, ...] = ()  # the N-best list, best first
    held_out: bool = False  # in the random sample that is labelled first and serves as proof
    round: int = 0  # this and the next are set by the store, and count from 1
    number: int = 0

    @property
    def id(self) -> str:
        return self.utterance.id

    @property
    def clip(self) -> str:
        """Where the utterance's own audio file lies within the selection's folder."""
        safe_id = re.sub(r"[^A-Za-z0-9_-]", "_", self.id)[:80]
        return f"clips/{self.number:05d}_{safe_id}.wav"


class Answer(NamedTuple):
    """What a person said of an utterance. Labelled with empty text means that it holds no speech."""

    id: str
    status: Status
    text: str = ""
    source: str = PAGE  # or the path of an imported file
    seconds: float | None = None  # how long the person took
    time: float = 0.0  # when it was stored; until then, when a file's answer was given at the latest
    revision: int = 0  # this and the next are set by the store
    counts: bool = True  # False if it is kept for the record only, behind an answer that was there first


def typed_answer(id: str, text: str) -> Answer:
    """The answer that a text in a file stands for."""
    marker = _tidy(text).casefold()
    return Answer(id, "unusable" if marker == UNUSABLE else "labelled", "" if marker in (NO_SPEECH, UNUSABLE) else text)


class Merged(NamedTuple):
    """The ids that an import changed, and those where the store kept a later answer than the file's."""

    changed: list[str]
    outdated: list[str]


class LabelStore:
    """The labels of the selection in `directory`. The first `add_round` creates the file."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).absolute()
        self.path = self.directory / STORE_NAME

    @property
    def rounds(self) -> int:
        """How many rounds have been asked for: 0 if the folder is not a selection yet."""
        if not self.path.exists():
            return 0
        with self._connection() as db:  # Reading rolls back a first round that was cut short, and leaves no tables.
            if _is_blank(db):
                return 0
            self._check_format(db)
            return db.execute("SELECT count(*) FROM rounds").fetchone()[0]

    @property
    def context(self) -> SelectionContext:
        """How the latest round was selected."""
        with self._transaction() as db:
            (stored,) = db.execute("SELECT context FROM rounds ORDER BY number DESC").fetchone()
        return SelectionContext.from_json(stored)

    def numbered(self, requests: Sequence[Request]) -> list[Request]:
        """Those of the requests that `add_round` would store, with the numbers that it would give them."""
        known = {request.id for request in self.requests()} if self.rounds else set()
        new = sorted((request for request in requests if request.id not in known), key=lambda r: not r.held_out)
        return [replace(request, number=number) for number, request in enumerate(new, len(known) + 1)]

    def add_round(self, requests: Sequence[Request], context: SelectionContext) -> list[Request]:
        """Store the requests whose ids are new, held-out ones first, and return them numbered.

        This is the database alone: `workflow.asking.request_labels` also writes the sheet and the clips.
        """
        with self._transaction(write=True, create=True) as db:
            number = db.execute("INSERT INTO rounds (context) VALUES (?)", [context.to_json()]).lastrowid
            db.executemany(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                [(number, *_to_row(request)) for request in sorted(requests, key=lambda r: not r.held_out)],
            )
        return [request for request in self.requests() if request.round == number]

    def requests(self) -> list[Request]:
        """The requests of all rounds, in the order in which to label them."""
        with self._transaction() as db:
            return [_from_row(row) for row in db.execute("SELECT * FROM requests ORDER BY number")]

    def request(self, number: int) -> Request | None:
        with self._transaction() as db:
            return next(map(_from_row, db.execute("SELECT * FROM requests WHERE number = ?", [number])), None)

    def history(self, after: int = 0) -> list[Answer]:
        """Every answer ever given, oldest first, or those since the revision `after`."""
        with self._transaction() as db:
            return _answers(db, "revision > ?", after)

    def answers(self) -> dict[str, Answer]:
        """The answer that stands for each id that has one."""
        return _standing(self.history())

    def labels(self) -> dict[str, str]:
        """The text of each labelled utterance. Unlabelled, skipped and unusable ones are absent."""
        return {id: answer.text for id, answer in self.answers().items() if answer.status == "labelled"}

    def unusable(self) -> set[str]:
        return {id for id, answer in self.answers().items() if answer.status == "unusable"}

    def record(self, answer: Answer, seen: int | None = None) -> Answer:
        """Put an answer on disk, and return the one that stands afterwards.

        `seen` is the revision that the person had before them (0 for none). If another answer has come since, from
        another tab say, that one stands and this one is kept for the record. A skip never displaces a real answer.
        """
        with self._transaction(write=True) as db:
            before = _standing(_answers(db, "id = ?", answer.id)).get(answer.id)
            is_open = before is None or before.status == "skipped"
            is_informed = before is not None and seen in (None, before.revision)
            _append(db, answer, counts=is_open or (is_informed and answer.status != "skipped"))
            return _standing(_answers(db, "id = ?", answer.id))[answer.id]

    def merge(self, answers: Sequence[Answer], only_new: bool = False) -> Merged:
        """Take in the answers of a file: all of them, or on an error none. `only_new` passes over those seen before."""
        merged = Merged([], [])
        with self._transaction(write=True) as db:
            for answer in answers:
                earlier = _answers(db, "id = ?", answer.id)
                standing = _standing(earlier).get(answer.id)
                is_repeat = any(_says_the_same(answer, other) for other in earlier)
                if standing is not None and (_says_the_same(answer, standing) or (only_new and is_repeat)):
                    continue
                counts = standing is None or _supersedes(answer, standing, is_repeat)
                if counts or not is_repeat:
                    _append(db, answer, counts)
                (merged.changed if counts else merged.outdated).append(answer.id)
        return merged

    @contextmanager
    def _transaction(self, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        if create:
            self.directory.mkdir(parents=True, exist_ok=True)
        elif not self.path.is_file():
            refuse_artefact(self.directory, "a selection")
            raise UserError(
                f"not a selection: it has no {STORE_NAME}", "Make one with `asrcore select`.", self.directory
            )
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if create and _is_blank(db):
                _create_tables(db)
            self._check_format(db)
            yield db
            db.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut, too
                yield db
        except sqlite3.OperationalError as error:
            remedy = "Check that the disk has room and that you may write to the folder."
            raise UserError(f"cannot use the label store: {error}", remedy, self.path) from error
        except sqlite3.DatabaseError as error:
            remedy = "Restore it from a copy, or select into a new folder."
            raise UserError(f"not a label store, or a damaged one: {error}", remedy, self.path) from error

    def _check_format(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise UserError("not a label store of asrcore", "Move it away, or select into a new folder.", self.path)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            cause = f"a newer asrcore wrote this label store (format {version}; this one reads {FORMAT_VERSION})"
            raise UserError(cause, "Upgrade asrcore.", self.path)


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("PRAGMA schema_version").fetchone()[0] == 0


def _create_tables(db: sqlite3.Connection) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table, columns in _TABLES.items():
        db.execute(f"CREATE TABLE {table} ({columns})")
        for change in ("UPDATE", "DELETE"):
            db.execute(
                f"CREATE TRIGGER no_{change.lower()}_of_{table} BEFORE {change} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'a label store only grows'); END"
            )
    db.execute("CREATE INDEX answers_by_id ON answers (id)")


def _to_row(request: Request) -> tuple[Any, ...]:
    """The columns from `id` on. The utterance's transcript, if it has one, stays out."""
    u = request.utterance
    where = (
        os.fsencode(u.audio.absolute()),
        float(u.start),
        None if u.end is None else float(u.end),
        u.speaker,
        u.channel,
    )
    confidence = None if request.confidence is None else float(request.confidence)
    lists = json.dumps([float(c) for c in request.word_confidences]), json.dumps(request.alternatives)
    return (u.id, *where, request.guess, confidence, *lists, bool(request.held_out))


def _from_row(row: tuple[Any, ...]) -> Request:
    number, round, id, audio, start, end, speaker, channel, guess, confidence, words, alternatives, held_out = row
    utterance = Utterance(id, Path(os.fsdecode(audio)), start, end, speaker, channel=channel)
    lists = tuple(json.loads(words)), tuple(json.loads(alternatives))
    return Request(utterance, guess, confidence, *lists, held_out=bool(held_out), round=round, number=number)


def _answers(db: sqlite3.Connection, condition: str, value: str | int) -> list[Answer]:
    rows = db.execute(f"SELECT {', '.join(Answer._fields)} FROM answers WHERE {condition} ORDER BY revision", [value])
    return [Answer._make((*row[:-1], bool(row[-1]))) for row in rows]


def _append(db: sqlite3.Connection, answer: Answer, counts: bool) -> None:
    if len(answer.text) > MAX_LABEL_LENGTH:
        raise UserError(f"the label of {answer.id} has more than {MAX_LABEL_LENGTH:,} characters", "Shorten it.")
    if db.execute("SELECT 1 FROM requests WHERE id = ?", [answer.id]).fetchone() is None:
        raise UserError(f"{answer.id} is not in this selection")
    row = (answer.id, answer.status, _tidy(answer.text), answer.source, answer.seconds, time.time(), counts)
    db.execute("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)


def _standing(history: Sequence[Answer]) -> dict[str, Answer]:
    return {answer.id: answer for answer in history if answer.counts}


def _supersedes(imported: Answer, standing: Answer, is_repeat: bool) -> bool:
    """Whether a file's answer is a correction of the standing one, rather than a relic from before it."""
    if standing.status == "skipped" or standing.source == imported.source:
        return True
    return not is_repeat and (standing.source != PAGE or imported.time >= standing.time)


def _says_the_same(a: Answer, b: Answer) -> bool:
    return (a.status, _tidy(a.text)) == (b.status, _tidy(b.text))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
