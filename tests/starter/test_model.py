"""The model `en`, and the recipe that builds it."""

import shutil

import numba
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.corpus.audio import read_audio
from asrcore.resources import DATA
from asrcore.search.graph import ARC, NODE
from asrcore.workflow.inputs import open_model
from asrcore.workflow.rounds import next_round


@pytest.fixture(scope="module")
def speech(corpora):
    return asrcore.read_corpus(corpora / "librispeech" / "dev")[:4]


def test_it_is_small_and_can_say_each_of_its_words():
    model = open_model("en")
    assert (DATA / "models" / "en.model").stat().st_size <= 12_000_000
    assert set(model.grammar.vocabulary) == model.lexicon.entries.keys()


def test_it_recognises_an_mp3(speech, tmp_path):
    soundfile.write(tmp_path / "talk.mp3", read_audio(speech[0], 16000), 16000)
    id, text = CliRunner().invoke(verbs, ["decode", "en", str(tmp_path / "talk.mp3")]).stdout.split(maxsplit=1)
    assert asrcore.score({"talk": speech[0].text}, {id: text}).systems[0].words.rate < 0.4


def test_a_cached_graph_needs_no_kernels_of_its_own():
    asrcore.open_recognizer("en").graph  # noqa: B018
    cached = asrcore.open_recognizer("en").graph
    assert [numba.from_dtype(each.dtype) for each in (cached.nodes, cached.arcs)] == [
        *map(numba.from_dtype, (NODE, ARC))
    ]


def test_a_file_of_the_same_name_goes_first(plain_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asrcore.save_model(plain_model, "en")
    assert open_model("en").tree.fingerprint == plain_model.tree.fingerprint


def test_a_selection_remembers_the_name_even_beside_a_folder_called_en(speech, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asrcore.write_kaldi_directory(speech, "en")
    asrcore.select("en", "en", budget=1, out="selection")
    monkeypatch.chdir("selection")
    assert next_round(".") == 1


def test_the_recipe(demo, tmp_path):
    sentences = asrcore.read_corpus(demo / "train")
    speakers = sorted({each.speaker for each in sentences})
    for role, own in {
        "books": speakers[2:7],
        "learners": speakers[7:9],
        "dev": speakers[:1],
        "test": speakers[1:2],
    }.items():
        asrcore.write_kaldi_directory(asrcore.Corpus(u for u in sentences if u.speaker in own), tmp_path / role)
    shutil.copy(demo / "lexicon.txt", tmp_path / "lexicon")
    (tmp_path / "sentences").write_text("\n".join(sentences.transcripts().values()))
    files = {role: role for role in ("books", "learners", "dev", "test", "lexicon")} | {"text": "sentences"}
    config = {"files": files, "recogniser": {"training": {"last_stage": "monophone"}}, "ngrams": 1500}
    results = asrcore.run("starter", tmp_path, tmp_path / "out", config=config, jobs=1)
    model = asrcore.load_model(tmp_path / "out" / "models" / "en.model")
    assert len(model.grammar) == 1500 and set(model.grammar.vocabulary) == model.lexicon.entries.keys()
    assert results["tests"]["test"]["wer"] < 0.5
