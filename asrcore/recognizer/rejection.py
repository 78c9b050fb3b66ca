"""Reject a query that is no name on the list. Some name always wins, but it wins narrowly and fits badly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrcore.features.batches import Batch
from asrcore.recognizer.aligner import align_batch
from asrcore.recognizer.misfit import batch_misfits
from asrcore.recognizer.model import Model
from asrcore.recognizer.results import Hypothesis, Result
from asrcore.scoring.calibration import logistic, logit


def listing_evidence(model: Model, batch: Batch, results: Sequence[Result]) -> np.ndarray:
    """(2, R) the log odds of each result's name among the names, and its misfit, which is NaN if it has no name."""
    names = {result.id: result.hypotheses[0].words for result in results if result.words and result.complete}
    misfits = batch_misfits(model, batch, align_batch(model, batch, names))
    misfit_of = {utterance.id: value for utterance, value in zip(batch.utterances, misfits.tolist(), strict=True)}
    return np.array([logit([result.confidence for result in results]), [misfit_of[result.id] for result in results]])


def with_rejections(model: Model, batch: Batch, results: Sequence[Result]) -> list[Result]:
    """The batch's results, with no words where the query is more likely off the list than on it."""
    listed = np.nan_to_num(logistic(model.decoding.listed, *listing_evidence(model, batch, results)))
    return [_judged(result, chance) for result, chance in zip(results, listed.tolist(), strict=True)]


def _judged(result: Result, listed: float) -> Result:
    if listed >= 0.5 or not result.words:
        return replace(result, listed=listed)
    names = (each._replace(posterior=listed * each.posterior) for each in result.hypotheses if each.words)
    hypotheses = (Hypothesis("", (), 0.0, 1 - listed), *names)
    return replace(result, hypotheses=hypotheses, words=(), confidence=1 - listed, listed=listed)
