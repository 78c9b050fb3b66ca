import os
import subprocess
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore import FeatureSettings, UserError
from asrcore.cli import verbs
from asrcore.corpus.htk import read_htk
from asrcore.features.extract import static_features
from asrcore.parallel import workers

SAMPLES = {id: np.random.default_rng(n).normal(0, 0.1, 4000 + 999 * n) for n, id in enumerate(["a", "b", "北京"])}


def expected(**settings):
    with workers(1):  # The last digit depends on how many threads BLAS has.
        return {id: static_features(x, FeatureSettings(sample_rate=8000, **settings)) for id, x in SAMPLES.items()}


@pytest.fixture
def audio(tmp_path):
    (tmp_path / "audio").mkdir()
    for id, samples in SAMPLES.items():
        soundfile.write(tmp_path / "audio" / f"{id}.wav", samples.astype(np.float32), 8000, "FLOAT")
    return tmp_path / "audio"


@pytest.mark.parametrize("kind", ["mfcc", "plp", "fbank", "pitch"])
def test_the_command_writes_each_preset_at_the_audios_rate(audio, tmp_path, kind):
    result = CliRunner().invoke(verbs, ["features", str(audio), "--out", str(tmp_path / "x.npz"), "--config", kind])
    assert result.exit_code == 0, result.output
    np.testing.assert_equal(dict(np.load(tmp_path / "x.npz")), expected(kind=kind))


def test_kaldi_archive_and_index_can_be_written_again(audio, tmp_path):
    (tmp_path / "mine.toml").write_text('[features]\nenergy = "log"\ntone = true\n')
    asrcore.features(audio, tmp_path / "x.ark")
    asrcore.features(audio, tmp_path / "x.ark", tmp_path / "mine.toml")
    np.testing.assert_equal(dict(kaldiio.load_ark(str(tmp_path / "x.ark"))), expected(energy="log", tone=True))
    np.testing.assert_equal(dict(kaldiio.load_scp(str(tmp_path / "x.scp"))), expected(energy="log", tone=True))


@pytest.mark.skipif("KALDI_BIN" not in os.environ, reason="set KALDI_BIN to compare with Kaldi's programs")
def test_kaldi_reads_the_index_and_the_htk_files(audio, tmp_path):
    asrcore.features(audio, tmp_path / "x.ark")
    asrcore.features(audio, tmp_path / "htk")
    (tmp_path / "htk.scp").write_text("a htk/a.htk\n")
    for source in (["scp:x.scp", "ark:1.ark"], ["--htk-in", "scp:htk.scp", "ark:2.ark"]):
        subprocess.run([Path(os.environ["KALDI_BIN"], "copy-feats"), *source], cwd=tmp_path, check=True)
    np.testing.assert_equal(dict(kaldiio.load_ark(str(tmp_path / "1.ark"))), expected())
    np.testing.assert_equal(dict(kaldiio.load_ark(str(tmp_path / "2.ark")))["a"][:, :12], expected()["a"][:, 1:])


def test_htk_files_have_c0_last_and_stay_in_their_folder(audio, tmp_path):
    (audio / "wav.scp").write_text("../a a.wav\n")
    asrcore.features(audio, tmp_path / "htk")
    frames, shift, kind = read_htk(tmp_path / "htk" / "..%2Fa.htk")
    np.testing.assert_equal(frames, expected()["a"][:, [*range(1, 13), 0]])
    assert (shift, kind) == (0.01, 8198)  # MFCC_0


@pytest.mark.parametrize("out", ["wav.ark", ".", "a.wav"])
def test_the_users_files_are_not_overwritten(audio, out):
    (audio / "wav.scp").write_text("a a.wav\n")
    before = {path: path.read_bytes() for path in audio.iterdir()}
    with pytest.raises(UserError):
        asrcore.features(audio, audio / out)
    assert {path: path.read_bytes() for path in audio.iterdir()} == before


def test_bad_audio_is_listed_and_the_rest_written(audio, tmp_path, caplog):
    (audio / "broken.wav").write_text("not audio")
    soundfile.write(audio / "click.wav", np.ones(50), 8000)
    asrcore.features(audio, tmp_path / "x.npz")
    assert set(np.load(tmp_path / "x.npz")) == set(SAMPLES)
    assert "broken:" in caplog.text
    assert "click: it is shorter than one frame" in caplog.text


@pytest.mark.parametrize("out", ["x.npz", "x.ark", "htk"])
def test_a_failed_run_leaves_nothing(tmp_path, out):
    (tmp_path / "broken.wav").write_text("not audio")
    with pytest.raises(UserError, match="1 of 1"):
        asrcore.features(tmp_path / "broken.wav", tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == ["broken.wav"]
