import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore.adaptation.self_training import SelfTraining
from asrcore.cli import verbs
from asrcore.corpus.audio import duration, read_audio
from asrcore.corpus.labels import Answer
from asrcore.recognizer.decoder import Recognizer
from asrcore.selection.selector import Random
from asrcore.workflow.select import select_again

SHORTEST = """
import asrcore

class Shortest(asrcore.Selector):
    adapter = "map"

    def rank(self, evidence, budget):
        return evidence.highest_first(-evidence.seconds)
"""


def run(*arguments):
    return CliRunner().invoke(verbs, [str(each) for each in arguments], catch_exceptions=False)


def sheet(folder):
    with (folder / "to-label.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def ids(requests):
    return [request.id for request in requests]


@pytest.fixture(scope="module")
def files(tmp_path_factory, plain_model, small_pool, small_test):
    folder = tmp_path_factory.mktemp("files")
    asrcore.save_model(plain_model, folder / "model")
    asrcore.write_kaldi_directory(small_pool, folder / "pool")
    asrcore.write_kaldi_directory(small_test, folder / "test")
    return folder


def test_transcripts_make_no_difference(files, tmp_path):
    sheets = []
    for name, text in {"whole": (files / "pool" / "text").read_bytes(), "damaged": b"\0\xff", "absent": None}.items():
        corpus = shutil.copytree(files / "pool", tmp_path / name, ignore=shutil.ignore_patterns("text", "*-wav"))
        if text:
            (corpus / "text").write_bytes(text)
        assert run("select", files / "model", corpus, "--budget", 12, "--out", corpus / "out").exit_code == 0
        sheets.append(sheet(corpus / "out"))
    assert sheets[0] == sheets[1] == sheets[2]
    assert len(sheets[0]) == 12
    assert all(row["guess"] and not row["text"] for row in sheets[0])


def test_a_percentage_is_a_share_of_the_duration(plain_model, small_pool, tmp_path):
    requests = asrcore.select(plain_model, small_pool, budget="20%", out=tmp_path)
    assert 0.19 < sum(duration(each.utterance) for each in requests) / sum(map(duration, small_pool)) <= 0.2


def test_rounds_never_repeat_and_need_only_the_folder(plain_model, small_pool, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = asrcore.read_names(demo / "names.txt")
    first = asrcore.select(replace(plain_model, grammar=None), small_pool, names=names, budget=6, hold_out=4, out="s")
    assert [each.held_out for each in first] == [True] * 4 + [False] * 6
    store = asrcore.LabelStore("s")
    store.record(Answer(first[5].id, "labelled", "never heard of it"))
    monkeypatch.chdir(demo)
    second = select_again(store.directory)
    rest = asrcore.select(plain_model, small_pool, budget=10_000, out=store.directory, method="random")
    assert len(second) == 6
    assert sorted(ids(first + second + rest)) == [each.id for each in small_pool]
    assert store.labels() == {first[5].id: "never heard of it"}
    assert store.context.names == list(names.names)
    assert select_again(store.directory) == []


def test_another_corpus_with_the_same_ids_is_refused(plain_model, small_pool, tmp_path):
    asrcore.select(plain_model, small_pool, budget=3, out=tmp_path)
    shifted = asrcore.Corpus(replace(each, start=each.start + 0.1) for each in small_pool)
    with pytest.raises(asrcore.UserError, match="other audio"):
        asrcore.select(plain_model, shifted, budget=3, out=tmp_path)


def test_a_long_recording_is_cut(plain_model, small_pool, tmp_path):
    rate = plain_model.front_end.settings.sample_rate
    parts = [part for each in small_pool[:30] for part in (read_audio(each, rate), np.zeros(rate))]
    soundfile.write(tmp_path / "long.wav", np.concatenate(parts), rate)
    requests = asrcore.select(plain_model, tmp_path / "long.wav", budget=2, per_speaker=True, out=tmp_path / "s")
    assert [each.utterance.speaker for each in requests] == ["long", "long"]
    assert all(duration(each.utterance) < 30 for each in requests)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "lots"], "is not a budget"),
        (["--budget", "5", "--method", "oracle"], "there is no selector"),
        (["--budget", "5", "--method", "json:dumps"], "is not a selector"),
        (["--budget", "5", "--per-speaker"], "who speaks"),
    ],
)
def test_mistakes_are_explained(files, tmp_path, options, message):
    corpus = shutil.copytree(files / "pool", tmp_path / "pool", ignore=shutil.ignore_patterns("utt2spk", "*-wav"))
    result = run("select", files / "model", corpus, "--out", tmp_path / "s", *options)
    assert (result.exit_code, message in result.output, (tmp_path / "s").exists()) == (2, True, False)


def test_a_budget_of_nothing_gives_an_empty_sheet(files, tmp_path):
    assert run("select", files / "model", files / "pool", "--budget", 0, "--out", tmp_path).exit_code == 0
    assert sheet(tmp_path) == []


def test_simulate_with_a_plug_in_and_again_from_memory(files, tmp_path, monkeypatch):
    (tmp_path / "my_selectors.py").write_text(SHORTEST)
    monkeypatch.syspath_prepend(tmp_path)
    command = ["simulate", files / "model", files / "pool", files / "test", "--out", tmp_path / "out"]
    command += ["--methods", "my_selectors:Shortest,oracle", "--budgets", "30", "--adapters", "map", "--seeds", 2]
    assert run(*command).exit_code == 0
    results = (tmp_path / "out" / "results.json").read_text()
    baseline, *systems = json.loads(results)["systems"]
    assert [each["human_labels"] for each in systems] == [30] * 4
    assert systems[-1]["error"] < baseline["error"]
    for system in (baseline, *systems):
        scored = asrcore.score(files / "test", tmp_path / "out" / "systems" / system["name"] / "text")
        assert scored.systems[0].words.rate == system["error"]
    assert "oracle" in (tmp_path / "out" / "report.html").read_text()
    assert len(list((tmp_path / "out" / "memory").iterdir())) == 3  # the second seed chose the same

    monkeypatch.setattr(Recognizer, "decode_batch", lambda *_, **__: pytest.fail("decoded again"))
    assert run(*command).exit_code == 0
    assert (tmp_path / "out" / "results.json").read_text() == results


def test_a_simulation_gives_what_the_commands_give(files, tmp_path):
    model, pool, test = (files / name for name in ("model", "pool", "test"))
    asrcore.select(model, pool, budget=10, method="kl", out=tmp_path / "s")
    adapted = asrcore.adapt(model, pool, selection=tmp_path / "s", labels=pool / "text").model
    experiment = asrcore.Experiment(model, pool, test, tmp_path / "e")
    outcome = experiment.run("kl", 10)
    assert list(outcome.chosen) == ids(asrcore.LabelStore(tmp_path / "s").requests())
    assert outcome.score == experiment.evaluate("by hand", adapted).score != experiment.baseline().score


def test_a_simulation_screens_labels_as_adapt_does(plain_model, small_pool, small_test, tmp_path, caplog):
    pool = small_pool.with_text(small_pool.transcripts() | {small_pool[3].id: (small_pool[0].text + " ") * 30})
    experiment = asrcore.Experiment(plain_model, pool, small_test, tmp_path)
    outcome = experiment.supervised()
    assert f"1 of {len(pool)} utterances are left out" in caplog.text
    assert outcome.score == experiment.evaluate("by hand", asrcore.adapt(plain_model, pool, jobs=1).model).score


def test_a_simulation_counts_the_machine_labels_that_are_used(plain_model, small_pool, small_test, tmp_path):
    experiment = asrcore.Experiment(plain_model, small_pool, small_test, tmp_path)
    adapters = SelfTraining(rounds=0), SelfTraining(machine_labels=False)
    assert [experiment.run("kl", 10, adapter=each).machine_labels for each in adapters] == [len(small_pool) - 10, 0]


def test_a_second_round_hears_the_adapted_model(plain_model, small_pool, small_test, tmp_path):
    experiment = asrcore.Experiment(plain_model, small_pool, small_test, tmp_path)
    once, twice = (experiment.run("confidence", 20, adapter="map", rounds=rounds) for rounds in (1, 2))
    assert once.chosen[:10] == twice.chosen[:10]
    assert len(set(twice.chosen)) == 20
    assert set(once.chosen) != set(twice.chosen)
    change = asrcore.mean_change([experiment.baseline()], [once, twice])
    assert change.estimate == pytest.approx((once.change.estimate + twice.change.estimate) / 2)
    assert change.low < change.estimate < change.high


def test_a_simulation_needs_transcripts_and_a_separate_test_set(plain_model, small_pool, small_test, tmp_path):
    with pytest.raises(asrcore.UserError, match="no transcript"):
        asrcore.Experiment(plain_model, small_pool.without_text(), small_test, tmp_path)
    with pytest.raises(asrcore.UserError, match="in the pool too"):
        asrcore.Experiment(plain_model, small_pool, small_pool[:5], tmp_path)
    shutil.copy(small_pool[0].audio, copy := tmp_path / f"copy{small_pool[0].audio.suffix}")
    with pytest.raises(asrcore.UserError, match="in the pool too"):
        asrcore.Experiment(plain_model, small_pool, asrcore.Corpus([replace(small_pool[0], audio=copy)]), tmp_path)


def test_a_simulation_replaces_no_file_of_the_users(files, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    corpora = files / "pool", files / "test"
    result = run("simulate", files / "model", *corpora, "--methods", "kl", "--budgets", 5, "--out", tmp_path)
    assert (result.exit_code, (tmp_path / "report.html").read_text()) == (2, "mine")


def test_a_selection_that_was_stopped_adds_no_round(plain_model, small_pool, tmp_path):
    (tmp_path / "clips").write_text("in the way")
    with pytest.raises(asrcore.UserError, match="cannot be written"):
        asrcore.select(plain_model, small_pool, budget=3, hold_out=2, out=tmp_path)
    (tmp_path / "clips").unlink()
    asrcore.select(plain_model, small_pool, budget=3, hold_out=2, out=tmp_path)
    assert asrcore.LabelStore(tmp_path).rounds == 1
    assert sorted(tmp_path.glob("clips/*")) == [tmp_path / row["audio"] for row in sheet(tmp_path)]


def test_a_stopped_round_is_not_taken_for_one_with_a_held_out_sample(plain_model, small_pool, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(NameError):
        patch.delattr("asrcore.workflow.asking.write_sheet")
        asrcore.select(plain_model, small_pool, budget=3, out=tmp_path)
    requests = asrcore.select(plain_model, small_pool, budget=3, hold_out=2, out=tmp_path)
    assert sum(request.held_out for request in requests) == 2


def test_a_selector_completes_the_labels_under_the_seed_of_its_run(plain_model, small_pool, small_test, tmp_path):
    class Noting(Random):
        def complete(self, evidence, labels):
            seeds.add(evidence.seed)
            return labels

    seeds = set()
    asrcore.Experiment(plain_model, small_pool, small_test, tmp_path).run(Noting(), 5, seed=3, adapter="map")
    assert seeds == {3}


def test_a_draw_of_bad_labels_does_not_stop_an_experiment(plain_model, small_pool, small_test, tmp_path, caplog):
    pool = asrcore.Corpus(replace(each, text="ashdon market " * 40) for each in small_pool[:12])
    outcome = asrcore.Experiment(plain_model, pool, small_test, tmp_path).run("random", 6)
    assert len(outcome.chosen) == 6 and all(id in caplog.text for id in outcome.chosen[:3])
