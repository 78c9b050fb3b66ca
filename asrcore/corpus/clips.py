"""A selection's clips: each requested utterance as a WAV file that any player opens."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from asrcore.corpus.audio import native_rate, read_many, write_samples
from asrcore.corpus.labels import Request
from asrcore.corpus.model import Problem, describe_problems

log = logging.getLogger(__name__)

_FAINT_PEAK = 0.1  # a fainter clip is amplified to this, by 40 dB at most


def write_clips(directory: Path, requests: Sequence[Request], afresh: bool = False) -> None:
    """Write those of the clips that are missing or, `afresh`, all of them."""
    paths = {r.utterance: directory / r.clip for r in requests if afresh or not (directory / r.clip).exists()}
    utterances = sorted(paths, key=lambda utterance: (utterance.audio, utterance.start))
    problems = []
    for _, group in itertools.groupby(utterances, lambda utterance: utterance.audio):
        neighbours = list(group)
        rate = native_rate(neighbours[:1])
        for utterance, samples in read_many(neighbours, rate):
            if isinstance(samples, Problem):
                problems.append(samples)
            else:
                write_samples(_audible(samples), rate, paths[utterance])
    if problems:
        log.warning("%d clips cannot be made:\n%s", len(problems), describe_problems(problems, limit=10))


def clip_seconds(directory: Path, request: Request) -> float:
    """The utterance's length, or 0 if neither its times nor a clip tell it."""
    if request.utterance.end is not None:
        return request.utterance.end - request.utterance.start
    try:
        with (directory / request.clip).open("rb") as file:
            return soundfile.info(file).duration
    except (OSError, soundfile.SoundFileError):
        return 0.0


def _audible(samples: np.ndarray) -> np.ndarray:
    return samples * np.clip(_FAINT_PEAK / max(np.abs(samples).max(initial=0), 1e-9), 1, 100)
