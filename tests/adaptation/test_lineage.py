import numpy as np
import soundfile

import asrcore
from asrcore.adaptation.lineage import utterance_hashes
from asrcore.workflow.inputs import read_speech


def test_speech_has_the_hashes_that_released_models_hold(demo_model, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 16000)
    soundfile.write(tmp_path / "plain.wav", noise, 16000)
    soundfile.write(tmp_path / "padded.wav", np.pad(noise, 4000), 16000)
    assert utterance_hashes(read_speech(demo_model, asrcore.read_corpus(tmp_path))) == {"5c5532adde", "75da6877dc"}
