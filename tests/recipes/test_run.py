"""`asrcore run`: its settings, its folder, and downloads from a server on this machine."""

import hashlib
import http.server
import re
import shutil
import tarfile
import threading
from functools import partial

import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.resources import CONF
from asrcore.workflow.experiments.downloads import Download

QUICK = {"training": {"last_stage": "monophone"}}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serve a file, or a folder as an archive, and give its entry for `downloads`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (served := tmp_path / "served").mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served)

    def offer(path, name=None):
        file = served / (name or path.name)
        if path.is_dir():
            with tarfile.open(file, "w:gz") as archive:
                archive.add(path, path.name)
        else:
            shutil.copy(path, file)
        checksum = "sha256:" + hashlib.sha256(file.read_bytes()).hexdigest()
        return {"url": f"http://127.0.0.1:{server.server_port}/{file.name}", "checksum": checksum}

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield offer
        server.shutdown()


@pytest.fixture
def trigram(demo, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(asrcore.read_corpus(demo / "train").transcripts().values()))
    asrcore.lm(tmp_path / "text.txt", out=tmp_path / "trigram.arpa")
    return tmp_path / "trigram.arpa"


def test_librispeech_downloads_trains_tunes_and_tests(demo, few, write_readers, trigram, serve, tmp_path):
    speech = few("train", 8, 13)
    write_readers([each for each in speech if each.speaker > "train02"], tmp_path / "a/LibriSpeech/dev-clean")
    write_readers(few("train", 2, 3), tmp_path / "b/LibriSpeech/test-clean")
    downloads = [
        serve(tmp_path / "a/LibriSpeech", "dev-clean.tar.gz"),
        serve(tmp_path / "b/LibriSpeech", "test-clean.tar.gz"),
        serve(demo / "lexicon.txt", "librispeech-lexicon.txt"),
        serve(trigram, "3-gram.pruned.3e-7.arpa"),
    ]
    config = {"downloads": downloads, "recogniser": QUICK, "decoding": {"beam": 12}}
    results = asrcore.run("librispeech", tmp_path / "data", tmp_path / "out", config=config, download=True)
    assert [list(results["tests"][name]["speakers"]) for name in ("dev", "test")] == [["train01"], ["train02"]]
    assert results["tests"]["test"]["wer"] < 0.5
    assert results["models"]["tuned"]["decoding"]["beam"] == 12

    shutil.rmtree(tmp_path / "served")  # Neither the files nor the models are made again.
    models = {path: path.stat().st_mtime_ns for path in (tmp_path / "out/models").iterdir()}
    assert asrcore.run("librispeech", tmp_path / "data", tmp_path / "out", config=config, download=True) == results
    assert models == {path: path.stat().st_mtime_ns for path in (tmp_path / "out/models").iterdir()}


def test_an4_in_the_sphinx_layout(demo, few, write_readers, trigram, plain_model_file, tmp_path):
    corpus, etc = few("train", 1, 3), tmp_path / "data/an4/etc"
    write_readers(corpus, tmp_path / "data/an4/wav")
    etc.mkdir()
    ids = {each.id.replace("_", "-1-"): each.text for each in corpus}
    (etc / "an4_test.fileids").write_text("".join(f"train01/1/{id}\n" for id in ids))
    (etc / "an4_test.transcription").write_text("".join(f"{text} ({id})\n" for id, text in ids.items()))
    shutil.copy(demo / "lexicon.txt", etc / "an4.dic")
    shutil.copy(trigram, etc / "an4.ug.lm")
    (tmp_path / "mine.toml").write_text(f"model = {plain_model_file!r}")
    arguments = [
        "run",
        "an4",
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
        "--config",
        tmp_path / "mine.toml",
    ]
    result = CliRunner().invoke(verbs, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    assert asrcore.score(ids, tmp_path / "out/systems/test/text").systems[0].words.rate < 0.1


def test_a_wrong_checksum_leaves_nothing(demo, serve, tmp_path):
    with pytest.raises(asrcore.UserError, match="does not match its checksum"):
        Download(serve(demo / "names.txt")["url"], "md5:00").fetch(tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


def test_an_archive_stays_inside_its_folder(demo, serve, tmp_path):
    with tarfile.open(tmp_path / "odd.tar.gz", "w:gz") as archive:
        archive.add(demo / "names.txt", "../../outside.txt")
    with pytest.raises(asrcore.UserError, match="cannot be unpacked"):
        Download(**serve(tmp_path / "odd.tar.gz")).fetch(tmp_path / "data")
    assert not list(tmp_path.rglob("outside.txt"))


@pytest.mark.parametrize(
    ("recipe", "config", "message"),
    [
        ("timit", {}, "one of: an4, audiobook, librispeech, .*voice-search"),
        ("an4", {}, "found no test here.*\n.*--download"),
        ("voice-search", {"budgets": ["many"]}, "not a budget"),
        ("voice-search", {"kl": {"alfa": 1}}, "unknown setting `kl.alfa`"),
        ("voice-search", {"parts": {"clean": ["papers"]}}, "papers"),
        ("audiobook", {"selectors": {"rivals": ["best"]}}, "no selector called 'best'"),
        ("audiobook", {"ablations": ["none"]}, "the ablations are"),
        ("audiobook", {"decoding": {"bean": 9}}, "unknown setting `bean`"),
        ("audiobook", {"files": {"arpa": "x"}}, "unknown setting `files.arpa`"),
    ],
)
def test_a_slip_is_refused_before_any_work(recipe, config, message, tmp_path):
    with pytest.raises(asrcore.UserError, match=message):
        asrcore.run(recipe, tmp_path, tmp_path / "out", config=config)


@pytest.mark.parametrize("start", [partial(asrcore.run, "an4", "."), asrcore.demo])
def test_another_report_is_not_replaced(start, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(asrcore.UserError, match="would be replaced"):
        start(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_manuals_own_recipe_runs(demo, few, plain_model_file, tmp_path):
    manual = (CONF.parent / "docs" / "recipes.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^# (mine\.\w+)\n(.*?)```", manual, re.M | re.S):
        (tmp_path / name).write_text(text)
    for split in ("pool", "test"):
        asrcore.write_kaldi_directory(few(split, 1, 25), tmp_path / split)
    shutil.copy(demo / "names.txt", tmp_path)
    results = asrcore.run(tmp_path / "mine.py", tmp_path, tmp_path / "out", config={"model": plain_model_file})
    assert [point["method"] for point in results["conditions"]["clean"]["points"]] == ["unadapted", "random", "KL"]
    assert "against random" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
