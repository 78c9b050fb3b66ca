"""The command line as an outside script calls it, on the demo corpus, which is synthetic speech."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cli import VERBS, verbs
from asrcore.corpus.audio import write_wav


def run(command, status=0):
    result = CliRunner().invoke(verbs, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prepared(demo, demo_model_file, tmp_path_factory):
    """Two folders of recordings with their `text`, a model, and a selection from the first folder."""
    folder = tmp_path_factory.mktemp("work")
    for part in ("pool", "test"):
        corpus = asrcore.read_corpus(demo / part)[30:70]
        for each in corpus:
            write_wav(each, 16000, folder / part / each.speaker / f"{each.id}.wav")
        (folder / part / "text").write_text("".join(f"{each.id} {each.text}\n" for each in corpus))
    shutil.copy(demo_model_file, folder / "base.model")
    shutil.copy(demo / "lexicon.txt", folder)
    asrcore.select(folder / "base.model", folder / "pool", budget=5, out=folder / "sel", jobs=1)
    return folder


@pytest.fixture
def work(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path, dirs_exist_ok=True))
    return tmp_path


def fill_in(sheet, texts, out):
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert list(rows[0]) == ["id", "audio", "start", "end", "guess", "confidence", "text"]
    assert not any(row["text"] for row in rows)
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"text": texts[row["id"]]} for row in rows)
    return {row["id"] for row in rows}


def test_two_rounds_with_the_selection_inside_the_corpus(work):
    truth, sheet = asrcore.read_corpus("pool").transcripts(), work / "pool" / "sel" / "to-label.csv"
    run("select base.model pool --budget 10 --seed 1 --out pool/sel --jobs 1")
    first = fill_in(sheet, truth, work / "filled.csv")
    result = run("adapt base.model pool --selection pool/sel --labels filled.csv --out one.model --jobs 1")
    assert "40 utterances, 10 with human labels" in result.stdout
    run("select one.model pool --budget 6 --method random --per-speaker --out pool/sel --jobs 1")
    second = fill_in(sheet, truth, work / "unused.csv")
    run("adapt one.model pool --selection pool/sel --labels pool/text --out two.model --jobs 1")
    assert len(first | second) == 16
    assert asrcore.LabelStore("pool/sel").labels() == {id: truth[id] for id in first | second}

    for name in ("base", "two"):
        run(f"decode {name}.model test --nbest 3 --out {name} --jobs 1")
    for line in (work / "two" / "results.jsonl").read_text().splitlines():
        nbest = json.loads(line)["nbest"]
        assert len({each["text"] for each in nbest}) == len(nbest) <= 3
        assert sum(each["posterior"] for each in nbest) <= 1
    base, adapted = json.loads(run("score test base two/text --json").stdout)["systems"]
    assert adapted["wer"] < base["wer"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train pool --lexicon lexicon.txt --out lexicon.txt", "not a model"),
        ("train pool --lexicon lexicon.txt --out lexicon.txt/new.model", "not a folder"),
        ("train pool --lexicon absent.txt --out new.model", "absent.txt"),
        ("decode test base.model", "no such model"),
        ("decode base.model test --out test", "holds audio"),
        ("decode base.model test --out base.model", "not a folder"),
        ("select base.model pool --budget five --out new", "not a budget"),
        ("select base.model pool --budget 5 --out pool", "holds the corpus's audio"),
        ("select base.model test --budget 5 --out sel", "another corpus"),
        ("label pool", "not a selection"),
        ("adapt base.model pool --out base.model", "would be lost"),
        ("adapt base.model pool --selection sel --labels test/text --out new.model", "none of its ids"),
        ("tune base.model pool --out base.model", "would be lost"),
        ("score test pool", "none of its ids"),
        ("simulate base.model pool test --methods kl --budgets 5 --out base.model", "not a folder"),
        ("lm lexicon.txt --out lexicon.txt", "not a language model"),
        ("info lexicon.txt", "not an asrcore model"),
    ],
)
def test_a_mistake_is_one_message_and_changes_no_file(work, command, message):
    before = contents(work)
    result = run(command, status=2)
    assert message in result.stderr and result.stderr.count("Error:") == 1 and not result.stdout
    assert contents(work) == before


def test_adapt_does_not_go_on_without_the_labels_of_a_faulty_sheet(work):
    sheet, truth = work / "sel" / "to-label.csv", asrcore.read_corpus("pool").transcripts()
    fill_in(sheet, truth | {asrcore.LabelStore("sel").requests()[2].id: "#NAME?"}, sheet)
    assert "to-label.csv:4" in run("adapt base.model pool --selection sel --out new.model", status=2).stderr


def test_python_has_the_verbs_whatever_was_imported_first():
    names = sorted(VERBS.keys() - {"cache"})
    program = f"import asrcore.features.settings\nfor name in {names}: print(getattr(asrcore, name).__name__)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split() == names
