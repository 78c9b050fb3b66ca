"""Utterances, a corpus of them, and the problems that some turn out to have."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, overload

from asrcore.errors import UserError

log = logging.getLogger(__name__)

MAX_FAILED_SHARE = 0.2
TOLERATED_FAILURES = 3  # in a handful of files a share means little


@dataclass(frozen=True)
class Utterance:
    """A stretch of a recording, in seconds. `text` is as the user wrote it, and None if nobody has."""

    id: str
    audio: Path
    start: float = 0.0
    end: float | None = None
    speaker: str | None = None
    text: str | None = None
    channel: int | None = None  # counted from 0
    recording: str | None = field(default=None, compare=False)  # its name, where the corpus gives it one


class Problem(NamedTuple):
    """Why one utterance cannot be used."""

    id: str
    cause: str
    remedy: str = ""


class Corpus(Sequence[Utterance]):
    """Utterances with distinct ids, sorted by id."""

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self._utterances = tuple(sorted(utterances, key=lambda utterance: utterance.id))
        self.by_id = {utterance.id: utterance for utterance in self._utterances}
        if len(self.by_id) < len(self._utterances):
            repeated = [id for id, count in Counter(utterance.id for utterance in self).items() if count > 1]
            raise UserError(f"several utterances have the same id: {some_of(repeated)}", "Give each its own id.")

    def __len__(self) -> int:
        return len(self._utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self._utterances)

    @overload
    def __getitem__(self, index: int) -> Utterance: ...
    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: int | slice) -> "Utterance | Corpus":
        return Corpus(self._utterances[index]) if isinstance(index, slice) else self._utterances[index]

    def __repr__(self) -> str:
        return f"<Corpus of {len(self)} utterances>"

    @property
    def has_speakers(self) -> bool:
        return bool(self) and all(utterance.speaker is not None for utterance in self)

    def subset(self, ids: Iterable[str]) -> "Corpus":
        wanted = set(ids)
        if unknown := wanted - self.by_id.keys():
            raise UserError(f"the corpus has no utterance {some_of(sorted(unknown))}", "Is it the right corpus?")
        return Corpus(self.by_id[id] for id in wanted)

    def without_text(self) -> "Corpus":
        return Corpus(replace(utterance, text=None) for utterance in self)

    def with_text(self, texts: Mapping[str, str]) -> "Corpus":
        """The corpus with these transcripts. Utterances that are not named keep theirs."""
        return Corpus(replace(utterance, text=texts.get(utterance.id, utterance.text)) for utterance in self)

    def transcripts(self) -> dict[str, str]:
        return {utterance.id: utterance.text for utterance in self if utterance.text is not None}


def some_of(names: Sequence[str], limit: int = 10) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def describe_problems(problems: Iterable[Problem], limit: int | None = None) -> str:
    """A line for each problem, under its remedy, and at most `limit` lines for each remedy."""
    by_remedy = defaultdict(list)
    for problem in problems:
        by_remedy[problem.remedy].append(f"  {problem.id}: {problem.cause}")
    lines = []
    for remedy, causes in by_remedy.items():
        lines += causes[:limit]
        if limit is not None and len(causes) > limit:
            lines.append(f"  and {len(causes) - limit:,} more")
        if remedy:
            lines.append(f"    {remedy}")
    return "\n".join(lines)


def stop_if_too_many(problems: Sequence[Problem], total: int) -> None:
    failed = len({problem.id for problem in problems})
    if failed and (failed >= total or failed > max(TOLERATED_FAILURES, MAX_FAILED_SHARE * total)):
        raise UserError(
            f"{failed:,} of {total:,} utterances cannot be used, which is more than {MAX_FAILED_SHARE:.0%}:",
            describe_problems(problems, limit=5),
        )


def report_problems(problems: Iterable[Problem], total: int) -> None:
    """Warn of the utterances that are left out of `total`, and stop if they are too many."""
    problems = list(problems)
    stop_if_too_many(problems, total)
    warn_of_problems(problems, total)


def warn_of_problems(problems: Sequence[Problem], total: int) -> None:
    if failed := len({problem.id for problem in problems}):
        log.warning("%d of %d utterances are left out:\n%s", failed, total, describe_problems(problems, limit=100))
