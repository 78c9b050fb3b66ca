"""Find the utterances whose transcripts do not fit their audio, and keep them from training the model."""

from dataclasses import replace
from functools import partial

import numpy as np

from asrcore.corpus.model import Problem
from asrcore.parallel import map_batches
from asrcore.recognizer.misfit import batch_misfits, largest_usual, usual_misfit
from asrcore.recognizer.model import Model
from asrcore.training.data import Data, Part

_REMEDY = "Check that each transcript belongs to its audio, and that the audio is whole."


def screened(model: Model, data: Data) -> tuple[Data, list[Problem]]:
    """The data without the utterances that could not be aligned, or whose misfit is far above the usual."""
    misfits = list(map_batches(partial(_misfits, model), data, "Checking transcripts"))
    every = np.concatenate(misfits)
    usual, limit = usual_misfit(every), largest_usual(every)
    kept, problems = [], {}
    for part, values in zip(data, misfits, strict=True):
        values = values / _allowances(part, values, usual, limit)
        transcripts, alignment = dict(part.transcripts), part.alignment.copy()
        for index, utterance in enumerate(part.batch.utterances):
            if utterance.id in transcripts and not values[index] <= limit:
                cause = "the audio is too short for" if np.isnan(values[index]) else "the audio does not match"
                problems[utterance.id] = Problem(utterance.id, f"{cause} its transcript", _REMEDY)
                del transcripts[utterance.id]
                alignment.clear(index)
        kept.append(replace(part, transcripts=transcripts, alignment=alignment))
    return kept, list(problems.values())


def _allowances(part: Part, misfits: np.ndarray, usual: float, limit: float) -> np.ndarray:
    """(U,) An unusual voice fits badly in all its utterances. It is forgiven, unless all of them look wrong."""
    allowances = np.ones(len(misfits))
    for group in part.batch.groups:
        if np.isfinite(misfits[group]).sum() >= 5 and 0 < usual < (own := np.nanmedian(misfits[group])) < 1.5 * limit:
            allowances[group] = min(own / usual, 2)
    return allowances


def _misfits(model: Model, part: Part) -> np.ndarray:
    return batch_misfits(model, part.batch, part.alignment)
