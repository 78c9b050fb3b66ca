import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from asrcore.cli import verbs
from asrcore.workflow.check import check


@pytest.fixture
def folder(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 48000)
    recordings = {
        "good": (noise, 48000, "Yes, Zork!"),
        "loud": (np.sign(noise), 16000, "yes zork"),
        "quiet": (0 * noise, 16000, ""),
        "bad-silent": (0 * noise, 16000, "yes"),
        "bad-tiny": (noise[:100], 16000, ""),
        "bad-wordy": (noise[:2000], 16000, "yes yes"),
    }
    for name, (samples, rate, text) in recordings.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, rate)
        (tmp_path / f"{name}.txt").write_text(text)
    (tmp_path / "bad-bytes.wav").write_text("not audio")
    (tmp_path / "lexicon").write_text("YES Y EH S\n")
    return tmp_path


def test_the_report_lists_exactly_the_unusable_utterances(folder):
    report = check(folder, folder / "lexicon")
    assert [problem.id for problem in report.problems] == ["bad-bytes", "bad-silent", "bad-tiny", "bad-wordy"]
    assert all(problem.remedy in str(report) for problem in report.problems)
    assert report.unknown_words == {"zork": 2}
    assert report.rates == {16000: 5, 48000: 1}
    assert report.clipped == ["loud"]
    assert report.seconds["good"] == 1


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [("good.wav", 0, "1 at 48000 Hz"), ("", 1, "bad-tiny: 6 ms"), ("absent", 2, "no such file or folder")],
)
def test_the_exit_status_tells_clean_from_faulty_from_unreadable(folder, name, status, said):
    result = CliRunner().invoke(verbs, ["check", str(folder / name)])
    assert result.exit_code == status
    assert said in result.output
