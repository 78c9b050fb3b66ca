"""Error rates: the fewest substitutions, deletions and insertions that turn a reference into a hypothesis."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrcore.errors import UserError
from asrcore.scoring.tokens import Tokens, Unit, comparable_tokens


class Pair(NamedTuple):
    """One column of an alignment. `said` is empty for an insertion, and `heard` for a deletion."""

    said: str
    heard: str


class Edits(NamedTuple):
    """One utterance's tokens, and the edits between them."""

    id: str
    said: Tokens
    heard: Tokens
    substitutions: int
    deletions: int
    insertions: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    def alignment(self) -> Iterator[Pair]:
        for step in Levenshtein.opcodes(self.said, self.heard):
            said, heard = self.said[step.src_start : step.src_end], self.heard[step.dest_start : step.dest_end]
            yield from map(Pair, said or ("",) * len(heard), heard or ("",) * len(said))


@dataclass(frozen=True)
class Score:
    """A system's errors on each utterance, in order of id. Rates are fractions, not percentages."""

    unit: Unit
    utterances: tuple[Edits, ...] = field(repr=False)

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array([edits.id for edits in self.utterances], dtype=object)

    @cached_property
    def errors(self) -> np.ndarray:
        return np.array([edits.errors for edits in self.utterances], dtype=np.int64)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(edits.said) for edits in self.utterances], dtype=np.int64)

    @property
    def said(self) -> list[str]:
        return [token for edits in self.utterances for token in edits.said]

    @property
    def length(self) -> int:
        return int(self.lengths.sum())

    @property
    def substitutions(self) -> int:
        return sum(edits.substitutions for edits in self.utterances)

    @property
    def deletions(self) -> int:
        return sum(edits.deletions for edits in self.utterances)

    @property
    def insertions(self) -> int:
        return sum(edits.insertions for edits in self.utterances)

    @property
    def rate(self) -> float:
        """(S + D + I) / N, with N the length of the references, or 1 if they are empty."""
        return int(self.errors.sum()) / max(self.length, 1)

    @property
    def sentence_error(self) -> float:
        """The share of utterances with any error."""
        return int(np.count_nonzero(self.errors)) / max(len(self.utterances), 1)

    def by_speaker(self, speakers: Mapping[str, str]) -> dict[str, "Score"]:
        """Split the score by each utterance's speaker."""
        groups = defaultdict(list)
        for edits in self.utterances:
            groups[speakers.get(edits.id, "unknown")].append(edits)
        return {speaker: Score(self.unit, tuple(groups[speaker])) for speaker in sorted(groups)}

    def confusions(self) -> Counter[Pair]:
        """How often each substitution, deletion and insertion was made."""
        wrong = (edits for edits in self.utterances if edits.errors)
        return Counter(pair for edits in wrong for pair in edits.alignment() if pair.said != pair.heard)

    def __repr__(self) -> str:
        edits = f"{self.substitutions} substituted, {self.deletions} deleted, {self.insertions} inserted"
        return f"<Score: {self.rate:.2%} {self.unit} error; of {self.length}, {edits}>"


def score_transcripts(reference: Mapping[str, str], hypotheses: Mapping[str, str], unit: Unit = "word") -> Score:
    """Score every utterance of the reference. One with no hypothesis counts as deleted."""
    if unit not in get_args(Unit):
        raise UserError(f"cannot count errors by {unit!r}", "Use 'word' or 'character'.")
    return Score(unit, tuple(_edits(id, reference[id], hypotheses.get(id, ""), unit) for id in sorted(reference)))


def _edits(id: str, reference: str, hypothesis: str, unit: Unit) -> Edits:
    said, heard = comparable_tokens(reference, hypothesis, unit)
    kinds = [step[0] for step in Levenshtein.editops(said, heard).as_list()]
    return Edits(id, said, heard, kinds.count("replace"), kinds.count("delete"), kinds.count("insert"))
