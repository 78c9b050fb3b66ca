"""Find the utterances whose transcripts do not fit their audio, and keep them from training the model."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from asrcore.corpus.model import Problem
from asrcore.parallel import map_batches
from asrcore.phones import GARBAGE
from asrcore.recognizer.aligner import BatchAlignment, Transcripts, align_batch
from asrcore.recognizer.misfit import batch_misfits, largest_usual, misfit, usual_misfit
from asrcore.recognizer.model import Model
from asrcore.training.data import Data, Part, frame_count

_REMEDY = "Check that each transcript belongs to its audio, and that the audio is whole."
_YARDSTICK_FRAMES = 100_000
_BENEFIT_OF_DOUBT = 1.15  # the model was trained on the yardstick, and not on the suspects
_ONE_WORD = 1.25  # likewise: the misfit of so few frames varies more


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


def reconsidered(
    model: Model, data: Data, transcripts: Transcripts, problems: list[Problem]
) -> tuple[Data, list[Problem]]:
    """Take back the utterances that monophones accused, if this better model, trained without them, finds no fault."""
    if not problems:
        return data, problems
    suspects = {problem.id: transcripts[problem.id] for problem in problems}
    stride = max(frame_count(data) // _YARDSTICK_FRAMES, 1)
    hearings = list(map_batches(partial(_hearing, model, suspects, stride), data, "Checking transcripts"))
    limit = _BENEFIT_OF_DOUBT * largest_usual(np.concatenate([hearing.yardstick for hearing in hearings]))
    kept, guilty = [], set()
    for part, hearing in zip(data, hearings, strict=True):
        own, alignment = dict(part.transcripts), part.alignment.copy()
        for index, value in hearing.misfits.items():
            id = part.batch.utterances[index].id
            allowed = limit * (_ONE_WORD if len(suspects[id]) == 1 else 1)
            if value <= allowed and (found := hearing.alignment.of(index, suspects[id])):
                own[id] = suspects[id]
                alignment.put(index, found, hearing.alignment.log_likelihoods[index])
            else:
                guilty.add(id)
        kept.append(replace(part, transcripts=own, alignment=alignment))
    return kept, [problem for problem in problems if problem.id in guilty]


class _Hearing(NamedTuple):
    alignment: BatchAlignment  # of the suspects
    misfits: dict[int, float]  # of the suspects, by their index in the batch
    yardstick: list[float]  # the misfits of a sample of the others


def _hearing(model: Model, suspects: Transcripts, stride: int, part: Part) -> _Hearing:
    frames, ids = model.front_end(part.batch), [utterance.id for utterance in part.batch.utterances]
    accused = {index: id for index, id in enumerate(ids) if id in suspects and id not in part.transcripts}
    trial = align_batch(model, part.batch, {id: suspects[id] for id in accused.values()}, frames)

    def judged(alignment: BatchAlignment, index: int) -> float:
        """A word that the lexicon lacks fits badly even where it is right, so its frames do not count."""
        if np.isnan(alignment.log_likelihoods[index]):
            return np.nan
        states = alignment.states[alignment.rows(index)]
        known = model.tree.phone_of_state[states] != GARBAGE
        return misfit(model.acoustics(), frames.of(index)[known], states[known])

    yardstick = [judged(part.alignment, index) for index in range(0, len(ids), stride)]
    return _Hearing(trial, {index: judged(trial, index) for index in accused}, yardstick)


def _allowances(part: Part, misfits: np.ndarray, usual: float, limit: float) -> np.ndarray:
    """(U,) An unusual voice fits badly in all its utterances. It is forgiven, unless all of them look wrong."""
    allowances = np.ones(len(misfits))
    for group in part.batch.groups:
        if np.isfinite(misfits[group]).sum() >= 5 and 0 < usual < (own := np.nanmedian(misfits[group])) < 1.5 * limit:
            allowances[group] = min(own / usual, 2)
    return allowances


def _misfits(model: Model, part: Part) -> np.ndarray:
    return batch_misfits(model, part.batch, part.alignment)
