"""Fit a model's decoding settings to held-out speech: the weights first, and then the confidences under them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from rapidfuzz.distance import Levenshtein

from asrcore.features.batches import Batch, Speech
from asrcore.language.names import NameList
from asrcore.parallel import map_batches
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import DecodeSettings, Grammar, Model
from asrcore.recognizer.rejection import listing_evidence
from asrcore.recognizer.results import RIVALS, Result, read_lattice, sentence, shares
from asrcore.scoring.calibration import expected_calibration_error, fit_logistic, logistic, logit, roc_area
from asrcore.scoring.errors import score_transcripts
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import best_paths
from asrcore.search.pruning import oracle_errors

_STEPS = np.mgrid[-4:5, -4:5]  # from the present LM weight, and from the present word penalty
_WEIGHT_STEP, _PENALTY_STEP = 1.1, 0.5  # a factor, and a difference
_UNCALIBRATED = (0.0, 1.0)


class Quality(NamedTuple):
    """Of whole names or, for sentences, of words."""

    error: float
    calibration_error: float
    roc_area: float


@dataclass(frozen=True)
class Tuning:
    """The figures are those of the speech that was tuned on, and so a little too good."""

    model: Model
    before: Quality
    after: Quality
    oracle_error: float  # in words, of the best paths in the lattices
    rejection_area: float | None  # under the ROC curve of listed against unlisted queries


class _Example(NamedTuple):
    id: str
    lattice: Lattice
    complete: bool
    text: str
    said: tuple[str, ...]


def fit_settings(recognizer: Recognizer, speech: Speech, transcripts: Mapping[str, str]) -> Tuning:
    """Every utterance of the speech needs a transcript."""
    model, grammar, normalised = recognizer.model, recognizer.grammar, recognizer.normalise(speech)
    examples = _decoded(recognizer, normalised, transcripts)
    before, tuned, rejection_area = _quality(model, grammar, examples), model, None
    # Weights also change what the search prunes, which lattices do not show. So a decode must bear the gain out.
    if (proposed := _with_best_weights(model, grammar, examples)).decoding != model.decoding:
        again = _decoded(Recognizer(proposed, grammar), speech, transcripts)
        saved = _errors(grammar, examples, model.decoding) - _errors(grammar, again, proposed.decoding)
        if saved.sum() > np.linalg.norm(saved):  # its standard error
            tuned, examples = proposed, again
    if isinstance(grammar, NameList):
        tuned = _changed(tuned, posterior_scale=_best_scale(tuned, grammar, examples))
        tuned, rejection_area = _with_rejection(tuned, grammar, normalised, examples)
    else:
        posteriors, right = _judge(_read(_changed(tuned, word_confidence=_UNCALIBRATED), grammar, examples), examples)
        tuned = _changed(tuned, word_confidence=fit_logistic(model.decoding.word_confidence, right, logit(posteriors)))
    oracle = sum(oracle_errors(each.lattice, each.said) for each in examples)
    after = _quality(tuned, grammar, examples)
    return Tuning(tuned, before, after, oracle / max(sum(len(each.said) for each in examples), 1), rejection_area)


def _decoded(recognizer: Recognizer, speech: Speech, transcripts: Mapping[str, str]) -> list[_Example]:
    split = recognizer.model.lexicon.split
    return [
        _Example(id, result.lattice, result.complete, transcripts[id], tuple(split(transcripts[id])))
        for id, result in recognizer.decode(speech, lattices=True).items()
        if result.lattice is not None
    ]


def _changed(model: Model, **changes: Any) -> Model:
    return replace(model, decoding=msgspec.structs.replace(model.decoding, **changes))


def _with_best_weights(model: Model, grammar: Grammar, examples: Sequence[_Example]) -> Model:
    """The errors are averaged over neighbouring weights, and each step away from the present ones must save one.

    Otherwise chance would choose: the count is ragged, by as much as the differences that matter.
    """
    weight, penalty = model.decoding.lm_weight, model.decoding.word_penalty
    trials = [
        _changed(model, lm_weight=round(weight * _WEIGHT_STEP**up, 2), word_penalty=penalty + _PENALTY_STEP * across)
        for up, across in _STEPS.reshape(2, -1).T.tolist()
    ]
    errors = map_batches(partial(_errors, grammar, examples), [trial.decoding for trial in trials], "Trying weights")
    padded = np.pad(np.reshape([each.sum() for each in errors], _STEPS.shape[1:]), 1, mode="edge")
    smoothed = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).mean(axis=(2, 3))
    return trials[(smoothed + np.abs(_STEPS).sum(axis=0)).argmin()]


def _errors(grammar: Grammar, examples: Sequence[_Example], settings: DecodeSettings) -> np.ndarray:
    """(U,) of each utterance's best path under these settings."""
    errors = np.zeros(len(examples), int)
    for row, each in enumerate(examples):
        lattice, costs = each.lattice, each.lattice.costs(settings)
        path = best_paths(lattice, costs, 1)[0].links
        if isinstance(grammar, NameList):
            errors[row] = tuple(lattice.words[word] for word in lattice.links["word"][path] if word >= 0) != each.said
        else:
            heard = [lattice.words[word] for word in sentence(lattice, costs, path, settings).word]
            errors[row] = Levenshtein.distance(each.said, heard)
    return errors


def _read(model: Model, grammar: Grammar, examples: Sequence[_Example], nbest: int = 1) -> list[Result]:
    return [read_lattice(each.id, each.lattice, each.complete, model, grammar, nbest) for each in examples]


def _judge(results: Sequence[Result], examples: Sequence[_Example]) -> tuple[list[float], list[bool]]:
    """Each recognised word's confidence, and whether it is right."""
    confidences, right = [], []
    for result, example in zip(results, examples, strict=True):
        confidences += [word.confidence or 0.0 for word in result.words]
        for step in Levenshtein.opcodes(example.said, result.hypotheses[0].words):
            right += [step.tag == "equal"] * (step.dest_end - step.dest_start)
    return confidences, right


def _names_right(results: Sequence[Result], examples: Sequence[_Example]) -> np.ndarray:
    return np.array([result.hypotheses[0].words == each.said for result, each in zip(results, examples, strict=True)])


def _quality(model: Model, grammar: Grammar, examples: Sequence[_Example]) -> Quality:
    results = _read(model, grammar, examples)
    score = score_transcripts({each.id: each.text for each in examples}, {each.id: each.text for each in results})
    if isinstance(grammar, NameList):
        error, judged = score.sentence_error, ([each.confidence for each in results], _names_right(results, examples))
    else:
        error, judged = score.rate, _judge(results, examples)  # type: ignore[assignment]
    return Quality(error, expected_calibration_error(*judged), roc_area(*judged))


def _best_scale(model: Model, names: NameList, examples: Sequence[_Example]) -> float:
    """The scale with the least squared error in its posteriors. A log loss would be ruled by a few sure mistakes."""
    from scipy.optimize import minimize_scalar

    results, start = _read(model, names, examples, RIVALS), np.log(model.decoding.posterior_scale)
    costs = [[*(each.cost for each in result.hypotheses), model.decoding.beam] for result in results]
    right = _names_right(results, examples)

    def loss(log_scale: float) -> float:
        posteriors = np.array([shares(some, np.exp(log_scale))[0] for some in costs])
        return np.square(posteriors - right).sum() + (log_scale - start) ** 2 / 4

    return round(float(np.exp(minimize_scalar(loss, bounds=(-4, 4)).x)), 3)


def _with_rejection(
    model: Model, names: NameList, speech: Speech, examples: Sequence[_Example]
) -> tuple[Model, float | None]:
    """Take every fourth name that was said off the list, and learn to tell those queries from the rest."""
    meant = {each.id: names.name_of(each.said) for each in examples}
    removed = {name for name, _ in Counter(name for name in meant.values() if name is not None).most_common()[3::4]}
    if not removed:
        return model, None
    kept = [name for name in range(len(names)) if name not in removed]
    shorter = Recognizer(model, NameList([names.names[name] for name in kept], names.weights[kept]))
    ids, parts = zip(*map_batches(partial(_evidence, shorter), speech.batches, "Learning to reject"), strict=True)
    evidence, listed = np.hstack(parts), set(kept)
    is_listed = np.array([meant[id] in listed for some in ids for id in some])
    named = np.isfinite(evidence[1])
    weights = fit_logistic(model.decoding.listed, is_listed[named], *evidence[:, named])
    return _changed(model, listed=weights), roc_area(np.nan_to_num(logistic(weights, *evidence)), is_listed)


def _evidence(recognizer: Recognizer, batch: Batch) -> tuple[list[str], np.ndarray]:
    results = recognizer.decode_batch(batch)
    return [result.id for result in results], listing_evidence(recognizer.model, batch, results)
