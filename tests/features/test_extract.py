import os
import subprocess
from pathlib import Path

import kaldi_native_fbank as knf
import kaldiio
import numpy as np
import pytest
import python_speech_features
import scipy.linalg
import scipy.signal

from asrcore.errors import UserError
from asrcore.features.extract import static_features
from asrcore.features.settings import FeatureSettings
from asrcore.features.spectrum import band_edges, band_energies, mel_filters, power_spectrum
from asrcore.settings import convert, read_config

KINDS = ["mfcc", "plp", "fbank", "pitch"]


def vowels(rate=16000, seconds=3.0):
    """Synthetic 16-bit speech: bursts of a buzz through two resonances, over a little noise."""
    time = np.arange(int(rate * seconds) + 37) / rate
    signal = scipy.signal.sawtooth(2 * np.pi * (110 * time + 15 * time**2)) * np.maximum(np.sin(9 * time), 0)
    for formant in (600, 1700):
        signal = signal + 4 * scipy.signal.lfilter(*scipy.signal.iirpeak(formant, 6, rate), signal)
    signal = 0.5 * signal / np.abs(signal).max() + np.random.default_rng(0).normal(0.01, 0.001, len(time))
    return (np.round(signal * 32768) / 32768).astype(np.float32)


def native_frames(computer, options, samples, rate):
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    online = computer(options)
    online.accept_waveform(rate, samples * 32768)
    online.input_finished()
    return np.array([online.get_frame(t) for t in range(online.num_frames_ready)])


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(("energy", "window"), [("c0", "povey"), ("log", "hamming")])
def test_mfcc_matches_kaldi_native_fbank(rate, energy, window):
    options = knf.MfccOptions()
    options.use_energy, options.frame_opts.window_type = energy == "log", window
    ours = static_features(vowels(rate), FeatureSettings(sample_rate=rate, energy=energy, window=window))
    np.testing.assert_allclose(ours, native_frames(knf.OnlineMfcc, options, vowels(rate), rate), atol=3e-3)


def test_filter_banks_match_kaldi_native_fbank():
    options = knf.FbankOptions()
    options.mel_opts.num_bins, options.mel_opts.high_freq = 40, 7000
    ours = static_features(vowels(), FeatureSettings(kind="fbank", bands=40, high_frequency=7000, dynamic_range=120))
    np.testing.assert_allclose(ours, native_frames(knf.OnlineFbank, options, vowels(), 16000), atol=2e-3)


@pytest.mark.parametrize("length", [400, 401, 560, 48000])
def test_preset_matches_python_speech_features(length):
    settings = convert(read_config("python-speech-features")["features"], FeatureSettings)
    samples = vowels()[:length]
    expected = python_speech_features.mfcc(samples.astype(float) * 32768)
    np.testing.assert_allclose(static_features(samples, settings), expected, atol=2e-3)


def test_plp_matches_a_plain_version():
    settings = FeatureSettings(kind="plp", lifter=0)
    omega = (2 * np.pi * band_edges(settings)[1:-1]) ** 2
    sensitivity = (omega + 56.8e6) * omega**2 / ((omega + 6.3e6) ** 2 * (omega + 0.38e9))  # the equal-loudness curve
    bands = native_frames(knf.OnlineFbank, knf.FbankOptions(), vowels(), 16000)
    for ours, band in zip(static_features(vowels(), settings), np.exp(bands), strict=True):
        loudness = np.pad((band * sensitivity) ** (1 / 3), 1, mode="edge")
        r = np.fft.ifft(np.r_[loudness, loudness[-2:0:-1]]).real
        predictor = scipy.linalg.solve_toeplitz(r[:12], r[1:13])
        model_spectrum = (r[0] - predictor @ r[1:13]) / np.abs(np.fft.rfft(np.r_[1, -predictor], 4096)) ** 2
        np.testing.assert_allclose(ours, np.fft.irfft(np.log(model_spectrum))[:13], atol=3e-3)


@pytest.mark.skipif("KALDI_BIN" not in os.environ, reason="set KALDI_BIN to compare with Kaldi's programs")
@pytest.mark.parametrize("kind", ["plp", "mfcc"])
def test_matches_kaldi(kind, tmp_path):
    kaldiio.save_ark(str(tmp_path / "in.ark"), {"a": (16000, (vowels() * 32768).astype(np.int16))})
    program = Path(os.environ["KALDI_BIN"], f"compute-{kind}-feats")
    flags = ["--dither=0", "--use-energy=false"]
    subprocess.run([program, *flags, "ark:in.ark", "ark:out.ark"], cwd=tmp_path, check=True)
    expected = dict(kaldiio.load_ark(str(tmp_path / "out.ark")))["a"]
    np.testing.assert_allclose(static_features(vowels(), FeatureSettings(kind=kind)), expected, atol=3e-3)


def test_normalised_energy_is_relative_to_the_sentences_mean():
    energy = np.lib.stride_tricks.sliding_window_view(vowels(), 400)[::160].var(axis=1)
    ours = static_features(vowels(), FeatureSettings(energy="normalised"))
    np.testing.assert_allclose(ours[:, 0], np.log(energy / energy.mean()), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("gain", [1e-2, 1e-5])
def test_gain_does_not_matter_after_mean_subtraction(kind, gain):
    samples = np.pad(vowels() - 0.01, 4000)
    loud, quiet = (static_features(samples * g, FeatureSettings(kind=kind)) for g in (1, gain))
    np.testing.assert_allclose(quiet - quiet.mean(axis=0), loud - loud.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
def test_digital_silence_looks_like_the_background(kind):
    features = static_features(np.pad(vowels(), (0, 8000)), FeatureSettings(kind=kind))
    background = features[40:65]  # between the first two bursts
    assert np.abs((features[-20] - background.mean(axis=0)) / background.std(axis=0)).max() < 2.5


def test_digital_silence_around_unbroken_sound_is_far_quieter():
    sound = np.random.default_rng(0).normal(0, 0.1, 8000)
    energy = static_features(np.pad(sound, 4000), FeatureSettings(energy="log"))[:, 0]
    assert 10 * np.log10(np.exp(energy.max() - energy[0])) == pytest.approx(40, abs=2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("energy", ["c0", "log", "normalised"])
def test_odd_signals_give_no_wild_values(kind, energy):
    settings = FeatureSettings(kind=kind, energy=energy, tone=True)
    sine = np.sin(np.arange(8000) * np.pi / 8)
    for samples in (
        0 * sine,
        0 * sine + 0.3,
        sine,
        np.sign(sine),
        np.clip(100 * vowels(), -1, 1),
        np.eye(1, 900, 500)[0],
    ):
        features = static_features(samples, settings)
        assert features.shape == (1 + (len(samples) - 400) // 160, settings.columns)
        assert features.dtype == np.float32
        assert np.abs(features).max() < 150


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("length", "frames"), [(0, 0), (399, 0), (400, 1), (559, 1), (560, 2)])
def test_only_whole_frames_count(kind, length, frames):
    settings = FeatureSettings(kind=kind, tone=True)
    assert static_features(vowels()[:length], settings).shape == (frames, settings.columns)


def test_frames_keep_time_when_the_shift_is_no_whole_number_of_samples():
    samples = np.zeros(11025 * 31)
    samples[11025 * 30 : 11025 * 30 + 275] = (-1) ** np.arange(275)
    assert band_energies(samples, FeatureSettings(sample_rate=11025))[1].argmax() == 3000


@pytest.mark.parametrize("table", [{"bands": 10}, {"high_frequency": 9000}, {"frame_shift": 10}, {"lowest_pitch": 500}])
def test_impossible_settings_are_refused(table):
    with pytest.raises(UserError, match=next(iter(table))):
        convert(table, FeatureSettings)


@pytest.mark.parametrize(("rate", "length"), [(4000, 0.005), (11025, 0.025), (16000, 0.032), (48000, 0.1)])
@pytest.mark.parametrize("frames", [0, 1, 32, 33])
def test_band_energies_agree_with_numpys_fft(rate, length, frames):
    settings = FeatureSettings(sample_rate=rate, frame_length=length)
    count = settings.frame_samples + int(np.ceil((frames - 1) * settings.shift_samples))
    samples = np.random.default_rng(0).normal(0.1, 0.1, max(count, 0))
    bands, _ = band_energies(samples, settings)
    assert len(bands) == frames
    np.testing.assert_allclose(bands, power_spectrum(samples, settings) @ mel_filters(settings), rtol=1e-3)
