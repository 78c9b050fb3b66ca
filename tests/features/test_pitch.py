import numpy as np
import parselmouth
import pytest

from asrcore.corpus.audio import read_audio
from asrcore.corpus.read import read_corpus
from asrcore.features.extract import static_features
from asrcore.features.pitch import correlogram, track_pitch
from asrcore.features.settings import FeatureSettings

SETTINGS = FeatureSettings(kind="pitch")


def voice(hertz, rate=16000, harmonics=range(1, 8), noise=0.01):
    """A synthetic voice whose pitch at each sample is given."""
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    return 0.2 * sum(np.sin(k * phase) / k for k in harmonics) + np.random.default_rng(0).normal(0, noise, len(phase))


def frame_times(track):
    return 0.0125 + 0.01 * np.arange(len(track.hertz))


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
@pytest.mark.parametrize(("start", "end"), [(70, 130), (180, 90), (170, 340), (520, 280)])
def test_follows_half_second_glides_of_men_women_and_children(rate, start, end):
    track = track_pitch(voice(np.geomspace(start, end, rate // 2), rate), FeatureSettings(sample_rate=rate))
    error = np.abs(track.hertz / (start * (end / start) ** (frame_times(track) / 0.5)) - 1)
    assert error.max() < 0.02
    assert np.median(error) < 0.004


def test_needs_no_fundamental_and_bears_noise_and_an_offset():
    samples = 0.3 + voice(np.full(8000, 110), harmonics=range(3, 20), noise=0.05)
    np.testing.assert_allclose(track_pitch(samples, SETTINGS).hertz, 110, rtol=0.02)


@pytest.mark.parametrize("noise", [0, 0.003])
def test_glides_through_an_unvoiced_gap(noise):
    gap = np.random.default_rng(0).normal(0, noise, 3200)
    track = track_pitch(np.concatenate([voice(np.full(4000, 120)), gap, voice(np.full(4000, 200))]), SETTINGS)
    np.testing.assert_allclose(track.hertz[[10, -10]], [120, 200], rtol=0.01)
    assert np.abs(np.diff(np.log(track.hertz))).max() < 0.1
    assert track.correlation[30:40].mean() < 0.4 < 0.95 < track.correlation[5:20].min()


def test_correlogram_peaks_at_the_pitch_and_its_submultiples():
    candidates, correlation = correlogram(voice(np.full(8000, 200)), SETTINGS)
    at = np.interp([100, 150, 200], candidates, correlation[20])
    assert at[1] < 0.3 < 0.95 < min(at[0], at[2])


def test_tone_columns_tell_the_four_tones_apart():
    x = np.linspace(-1, 1, 6400)
    contours = [260 + 0 * x, 210 * 1.25**x, 160 * 1.4 ** (x * x), 210 * 0.75**x]
    level, rising, dipping, falling = (static_features(voice(hertz), SETTINGS)[8:-8].mean(axis=0) for hertz in contours)
    assert level[0] == pytest.approx(10 * np.log(260 / 150), abs=0.03)
    assert rising[1] == pytest.approx(np.arcsinh(100 * np.log(1.25) / 20), abs=0.03)
    assert dipping[2] == pytest.approx(np.arcsinh(500 * 2 * np.log(1.4) / 20**2), abs=0.05)
    assert falling[1] < -1
    assert np.abs([level[1], level[2], rising[2]]).max() < 0.05


@pytest.mark.parametrize("corpus", ["an4/train", "learners/train", "voice-search-zh/train"])
def test_agrees_with_praat_on_real_speech(corpora, corpus):
    utterances, columns = read_corpus(corpora / corpus), []
    for utterance in utterances[:: len(utterances) // 100]:
        samples = read_audio(utterance, 16000)
        track = track_pitch(samples, SETTINGS)
        praat = parselmouth.Sound(samples, 16000).to_pitch_ac(time_step=0.01, pitch_floor=65, pitch_ceiling=550)
        columns.append([*track, [praat.get_value_at_time(time) for time in frame_times(track)]])
    ours, correlation, theirs = np.hstack(columns)
    both = (theirs > 0) & (correlation > 0.6)
    assert both.sum() > 0.85 * (theirs > 0).sum()
    assert (np.abs(ours / theirs - 1)[both] > 0.2).mean() < 0.03
