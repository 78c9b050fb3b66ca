"""The default adapter: learn from human and machine labels, label the doubtful utterances again, and repeat.

A model repeats the errors that it was adapted on. So those utterances are split in folds, and each is labelled by a
model that has learnt from everything but that fold.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec

from asrcore.adaptation.caution import cross_validated, usual_caution
from asrcore.adaptation.grammar import adapted_names, adapted_ngram, hedged, with_grammar
from asrcore.adaptation.passes import align_labels
from asrcore.adaptation.pool import Label, Labels, Pool
from asrcore.adaptation.structural_map import StructuralMap
from asrcore.language.names import NameList
from asrcore.recognizer.model import DecodeSettings, Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.results import Result
from asrcore.scoring.errors import score_transcripts

log = logging.getLogger(__name__)

_FOLDS = 4
_SURE = 0.9  # An utterance with this confidence is not decoded again.
_EFFORTS = ((0.85, 0.25), (0.95, 0.5))  # shares of the search's beam and active states: in the first round, and later
_SETTLED = 0.15  # A round that changes less than this share of the machine's words is the last.
# Covariances of their own make each speaker as large as a whole model. They are for a few, or for those who say much.
_FEW_SPEAKERS, _MANY_FRAMES = 8, 60_000


@dataclass(frozen=True)
class SelfTraining:
    """It reads only the human labels, and labels every other utterance of the pool itself. Each part has a switch."""

    rounds: int = 3  # at most, of decoding the doubtful utterances again
    machine_labels: bool = True
    folds: bool = True
    confidence: bool = True  # a machine-labelled word counts by its confidence
    structure: bool = True
    covariances: bool = True
    cross_validation: bool = True
    acoustic: bool = True
    language: bool = True

    def __call__(self, pool: Pool, labels: Labels, per_speaker: bool = False) -> Model:
        return self._taught(pool, labels, per_speaker, self.cross_validation).finished()

    def heard(self, pool: Pool, labels: Labels, per_speaker: bool = False) -> Pool:
        """The pool as the adapted model hears it, with results that no model has learnt by heart."""
        student = self._taught(pool, labels, per_speaker, cross_validate=False)
        heard = pool.heard_by(student.acoustic_model())
        heard.results = pool.results | student.results
        return heard

    def _taught(self, pool: Pool, labels: Labels, per_speaker: bool, cross_validate: bool) -> "_Student":
        student = _Student(self, pool, {id: label for id, label in labels.items() if label.human}, per_speaker)
        student.learn()  # The next alignment is better for it.
        if self.machine_labels and (rest := [id for id in pool.ids if id not in student.human]):
            # `select` has left the whole pool's results in the cache. It did not run if nearly all is transcribed.
            results = pool.results if len(rest) > len(student.human) else pool.decode(set(rest))
            student.take({id: results[id] for id in rest})
            folds = _FOLDS if self.folds else 1
            for number in range(self.rounds):
                log.info("Labelling the rest of the pool: round %d of at most %d.", number + 1, self.rounds)
                before, doubtful = student.machine_texts(), [id for id in rest if not _is_sure(student.results[id])]
                for part in filter(None, (doubtful[fold::folds] for fold in range(folds))):
                    student.relabel(part, *_EFFORTS[number > 0])
                if score_transcripts(before, student.machine_texts()).rate < _SETTLED:
                    break
        student.learn(cross_validate)
        return student


class _Student:
    """The labels so far, and the latest model. Each is estimated afresh from `start`, so nothing counts twice."""

    def __init__(self, settings: SelfTraining, pool: Pool, human: Labels, per_speaker: bool) -> None:
        self.settings, self.pool, self.human, self.per_speaker = settings, pool, human, per_speaker
        typed = {word for label in human.values() for word in label.words}
        self.model = self.start = with_new_words(pool.model, typed, quietly=True)  # `adapt` shows them in its result
        self.machine: dict[str, Label] = {}
        self.results: dict[str, Result] = {}  # that the machine's labels came from
        covariances = settings.covariances and (not per_speaker or _deserve_covariances(pool))
        self.update = StructuralMap(usual_caution(pool, per_speaker), settings.structure, covariances)

    def learn(self, cross_validate: bool = False) -> None:
        if not self.settings.acoustic:
            return
        aligned = align_labels(self.model, self.pool.speech, {**self.machine, **self.human})
        update: StructuralMap | None = self.update
        if cross_validate:
            update = cross_validated(self.update, self.start, self.model, self.pool, aligned, self.per_speaker)
        self.model = update.fit(self.start, self.model, aligned, self.per_speaker) if update else self.start

    def relabel(self, ids: list[str], beam: float, active: float) -> None:
        """With the pool's own grammar: under adapted priors, a name that is often misheard would be heard ever more."""
        for id in ids if self.settings.folds else ():
            del self.machine[id]
        self.learn()
        teacher = replace(self.acoustic_model(), decoding=_quicker(self.model.decoding, beam, active))
        self.take(self.pool.heard_by(teacher).decode(set(ids)))

    def take(self, results: Mapping[str, Result]) -> None:
        self.machine |= {id: self._label(result) for id, result in results.items()}
        self.results |= results

    def machine_texts(self) -> dict[str, str]:
        return {id: " ".join(label.words) for id, label in self.machine.items()}

    def finished(self) -> Model:
        grammar, labels = self.pool.grammar, {**self.machine, **self.human}
        if self.settings.language and not isinstance(grammar, NameList):
            return with_grammar(self.model, grammar, adapted_ngram(grammar, labels, self.model.lexicon))
        if self.settings.language and isinstance(grammar, NameList) and labels.keys() >= set(self.pool.ids):
            return with_grammar(self.acoustic_model(), grammar, hedged(grammar, adapted_names(grammar, labels)))
        return self.acoustic_model()

    def acoustic_model(self) -> Model:
        """The latest model, without the new words, for which a large graph would have to be compiled again."""
        return replace(self.model, lexicon=self.pool.model.lexicon)

    def _label(self, result: Result) -> Label:
        """A wrong word does more harm than a right one does good, so it counts by the square of its confidence.

        Hearing no words is too often a failure to be learnt from.
        """
        weights = tuple((word.confidence or 0.0) ** 2 if self.settings.confidence else 1.0 for word in result.words)
        return Label(result.hypotheses[0].words, False, float(bool(weights)), weights)


def _is_sure(result: Result) -> bool:
    return bool(result.words) and result.confidence >= _SURE


def _quicker(settings: DecodeSettings, beam: float, active: float) -> DecodeSettings:
    """Without a second pass, as the model knows these speakers already."""
    beam, max_active = beam * settings.beam, math.ceil(active * settings.max_active)
    return msgspec.structs.replace(settings, beam=beam, max_active=max_active, second_pass=False)


def _deserve_covariances(pool: Pool) -> bool:
    speakers = len({utterance.speaker for utterance in pool.corpus})
    return speakers <= _FEW_SPEAKERS or sum(pool.frame_counts.values()) >= speakers * _MANY_FRAMES


ABLATIONS = {
    "without machine labels": SelfTraining(machine_labels=False),
    "without decoding again": SelfTraining(rounds=0),
    "without folds": SelfTraining(folds=False),
    "without confidence weights": SelfTraining(confidence=False),
    "without structural priors": SelfTraining(structure=False),
    "without covariances": SelfTraining(covariances=False),
    "without cross-validation": SelfTraining(cross_validation=False),
    "acoustic only": SelfTraining(language=False),
    "language only": SelfTraining(acoustic=False),
}
