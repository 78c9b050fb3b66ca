"""What a selector may know: the recogniser's view of a pool, and the labels of earlier rounds. Never the truth."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from asrcore.adaptation.lineage import adaptations
from asrcore.adaptation.pool import Label, Labels, Pool
from asrcore.adaptation.self_training import SelfTraining
from asrcore.corpus.audio import duration
from asrcore.corpus.model import Corpus
from asrcore.errors import UserError
from asrcore.language.names import NameList
from asrcore.recognizer.model import Model
from asrcore.recognizer.results import Result
from asrcore.selection.greedy import Bags

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each part is computed when it is first asked for. Arrays of shape (U,) follow `ids`; a row is an index of it."""

    pool: Pool
    per_speaker: bool = False
    seed: int = 0
    labels: Labels = field(default_factory=dict)  # from earlier rounds
    asked: frozenset[str] = frozenset()  # in earlier rounds, answered or not
    only: tuple[str, ...] | None = None  # the ids of one speaker, in one of `parts`
    withheld: frozenset[str] = frozenset()  # part of the pool, but not to be asked for

    @property
    def ids(self) -> tuple[str, ...]:
        return self.pool.ids if self.only is None else self.only

    @property
    def speaker(self) -> str | None:
        return None if self.only is None else self.pool.corpus.by_id[self.only[0]].speaker

    @property
    def model(self) -> Model:
        return self.pool.model

    @property
    def has_names(self) -> bool:
        return isinstance(self.pool.grammar, NameList)

    @cached_property
    def parts(self) -> list["Evidence"]:
        """One for each speaker if selection is per speaker, and otherwise the whole."""
        if not self.per_speaker or self.only is not None:
            return [self]
        require_speakers(self.pool.corpus)
        speakers: dict[str | None, list[str]] = {}
        for id in self.ids:
            speakers.setdefault(self.pool.corpus.by_id[id].speaker, []).append(id)
        return [replace(self, only=tuple(ids)) for ids in speakers.values()]

    @cached_property
    def candidates(self) -> np.ndarray:
        """The rows that may be asked about, and have not been."""
        closed = self.asked | self.withheld
        return np.flatnonzero([id not in closed and id not in self.labels for id in self.ids])

    @cached_property
    def is_fresh(self) -> np.ndarray:
        """(U,) Whether a row is a candidate, and a copy of neither an earlier one nor one that has been asked about."""
        sounds = self.pool.sounds
        met = {sounds[id] for id in (*self.asked, *self.labels) if id in sounds}
        is_fresh = np.zeros(len(self.ids), bool)
        for row in self.candidates:
            is_fresh[row] = sounds[self.ids[row]] not in met
            met.add(sounds[self.ids[row]])
        return is_fresh

    @cached_property
    def seconds(self) -> np.ndarray:
        """(U,)"""
        durations = _durations(self.pool)
        return np.array([durations[id] for id in self.ids])

    @cached_property
    def results(self) -> list[Result]:
        return [self.pool.results[id] for id in self.ids]

    @cached_property
    def confidences(self) -> np.ndarray:
        """(U,)"""
        return np.array([result.confidence for result in self.results])

    @property
    def guessed_states(self) -> Mapping[str, np.ndarray]:
        """By id, the (T,) tied states in the forced alignment of the top hypothesis, if it has one."""
        return _guessed_states(self.pool)

    @cached_property
    def state_frames(self) -> Bags:
        """How many frames of each utterance lie in each tied state."""
        counted = [np.unique(self.guessed_states.get(id, np.zeros(0, int)), return_counts=True) for id in self.ids]
        states, frames = (np.concatenate(column) for column in zip(*counted, strict=True))
        return Bags(np.cumsum([0, *(len(each) for each, _ in counted)]), states.astype(np.int64), frames.astype(float))

    def after_self_training(self) -> "Evidence":
        """What is left to doubt when the model has learnt what it can without new labels, unless it is adapted."""
        if self.model.adapted or adaptations(self.model):
            return self
        return replace(self, pool=_self_trained(self.pool, frozenset(self.labels.items()), self.per_speaker))

    def guesses(self, rows: Iterable[int]) -> dict[str, Label]:
        """The top hypotheses of these rows, as machine labels."""
        return {self.ids[row]: Label(self.results[row].hypotheses[0].words, human=False) for row in rows}

    def shuffled(self, rows: np.ndarray) -> np.ndarray:
        return np.random.default_rng([self.seed, *self.ids[0].encode(errors="replace")]).permutation(rows)

    def highest_first(self, scores: np.ndarray) -> np.ndarray:
        """The candidates by their (U,) scores. Ties are mixed in a fixed way, as the order of ids favours a speaker."""
        mixed = np.random.default_rng(0).permutation(self.candidates)
        return mixed[np.argsort(-np.asarray(scores, float)[mixed], kind="stable")]


def require_speakers(corpus: Corpus) -> None:
    if not corpus.has_speakers:
        remedy = "Name the speakers (in utt2spk, or a `speaker` column), or leave out --per-speaker."
        raise UserError("the corpus does not say who speaks each utterance", remedy)


@lru_cache(maxsize=1)
def _self_trained(pool: Pool, labels: frozenset[tuple[str, Label]], per_speaker: bool) -> Pool:
    log.info("First learning what needs no labels, to see which errors remain.")
    return SelfTraining().heard(pool, dict(sorted(labels)), per_speaker)


@lru_cache(maxsize=2)
def _durations(pool: Pool) -> dict[str, float]:
    return {id: duration(pool.corpus.by_id[id]) for id in pool.ids}


@lru_cache(maxsize=2)
def _guessed_states(pool: Pool) -> dict[str, np.ndarray]:
    aligned = pool.align({id: label.words for id, label in pool.machine_labels().items()})
    return {id: alignment.states for id, alignment in aligned.items()}
