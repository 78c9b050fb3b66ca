"""Both papers' recipes, on slices of the synthetic corpus."""

import json
import shutil

import jiwer
import pytest

import asrcore
from asrcore.corpus.read import read_transcripts
from asrcore.report.experiments import write_study_report
from asrcore.selection.selector import LowestConfidence
from asrcore.workflow.experiments.experiment import Experiment
from asrcore.workflow.experiments.trial import _Contestant, ablations

SMALL = {"budgets": [6], "budget": 6, "our_budgets": [6], "seeds": 2}
CONTEST = {"budgets": [6], "rivals": ["kl", "oracle"], "adapter": "map", "seeds": 2}
EVERY_PART = ["paper", "ours", "gains", "stages", "adapters", "alpha", "selectors", "ablation"]


def points(results, condition="clean"):
    return {(p["part"], p["method"], p["budget"]): p for p in results["conditions"][condition]["points"]}


@pytest.fixture(scope="module")
def voice_search(demo, few, plain_model_file, tmp_path_factory):
    """The data, the output folder, the settings and the results."""
    data, out = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("out")
    asrcore.write_kaldi_directory(few("pool", 2, 20), data / "pool")
    asrcore.write_kaldi_directory(few("test", 1, 20), data / "test")
    shutil.copy(demo / "names.txt", data)
    config = SMALL | {"model": plain_model_file, "held_out": 20, "alphas": [1], "selectors": CONTEST}
    config |= {"parts": {"clean": EVERY_PART, "channel": ["paper"]}, "ablations": [next(iter(ablations()))]}
    return data, out, config, asrcore.run("voice-search", data, out, config=config)


def test_every_figure_is_that_of_the_hypotheses_on_disk(voice_search):
    data, out, _, results = voice_search
    said = read_transcripts(data / "test")
    assert json.loads((out / "results.json").read_text()) == results
    assert {part for part, _, _ in points(results)} == {"bounds", *EVERY_PART}
    for point in [*points(results).values(), *points(results, "channel").values()]:
        for name, error in zip(point["systems"], point["errors"], strict=True):
            heard = read_transcripts(out / "systems" / name / "text")
            assert error == pytest.approx(
                jiwer.wer([said[id].lower() for id in said], [heard[i].lower() for i in said])
            )


def test_a_change_is_from_the_mean_of_the_draws(voice_search):
    found = points(voice_search[3])
    kl, random = found["paper", "two-stage KL", "6"], found["paper", "random", "6"]
    assert len(random["errors"]) == 2
    assert kl["versus"]["random"][0] == pytest.approx(kl["errors"][0] - sum(random["errors"]) / 2)
    assert found["selectors", "random", "12"]["labels"] == 12


def test_every_selector_in_the_contest_is_tried_on_several_parts_of_the_pool(voice_search, plain_model_file, tmp_path):
    data, _, _, results = voice_search
    entries = [point for (part, _, _), point in points(results).items() if part == "selectors"]
    assert [len(point["errors"]) for point in entries] == [2] * 5
    experiment = Experiment(plain_model_file, data / "pool", data / "test", tmp_path)
    everything = [_Contestant(LowestConfidence()).choose(experiment.evidence(seed), 40) for seed in (0, 1)]
    assert [len(ids) for ids in everything] == [32, 32]
    assert set(everything[0]) != set(everything[1])


def test_the_channel_is_harder_and_confidence_is_judged_on_unseen_speech(voice_search):
    results = voice_search[3]
    clean, channel = (points(results, name)["bounds", "unadapted", None]["errors"] for name in ("clean", "channel"))
    calibration = results["conditions"]["clean"]["calibration"]
    assert channel > clean
    assert (calibration["fitted_on"], calibration["utterances"]) == (20, 20)


def test_a_second_run_decodes_only_what_is_new(voice_search, monkeypatch, tmp_path):
    data, out, config, first = voice_search
    decodes, decode = [], Experiment._decode
    monkeypatch.setattr(Experiment, "_decode", lambda *arguments: decodes.append(1) or decode(*arguments))
    shutil.copytree(out, tmp_path / "out")
    more = config | {"parts": {"clean": ["alpha"], "channel": []}, "alphas": [1]}
    second = asrcore.run("voice-search", data, tmp_path / "out", config=more)
    assert not decodes
    assert points(second)["alpha", "alpha 1", "6"] == points(first)["alpha", "alpha 1", "6"]
    asrcore.run("voice-search", data, tmp_path / "out", config=more | {"budget": 1, "alphas": []})
    assert len(decodes) == 1


def test_the_report_stands_alone_and_users_text_stays_text(voice_search, tmp_path):
    results = json.loads(json.dumps(voice_search[3]))
    results["title"] = results["conditions"]["clean"]["matching"]["names"][0] = "<script>$\\x$ 北京"
    write_study_report(tmp_path / "report.html", results, "voice-search")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;$\\x$ 北京</text>" in page
    assert not any(each in page for each in ("<script", 'src="', 'href="http', "has not finished"))
    assert "<td>69.9</td>" in page  # the paper's own figure


def test_audiobook_splits_a_folder_of_readers(few, write_readers, plain_model_file, tmp_path):
    write_readers(few("pool", 4, 50), tmp_path / "data")
    parts = ["bounds", "model-change", "paper", "corrected"]
    config = {"model": plain_model_file, "parts": parts, "budgets": ["20%"], "seeds": 2}
    results = asrcore.run("audiobook", tmp_path / "data", tmp_path / "out", config=config)
    clean, found = results["conditions"]["clean"], points(results)
    assert (clean["pool"]["utterances"], clean["test"]["utterances"]) == (160, 40)
    assert 0.15 < found["paper", "GSD", "20%"]["share"] <= 0.2
    assert found["bounds", "true labels", None]["errors"] < found["bounds", "unadapted", None]["errors"]
    assert [len(reader["phone_error"]) for reader in clean["model_change"].values()] == [5] * 4
    assert all(reader["with_frames"] > 0.5 for reader in clean["model_change"].values())
    assert "<td>82.8</td>" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
