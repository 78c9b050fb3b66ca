import numpy as np
import pytest
import soundfile

from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import LabelStore, Request
from asrcore.corpus.model import Utterance
from asrcore.workflow.asking import request_labels


@pytest.fixture
def select(tmp_path):
    """Adds a round of {id: guess} to one selection. The nth utterance is the nth second of a recording of noise."""
    recording = tmp_path / "recording.wav"
    soundfile.write(recording, np.random.default_rng(0).uniform(-0.5, 0.5, 16000 * 12), 16000)

    def select(guesses, names=(), **fields):
        requests = [
            Request(Utterance(id, recording, n, n + 1), guess, 0.5, **fields)
            for n, (id, guess) in enumerate(guesses.items())
        ]
        request_labels(tmp_path / "selection", requests, SelectionContext(names=list(names)))
        return LabelStore(tmp_path / "selection")

    return select
