"""One of our own files or folders, given in place of something else."""

import os
import shutil

import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs

CALLED = {
    "my.model": "a model",
    "chosen": "a selection",
    "chosen/labels.sqlite": "a selection's label store",
    "decoded": "the output of `decode`",
    "decoded/results.jsonl": "the output of `decode`",
}
# A command with a gap, what belongs there, and the artefacts that may stand there.
GAPS = [
    ("info {}", "a model", "my.model"),
    ("adapt my.model {} --out new.model", "a corpus", ""),
    ("adapt my.model speech --selection {} --out new.model", "a selection", "chosen"),
    ("score speech {}", "transcripts", "decoded decoded/results.jsonl"),
    ("label chosen --import {}", "human labels", ""),
    ("lm {} --out new.arpa", "sentences", "decoded decoded/results.jsonl"),
    ("decode my.model speech --lexicon {}", "a lexicon", ""),
    ("decode my.model speech --names {}", "a name list", ""),
    ("decode my.model speech --lm {}", "a language model", ""),
    ("features speech --config {} --out new.ark", "settings", ""),
]


@pytest.fixture(scope="module")
def made(demo, demo_model_file, tmp_path_factory):
    folder, speech = tmp_path_factory.mktemp("made"), asrcore.read_corpus(demo / "test")[:3]
    asrcore.write_kaldi_directory(speech, folder / "speech")
    shutil.copy(demo_model_file, folder / "my.model")
    asrcore.decode(demo_model_file, speech, out=folder / "decoded", jobs=1)
    asrcore.select(demo_model_file, folder / "speech", budget=2, method="random", out=folder / "chosen", jobs=1)
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path, dirs_exist_ok=True))


@pytest.mark.parametrize(("command", "wanted", "right"), GAPS)
def test_the_message_says_what_was_given_and_what_is_wanted(command, wanted, right):
    for given in CALLED.keys() - right.split():
        result = CliRunner().invoke(verbs, command.format(given).split())
        assert result.exit_code == 2
        assert f"{given}: this is {CALLED[given]}, not {wanted}\n" in result.stderr


def test_the_remedy_leads_from_what_was_given():
    with pytest.raises(asrcore.UserError, match="--selection DIR"):
        asrcore.adapt("my.model", "chosen")
    with pytest.raises(asrcore.UserError, match="asrcore decode MODEL"):
        asrcore.score("speech", "my.model")


def test_what_an_artefact_holds_can_still_be_given():
    assert len(asrcore.read_corpus("chosen/to-label.csv")) == len(asrcore.read_corpus("chosen/clips")) == 2
    assert asrcore.import_labels("chosen", "decoded/text") == 2


def test_a_corpus_stays_one_with_an_artefact_written_into_it():
    shutil.copy("chosen/labels.sqlite", "speech")
    assert len(asrcore.read_corpus("speech")) == 3
    shutil.copytree("chosen/clips", "decoded", dirs_exist_ok=True)
    assert len(asrcore.read_corpus("decoded", text=False)) == 2


def test_a_pipe_loses_nothing_to_the_check():
    source, sink = os.pipe()
    os.write(sink, b"halford\nnordon\n")
    os.close(sink)
    assert asrcore.read_names(f"/dev/fd/{source}").names == ("halford", "nordon")
    os.close(source)
