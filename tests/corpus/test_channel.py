import numpy as np
import pytest
from scipy import signal

from asrcore import Channel, Corpus, Utterance, read_corpus
from asrcore.corpus.audio import read_audio

RATE = 16000


def decibels(power):
    return 10 * np.log10(power)


def test_only_the_telephone_band_passes():
    noise = 0.1 * np.random.default_rng(1).standard_normal(10 * RATE)
    hertz, power = signal.welch(Channel()(noise, RATE), RATE, nperseg=512, detrend=False)
    inside = decibels(power[(hertz > 600) & (hertz < 3000)].mean())
    assert decibels(power[hertz > 4000].max()) < inside - 40
    assert decibels(power[hertz < 70].max()) < inside - 30


@pytest.mark.parametrize("ratio", [5, 20])
def test_the_noise_lies_as_far_below_the_signal_as_asked(ratio):
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(20 * RATE) / RATE)
    hertz, power = signal.periodogram(Channel(signal_to_noise=ratio)(tone, RATE), RATE)
    is_tone = abs(hertz - 1000) < 5
    assert decibels(power[is_tone].sum() / power[~is_tone].sum()) == pytest.approx(ratio, abs=0.5)


def test_a_click_keeps_its_time_and_its_echoes_fall_60_decibels_in_the_reverberation_time():
    heard = Channel(reverberation=0.5, signal_to_noise=100)(0.5 * signal.unit_impulse(RATE, 1000), RATE)
    early, late = (np.mean(heard[start : start + 1600] ** 2) for start in (1400, 1400 + RATE // 4))
    assert np.abs(heard).argmax() == 1000
    assert decibels(early / late) == pytest.approx(30, abs=2)


def test_a_corpus_keeps_its_labels_and_sounds_the_same_each_time(demo, tmp_path):
    broken = Utterance("broken", tmp_path / "missing.wav")
    corpus = Corpus([*read_corpus(demo / "test")[:3], broken])
    first, second = (Channel().transmit(corpus, tmp_path / name) for name in "ab")
    assert [(each.id, each.speaker, each.text) for each in first] == [(e.id, e.speaker, e.text) for e in corpus]
    assert first[0] == broken
    clean, once, again = (read_audio(each[1], RATE) for each in (corpus, first, second))
    assert len(once) == len(clean)
    assert np.array_equal(once, again)
    assert not np.allclose(once, clean, atol=0.01)
