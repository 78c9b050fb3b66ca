"""From human labels to an adapted model: the steps that `adapt` and a simulation share."""

from asrcore.adaptation.pool import Adapter, Labels, Pool
from asrcore.adaptation.published import Map, MllrMap
from asrcore.adaptation.self_training import SelfTraining
from asrcore.corpus.model import Problem
from asrcore.recognizer.model import Model
from asrcore.selection.evidence import Evidence
from asrcore.selection.selector import Selector
from asrcore.training.data import Part
from asrcore.training.passes import aligned
from asrcore.training.screening import screened


def without_misfits(adapter: Adapter, pool: Pool, human: Labels) -> tuple[Pool, Labels, list[Problem]]:
    """The pool and the labels, less the utterances whose labels do not fit their audio, and those."""
    problems = [] if isinstance(adapter, Map | MllrMap) else _misfits(pool, human)  # the papers take every label
    left_out = {problem.id for problem in problems}
    return pool.without(left_out), {id: label for id, label in human.items() if id not in left_out}, problems


def _misfits(pool: Pool, human: Labels) -> list[Problem]:
    """By the test that training uses. A label with a new word cannot be judged by it.

    Speech that is new to a model can fit badly under the right words, so a suspect must also fail after adapting.
    """
    known = {id: label for id, label in human.items() if all(word in pool.model.lexicon for word in label.words)}
    if suspects := {problem.id for problem in _judged(pool.model, pool, known)}:
        adapted = SelfTraining(machine_labels=False, cross_validation=False, language=False)(pool, known)
        return [problem for problem in _judged(adapted, pool, known) if problem.id in suspects]
    return []


def _judged(model: Model, pool: Pool, labels: Labels) -> list[Problem]:
    words = {id: label.words for id, label in labels.items()}
    batches = [batch for batch in pool.speech.batches if any(utterance.id in words for utterance in batch.utterances)]
    parts = [Part.unaligned(batch, words) for batch in batches]
    return screened(model, aligned(model, parts))[1] if parts else []


def completed(adapter: Adapter, selector: Selector, evidence: Evidence, human: Labels) -> Labels:
    """The labels to give the adapter: the human ones, and the selector's machine labels if it has a use for them."""
    if isinstance(adapter, SelfTraining) or len(human) == len(evidence.ids):
        return human
    return selector.complete(evidence, human)


def learn(adapter: Adapter, selector: Selector, per_speaker: bool, pool: Pool, human: Labels, seed: int = 0) -> Model:
    return adapter(pool, completed(adapter, selector, Evidence(pool, per_speaker, seed), human), per_speaker)
