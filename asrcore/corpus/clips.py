"""A selection's clips: each requested utterance as a WAV file that any player opens."""

import io
import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from asrcore.corpus.audio import native_rate, read_many
from asrcore.corpus.labels import Request
from asrcore.corpus.model import Problem, describe_problems
from asrcore.files import atomic_path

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
                _write_wav(paths[utterance], samples, rate)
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


def _write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    gain = np.clip(_FAINT_PEAK / max(np.abs(samples).max(initial=0), 1e-9), 1, 100)
    wav = io.BytesIO()  # through Python's own files, a full disk is an OSError with its reason
    soundfile.write(wav, samples * gain, rate, format="WAV", subtype="PCM_16")
    with atomic_path(path) as temporary:
        temporary.write_bytes(wav.getbuffer())
