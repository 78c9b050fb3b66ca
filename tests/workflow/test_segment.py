import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from asrcore import UserError, read_corpus, segment
from asrcore.cli import verbs


@pytest.fixture
def talks(tmp_path):
    """Synthetic: three 9-second sentences of swelling noise, each with a second's pause; and one alone."""
    swell = np.random.default_rng(0).normal(0, 0.1, 72000) * (1.5 + np.sin(np.arange(72000) / 400))
    soundfile.write(tmp_path / "long talk.flac", np.tile(np.pad(swell, 4000), 3), 8000)
    soundfile.write(tmp_path / "short.wav", swell, 8000)
    return [tmp_path / "long talk.flac", tmp_path / "short.wav"]


@pytest.mark.parametrize(("flags", "speakers"), [([], 2), (["--speaker", "ann"], 1)])
def test_the_command_writes_a_corpus_that_reads_back(talks, tmp_path, flags, speakers):
    result = CliRunner().invoke(verbs, ["segment", *map(str, talks), "--out", str(tmp_path / "out"), *flags])
    assert result.exit_code == 0, result.output
    corpus = read_corpus(tmp_path / "out")
    np.testing.assert_allclose([(u.start, u.end) for u in corpus], [(0, 10), (10, 20), (20, 30), (0, 9)], atol=0.4)
    assert corpus.has_speakers
    assert len({utterance.speaker for utterance in corpus}) == speakers


def test_silent_and_broken_recordings_are_listed(talks, tmp_path, caplog):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000 * 30), 8000)
    (tmp_path / "broken.wav").write_text("not audio")
    assert len(segment([*talks, tmp_path / "silent.wav", tmp_path / "broken.wav"], tmp_path / "out")) == 4
    assert "silent: it holds only silence" in caplog.text
    assert "broken:" in caplog.text


def test_an_existing_corpus_is_not_overwritten(talks, tmp_path):
    first = segment(talks, tmp_path / "out")
    with pytest.raises(UserError, match="already holds"):
        segment(talks[1:], tmp_path / "out")
    assert len(read_corpus(tmp_path / "out")) == len(first)
