"""Commands that are killed, interrupted or short of disk. Most run in a fork, which has its kernels loaded."""

import io
import logging
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cache import cache_directory
from asrcore.cli import verbs
from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import Request
from asrcore.training import checkpoints

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def exit_status(function):
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join()
    return process.exitcode


def kill_after(stage, train):
    saved = checkpoints.Checkpoints.saved

    def dying(self, progress):
        saved(self, progress)
        return os.kill(os.getpid(), signal.SIGKILL) if progress.stage == stage else progress

    def run():
        checkpoints.Checkpoints.saved = dying
        train()

    assert exit_status(run) == -signal.SIGKILL


def test_training_that_is_killed_again_and_again_ends_with_the_same_model(demo, content, caplog):
    train = partial(asrcore.train, asrcore.read_corpus(demo / "train")[:65], demo / "lexicon.txt")
    undisturbed = train(jobs=2)
    for stage in ("monophone", "lda", "sat"):
        kill_after(stage, train)
        assert [path.name.split("-")[1] for path in cache_directory().glob("training-*")] == [stage]
    with caplog.at_level(logging.INFO):
        model = train(jobs=1)
    assert "after its sat stage" in caplog.text
    assert "Training: sat" not in caplog.text
    assert content(model) == content(undisturbed)
    assert not list(cache_directory().glob("training-*"))


def test_a_run_with_other_transcripts_or_settings_starts_afresh(demo, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("ASRCORE_CACHE", str(tmp_path))
    corpus = asrcore.read_corpus(demo / "train")[:26]
    corrected = corpus.with_text(corpus.transcripts() | {corpus[0].id: corpus[1].text})

    def train(corpus=corpus, **settings):
        asrcore.train(corpus, demo / "lexicon.txt", config={"training": {"last_stage": "monophone", **settings}})

    kill_after("monophone", train)
    with caplog.at_level(logging.INFO):
        train(corrected), train(phone_states=2)
        assert "Resuming" not in caplog.text
        train()
        assert "Resuming" in caplog.text


COMMANDS = {
    "train": "train {small} --lexicon {demo}/lexicon.txt --config {tmp}/quick.toml --out {out}/model",
    "decode": "decode {model} {small} --out {out}",
    "align": "align {model} {small} --out {out}",
    "select": "select {model} {small} --budget 5 --out {out}",
    "adapt": "adapt {model} {small} --method map --out {out}/model",
    "features": "features {small} --out {out}/features.ark",
    "segment": "segment {demo}/train/train01.opus --out {out}",
    "lm": "lm {demo}/names.txt --out {out}/lm.arpa",
    "lexicon": "lexicon {demo}/names.txt --out {out}/lexicon.txt",
}


@pytest.fixture(scope="module")
def places(demo, plain_model, tmp_path_factory):
    tmp = tmp_path_factory.mktemp("faults")
    asrcore.save_model(plain_model, tmp / "model")
    asrcore.write_kaldi_directory(asrcore.read_corpus(demo / "train")[:13], tmp / "small")
    (tmp / "quick.toml").write_text('[training]\nlast_stage = "monophone"')
    return {"tmp": tmp, "demo": demo, "model": tmp / "model", "small": tmp / "small"}


def outputs(folder, content):
    """What a user would see. A label store that is cut short must be one that the next run can go on with."""
    files = [path for path in folder.rglob("*") if path.is_file() and "/." not in f"/{path.relative_to(folder)}"]
    return {
        path: content(asrcore.load_model(path)) if path.name == "model" else path.read_bytes()
        for path in files
        if ".sqlite" not in path.name
    }


@pytest.mark.parametrize("verb", COMMANDS)
def test_a_kill_or_a_full_disk_in_the_middle_of_a_file_leaves_whole_files_or_none(verb, places, tmp_path, content):
    """A limit on file size stops a write at a chosen byte, with a fatal signal or, if that is ignored, an error."""
    out = tmp_path / "out"
    arguments = [word.format(out=out, **places) for word in f"{COMMANDS[verb]} --jobs 1".split()]

    def finished():
        result = CliRunner().invoke(verbs, arguments)
        assert result.exit_code == 0, result.output
        return outputs(out, content)

    def run_with_limit(limit, action):
        sys.stdout = sys.stderr = io.StringIO()
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        verbs(arguments)

    whole, seeded = finished(), random.Random(verb)
    sizes = sorted(size for path in out.rglob("*") if path.is_file() and (size := path.stat().st_size))
    for action, status in ((signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 2)):
        for size in {sizes[0], sizes[-1]}:
            shutil.rmtree(out, ignore_errors=True)
            assert exit_status(partial(run_with_limit, seeded.randrange(size), action)) == status
            assert outputs(out, content).items() <= whole.items()
            assert finished() == whole


def test_a_store_whose_first_round_was_cut_short_is_a_new_one(tmp_path):
    store, requests = asrcore.LabelStore(tmp_path), [Request(asrcore.Utterance("a", tmp_path / "a.wav"))]

    def cut_short():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
        store.add_round(requests, SelectionContext())

    assert exit_status(cut_short) == -signal.SIGXFSZ
    assert store.path.stat().st_size > 0
    assert store.rounds == 0
    assert [request.round for request in store.add_round(requests, SelectionContext())] == [1]


def test_ctrl_c_stops_training_within_two_seconds(demo, tmp_path):
    command = [sys.executable, "-m", "asrcore", "train", demo / "train", "--out", tmp_path / "model"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"ASRCORE_CACHE": str(tmp_path / "cache")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        assert any("Training" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=2) == 130
        assert "Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == [tmp_path / "cache"]
