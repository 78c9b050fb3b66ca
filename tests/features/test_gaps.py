import re

import numpy as np
import pytest
import soundfile
import soxr

import asrcore
from asrcore.corpus.audio import read_audio, read_many
from asrcore.corpus.model import Utterance
from asrcore.corpus.timed import Timed
from asrcore.features.gaps import model_time, placed, without_gaps
from asrcore.features.settings import FeatureSettings
from asrcore.recognizer.decoder import Recognizer

RATE = 16000
SETTINGS = FeatureSettings()
NOISE = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)


@pytest.mark.parametrize("value", [0, 8 / 32768])  # A-law has no zero
@pytest.mark.parametrize("length", [399, 400, 5003])
def test_runs_of_a_frame_or_more_are_cut_wherever_they_lie(value, length):
    for place in (0, *range(4000, 4050), RATE):
        padded = np.insert(NOISE, place, np.full(length, value))
        samples, gaps = without_gaps(padded, SETTINGS)
        np.testing.assert_array_equal(samples, NOISE if length >= 400 else padded)
        assert gaps == ((place / RATE, length / RATE),) * (length >= 400)


def test_silence_is_found_after_resampling():
    samples, _ = without_gaps(soxr.resample(np.pad(NOISE, 44100), 44100, RATE), SETTINGS)
    assert len(samples) / RATE == pytest.approx(len(NOISE) / 44100, abs=0.02)


def test_a_lossy_codecs_echoes_go_with_the_silence(tmp_path):
    soundfile.write(tmp_path / "a.ogg", np.pad(soxr.resample(NOISE, RATE, 48000), 72000), 48000, "OPUS")
    samples, _ = without_gaps(read_audio(Utterance("a", tmp_path / "a.ogg"), RATE), SETTINGS)
    assert abs(len(samples) - len(NOISE)) < SETTINGS.frame_samples


def test_faint_sound_between_two_runs_goes_with_them():
    samples, gaps = without_gaps(np.concatenate([NOISE, np.pad(NOISE[:800] / 10000, 1000), NOISE]), SETTINGS)
    np.testing.assert_array_equal(samples, np.tile(NOISE, 2))
    assert sum(length for _, length in gaps) == pytest.approx(2800 / RATE)


@pytest.mark.parametrize("sound", [0, 100])
def test_audio_of_little_else_stays_whole(sound):
    samples, gaps = without_gaps(np.pad(NOISE[:sound], 4000), SETTINGS)
    assert (len(samples), gaps) == (8000 + sound, ())


def test_a_word_spans_a_gap_only_if_that_lies_well_within_it():
    words = [Timed("a", 0.0, 0.53), Timed("b", 0.53, 1.0), Timed("c", 1.0, 2.0)]
    gaps = (0.0, 1.0), (0.5, 2.0), (1.04, 3.0), (1.5, 0.1), (2.01, 9.0)
    assert placed(words, gaps, words) == [Timed("a", 1.0, 1.53), Timed("b", 3.53, 4.0), Timed("c", 7.0, 8.1)]
    assert [model_time(time, gaps) for time in (0.5, 1.25, 2.5, 4.0)] == [0.0, 0.25, 0.5, 1.0]


@pytest.fixture(scope="module")
def queries(demo, tmp_path_factory):
    """Folders of the same queries: clean, and with 1.5 s of zeros before, within and after each."""
    clean, padded = tmp_path_factory.mktemp("clean"), tmp_path_factory.mktemp("padded")
    for query, samples in read_many(asrcore.read_corpus(demo / "test")[:20], RATE):
        zeros = np.insert(samples, np.repeat([0, len(samples) // 2, len(samples)], 24000), 0)
        for folder, sound in ((clean, samples), (padded, zeros)):
            soundfile.write(folder / f"{query.id}.wav", sound, RATE, "FLOAT")
            (folder / f"{query.id}.txt").write_text(query.text)
    return clean, padded


def assert_later_by_the_padding(clean, padded):
    assert [each.label for each in padded] == [each.label for each in clean]
    delays = np.array([(new.start - old.start, new.end - old.end) for old, new in zip(clean, padded, strict=True)])
    assert set(delays.ravel().round(3)) <= {1.5, 3.0}
    assert (np.diff(delays.ravel().round(3)) >= 0).all()


def test_padded_files_are_decoded_as_clean_ones_are(demo_model, queries, tmp_path):
    clean, padded = (asrcore.decode(demo_model, each, out=tmp_path, lattices=True) for each in queries)
    for id, result in clean.items():
        assert padded[id].text == result.text
        assert padded[id].confidence == pytest.approx(result.confidence, abs=1e-5)  # batches round differently
        assert_later_by_the_padding(result.words, padded[id].words)
        times = re.findall(r" t=(\S+)", (tmp_path / "lattices" / f"{id}.slf").read_text())
        assert float(times[0]) == 1.5 and float(times[-1]) >= padded[id].words[-1].end


def test_padded_samples_are_decoded_as_clean_ones_are(demo_model, queries):
    recognizer = Recognizer(demo_model)
    clean, padded = (recognizer(soundfile.read(min(each.glob("*.wav")), dtype="float32")[0]) for each in queries)
    assert_later_by_the_padding(clean.words, padded.words)


def test_padded_files_are_aligned_as_clean_ones_are(demo_model, queries):
    clean, padded = (asrcore.align(demo_model, each).timings for each in queries)
    assert clean.keys() == padded.keys()
    for id, timing in clean.items():
        assert_later_by_the_padding(timing.words, padded[id].words)
        assert_later_by_the_padding(timing.phones, padded[id].phones)
