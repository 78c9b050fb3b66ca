import pytest
from click.testing import CliRunner

from asrcore import lm, perplexity, read_arpa, read_lexicon
from asrcore.cli import verbs


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Turn left.\n\nTurn right, then stop!\n<s> turn left </s>\n")
    (tmp_path / "b.txt").write_text("go left\n")
    return lambda line: CliRunner().invoke(verbs, line.split())


def test_lm_estimates_measures_mixes_and_prunes(run):
    result = run("lm a.txt --out a.arpa --order 2 --test b.txt")
    assert read_arpa("a.arpa").vocabulary == ("left", "right", "stop", "then", "turn")
    assert "order 2, 5 words, 15 n-grams" in result.stdout
    assert f"perplexity {perplexity('a.arpa', ['go left']).value:.2f} on 2 words, of which 1 " in result.stdout
    assert "6 words, 12 n-grams" in run("lm b.txt --mix a.arpa --max-ngrams 12 --out mixed.gz").stdout
    assert perplexity("mixed.gz", "b.txt").unknown == 0


def test_the_ids_of_a_corpus_are_not_words(tmp_path):
    (tmp_path / "wav.scp").write_text("first a.wav\n")
    (tmp_path / "text").write_text("first GO LEFT\n")
    assert lm(tmp_path).vocabulary == lm(tmp_path / "text").vocabulary == ("go", "left")


@pytest.mark.parametrize(
    "line",
    [
        "lm a.txt --out a.txt",
        "lm a.txt --out b.txt",
        "lm b.txt --mix a.arpa --out a.arpa",
        "lm a.txt --weight 0.5 --out new",
        "lm a.txt --mix a.arpa --weight 2 --out new",
        "lm a.txt --max-ngrams 2 --out new",
        "lm a.txt --order 99 --out new",
        "lm absent --out new",
        "lexicon a.txt --out b.txt",
    ],
)
def test_a_mistake_is_refused_and_changes_no_file(run, tmp_path, line):
    lm("a.txt", "a.arpa")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(line).exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_lexicon_pronounces_names_whole_and_lists_the_rest(run, tmp_path, caplog):
    (tmp_path / "names").write_text("中国银行\t3\n重庆\n7号\n", encoding="utf-8")
    assert run("lexicon names --out new").exit_code == 0
    assert read_lexicon("new").to_text() == "中国银行 zh ong1 g uo2 in2 h ang2\n号 h ao4\n重庆 ch ong2 q ing4\n"
    assert "1 of 4 words: 7" in caplog.text


def test_lexicon_keeps_the_entries_that_exist(run, tmp_path):
    (tmp_path / "like").write_text("TOP T AA P\nPOT P AA T\nPOT P OW T\nON AA N\nNOT N AA T\n")
    (tmp_path / "words").write_text("Pot\nTot\n")
    run("lexicon words --like like --out new")
    assert (tmp_path / "new").read_text() == "POT P AA T\nPOT P OW T\nTot T AA T\n"
