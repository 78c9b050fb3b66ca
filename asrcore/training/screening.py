"""Find the utterances whose transcripts do not fit their audio, and keep them from training the model."""

from functools import partial
from typing import NamedTuple

import numpy as np

from asrcore.corpus.model import Problem
from asrcore.features.batches import Frames
from asrcore.parallel import map_batches
from asrcore.phones import GARBAGE
from asrcore.recognizer.aligner import BatchAlignment, Transcripts, align_batch
from asrcore.recognizer.misfit import batch_misfits, largest_usual, misfit, usual_misfit
from asrcore.recognizer.model import Model
from asrcore.training.data import Data, Part, frame_count

_REMEDY = "Check that each transcript belongs to its audio, and that the audio is whole."
_FEWEST_OF_A_VOICE = 5  # utterances, to tell an unusual voice from wrong transcripts
_YARDSTICK_FRAMES = 100_000
_BENEFIT_OF_DOUBT = 1.15  # the model was trained on the yardstick, and not on the suspects
_ONE_WORD_BENEFIT = 1.25  # the misfit of so few frames varies more


def screened(model: Model, data: Data) -> tuple[Data, list[Problem]]:
    """The data without the utterances that could not be aligned, or whose misfit is far above the usual."""
    misfits = list(map_batches(partial(_misfits, model), data, "Checking transcripts"))
    every = np.concatenate(misfits)
    usual, limit = usual_misfit(every), largest_usual(every)
    kept = []
    problems: dict[str, Problem] = {}
    for part, values in zip(data, misfits, strict=True):
        accused = _accused(part, values / _allowances(part, values, usual, limit), limit)
        kept.append(part.without(accused))
        problems |= accused
    return kept, list(problems.values())


def _misfits(model: Model, part: Part) -> np.ndarray:
    return batch_misfits(model, part.batch, part.alignment)


def _allowances(part: Part, misfits: np.ndarray, usual: float, limit: float) -> np.ndarray:
    """(U,) An unusual voice fits badly in all its utterances. It is forgiven, unless all of them look wrong."""
    allowances = np.ones(len(misfits))
    for group in part.batch.groups:
        is_known = np.isfinite(misfits[group]).sum() >= _FEWEST_OF_A_VOICE
        if is_known and 0 < usual < (own := np.nanmedian(misfits[group])) < 1.5 * limit:
            allowances[group] = min(own / usual, 2)
    return allowances


def _accused(part: Part, misfits: np.ndarray, limit: float) -> dict[str, Problem]:
    problems = {}
    for id, value in zip(part.ids, misfits, strict=True):
        if id in part.transcripts and not value <= limit:
            cause = "the audio is too short for" if np.isnan(value) else "the audio does not match"
            problems[id] = Problem(id, f"{cause} its transcript", _REMEDY)
    return problems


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
    data = [_with_acquitted(part, hearing, suspects, limit) for part, hearing in zip(data, hearings, strict=True)]
    guilty = {id for part in data for id in part.ids if id not in part.transcripts}
    return data, [problem for problem in problems if problem.id in guilty]


class _Hearing(NamedTuple):
    alignment: BatchAlignment  # of the suspects
    misfits: dict[int, float]  # of the suspects, by their index in the batch
    yardstick: list[float]  # the misfits of a sample of the others


def _hearing(model: Model, suspects: Transcripts, stride: int, part: Part) -> _Hearing:
    frames = model.front_end(part.batch)
    accused = {index: id for index, id in enumerate(part.ids) if id in suspects and id not in part.transcripts}
    trial = align_batch(model, part.batch, {id: suspects[id] for id in accused.values()}, frames)
    misfit_in = partial(_misfit_of_known_words, model, frames)
    yardstick = [misfit_in(part.alignment, index) for index in range(0, len(part.ids), stride)]
    return _Hearing(trial, {index: misfit_in(trial, index) for index in accused}, yardstick)


def _misfit_of_known_words(model: Model, frames: Frames, alignment: BatchAlignment, index: int) -> float:
    """A word that the lexicon lacks fits badly even where it is right, so its frames do not count."""
    if np.isnan(alignment.log_likelihoods[index]):
        return np.nan
    states = alignment.states[alignment.rows(index)]
    known = model.tree.phone_of_state[states] != GARBAGE
    return misfit(model.acoustics(), frames.of(index)[known], states[known])


def _with_acquitted(part: Part, hearing: _Hearing, suspects: Transcripts, limit: float) -> Part:
    transcripts, alignment = dict(part.transcripts), part.alignment.copy()
    for index, value in hearing.misfits.items():
        id = part.batch.utterances[index].id
        allowed = limit * (_ONE_WORD_BENEFIT if len(suspects[id]) == 1 else 1)
        if value <= allowed and (found := hearing.alignment.of(index, suspects[id])):
            transcripts[id] = suspects[id]
            alignment.put(index, found, hearing.alignment.log_likelihoods[index])
    return Part(part.batch, transcripts, alignment)
