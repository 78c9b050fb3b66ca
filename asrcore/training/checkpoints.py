"""Training's state after its latest stage, kept in the cache so that a killed run can resume."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from asrcore.cache import Arrays, code_digest, find_arrays, fingerprint, remove_arrays, store_arrays
from asrcore.corpus.model import Problem
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.aligner import BatchAlignment
from asrcore.recognizer.model import Model
from asrcore.recognizer.storage import from_arrays, to_arrays
from asrcore.training.data import Data, Part
from asrcore.training.settings import STAGES, Stage, TrainSettings

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    stage: Stage  # the latest one to finish
    model: Model
    data: Data
    misfits: list[Problem]


class _Notes(msgspec.Struct):
    model: str
    misfits: list[Problem]
    transcribed: list[list[str]]  # for each part, the ids that are still in use
    transformed: list[list[bool] | None]  # for each part, which groups have a transform


class Checkpoints:
    """They belong to one run: the same audio, speakers, transcripts, lexicon, settings and code."""

    def __init__(self, data: Data, lexicon: Lexicon, settings: TrainSettings) -> None:
        self._data = data
        contents = [(part.batch.key, part.batch.groups, part.transcripts) for part in data]
        code = code_digest("asrcore.training.pipeline")
        self._key = fingerprint(*contents, lexicon.fingerprint, settings, code)

    def latest(self) -> Progress | None:
        for stage in reversed(STAGES):
            if arrays := find_arrays(f"training-{stage}", self._key):
                log.info("Resuming an earlier run after its %s stage", stage)
                notes = msgspec.json.decode(arrays["notes"].tobytes(), type=_Notes)
                data = list(_restored(self._data, notes, arrays))
                return Progress(stage, from_arrays(notes.model, arrays), data, notes.misfits)
        return None

    def saved(self, progress: Progress) -> Progress:
        with contextlib.suppress(OSError):  # A full disk is no reason to stop training.
            store_arrays(f"training-{progress.stage}", self._key, _as_arrays(progress))
            self.remove(keep=progress.stage)
        return progress

    def remove(self, keep: str = "") -> None:
        for stage in set(STAGES) - {keep}:
            remove_arrays(f"training-{stage}", self._key)


def _as_arrays(progress: Progress) -> Arrays:
    header, arrays = to_arrays(progress.model)
    transforms = [part.batch.transforms for part in progress.data]
    transformed = [None if some is None else [each is not None for each in some] for some in transforms]
    notes = _Notes(header, progress.misfits, [list(part.transcripts) for part in progress.data], transformed)
    arrays["notes"] = np.frombuffer(msgspec.json.encode(notes), np.uint8)
    arrays["transforms"] = np.array([each for some in transforms for each in some or () if each is not None])
    for field in BatchAlignment._fields:
        arrays[f"alignment/{field}"] = np.concatenate([getattr(part.alignment, field) for part in progress.data])
    return arrays


def _restored(data: Data, notes: _Notes, arrays: Arrays) -> Iterator[Part]:
    """`data` is as training first saw it, which gives the length of each part's arrays."""
    fields = [
        np.split(arrays[f"alignment/{field}"], np.cumsum([len(getattr(part.alignment, field)) for part in data])[:-1])
        for field in BatchAlignment._fields
    ]
    stored = iter(arrays["transforms"])
    for part, ids, flags, *alignment in zip(data, notes.transcribed, notes.transformed, *fields, strict=True):
        transforms = None if flags is None else tuple(next(stored) if flag else None for flag in flags)
        transcripts = {id: part.transcripts[id] for id in ids}
        yield Part(replace(part.batch, transforms=transforms), transcripts, BatchAlignment(*alignment))
