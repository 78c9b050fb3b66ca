import json
import random
import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.corpus.nist import write_ctm
from asrcore.corpus.timed import Timed, Track

needs_sclite = pytest.mark.skipif(not shutil.which("sctk"), reason="NIST's sctk is not installed")
VOCABULARY = [f"w{i}" for i in range(60)]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return write


def run(*arguments):
    return CliRunner().invoke(verbs, ["score", *arguments])


def sclite(*arguments):
    """Each speaker's (words, errors)."""
    output = subprocess.check_output(["sctk", "sclite", *arguments, "-o", "rsum", "stdout"], text=True)
    rows = re.findall(r"\| +(spk\d) +\| +\d+ +(\d+) +\|(?: +\d+){4} +(\d+)", output)
    return {speaker: (int(words), int(errors)) for speaker, words, errors in rows}


def by_speaker(comparison):
    parts = comparison.systems[0].words.by_speaker(comparison.speakers)
    return {speaker: (part.length, part.errors.sum()) for speaker, part in parts.items()}


def misheard(word, generator):
    other = generator.choice(VOCABULARY)
    return generator.choices([[word], [other], [], [word, other]], [88, 6, 3, 3])[0]


@needs_sclite
def test_trn_agrees_with_sclite(write):
    generator = random.Random(0)
    said = {f"spk{i % 3}_{i}": generator.choices(VOCABULARY, k=12) for i in range(90)}
    heard = {id: [new for word in words for new in misheard(word, generator)] for id, words in said.items()}
    for name, texts in (("ref.trn", said), ("hyp.trn", heard)):
        write(name, "".join(f"{' '.join(words)} ({id})\n" for id, words in texts.items()))
    expected = sclite("-r", "ref.trn", "trn", "-h", "hyp.trn", "trn", "-i", "spu_id")
    assert by_speaker(asrcore.score("ref.trn", "hyp.trn")) == expected


@needs_sclite
def test_ctm_against_stm_agrees_with_sclite(write):
    """With words before, between and after the turns, across their edges, and in turns that are not scored."""
    generator = random.Random(0)
    lines, heard = [";; a comment"], {}
    for track in (Track("call", "A"), Track("call", "B"), Track("talk", "A")):
        words = generator.choices(VOCABULARY, k=206)
        for start in range(3, 200, 10):
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if start == 53 else " ".join(words[start : start + 8])
            lines.append(f"{' '.join(track)} spk{start % 3} {start} {start + 8} <o,f0,male> {text}")
        times = [time + generator.uniform(-0.4, 0.8) for time in range(1, 206)]
        pairs = zip(words[1:], times, strict=True)
        heard[track] = [Timed(new, t, t + 0.6) for word, t in pairs for new in misheard(word, generator)[-1:]]
    write("ref.stm", "\n".join(lines) + "\n")
    write_ctm("hyp.ctm", heard)
    assert by_speaker(asrcore.score("ref.stm", "hyp.ctm")) == sclite("-r", "ref.stm", "stm", "-h", "hyp.ctm", "ctm")


def test_a_word_belongs_to_the_turn_that_holds_its_middle(write):
    write("ref.stm", "call A ann 0 2 one two\ncall A bo 2 4 three\n")
    write("hyp.ctm", "call 1 1.8 1.0 three 0.9\ncall 1 0 1 one 0.9\ncall 1 1 0.8 too 0.4\n")
    assert by_speaker(asrcore.score("ref.stm", "hyp.ctm")) == {"ann": (2, 1), "bo": (1, 0)}


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("hyp", "a go lift\nb stop\n", "utf-8"),
        ("hyp.txt", "b\tSTOP.\r\n\r\na  Go, lift", "utf-16"),
        ("hyp.trn", "go lift (a)\nstop (b)\n", "utf-8"),
        ("hyp.ctm", "a 1 0 1 go\na 1 1 1 lift\nb 1 0 1 stop\n", "utf-8-sig"),
        ("hyp.mlf", '#!MLF!#\n"*/a.rec"\n0 10 go -1.5\n10 20 lift -2\n.\n"*/b.rec"\nstop\n.\n', "utf-8"),
    ],
)
def test_every_format_gives_the_same_errors(write, name, text, encoding):
    comparison = asrcore.score(write("ref", "a go left\nb stop\n"), write(name, text, encoding))
    assert comparison.systems[0].words.confusions() == {("left", "lift"): 1}


@pytest.fixture
def systems(write):
    write("test/text", "".join(f"u{i} go left\n" for i in range(20)))
    write("test/utt2spk", "".join(f"u{i} {'ann' if i < 10 else 'bo'}\n" for i in range(20)))
    write("exp/base/text", "".join(f"u{i} go {'lift' if i < 10 else 'left'}\n" for i in range(20)))
    write("exp/map/text", "".join(f"u{i} go left\n" for i in range(19)))
    return "test/text", "exp/base", "exp/map/text"


def test_one_long_utterance_proves_nothing():
    comparison = asrcore.score({"talk": "go left"}, {"talk": "go lift"}, {"talk": "go left"})
    assert comparison.to_dict()["systems"][1]["change"] is None
    assert "*" not in repr(comparison) and "too few" in repr(comparison)


def test_json_holds_every_figure(systems, caplog):
    base, adapted = json.loads(run(*systems, "--json", "--per-speaker", "--confusions", "1").stdout)["systems"]
    assert (base["name"], base["wer"], base["sentence_error"], base["change"]) == ("base", 0.25, 0.5, None)
    assert base["cer"] == pytest.approx(10 / 140)
    assert {name: part["rate"] for name, part in base["speakers"].items()} == {"ann": 0.5, "bo": 0}
    assert base["confusions"] == [{"said": "left", "heard": "lift", "count": 10}]
    assert (adapted["name"], adapted["deletions"], adapted["missing"]) == ("map", 2, 1)
    assert adapted["change"]["low"] < adapted["change"]["estimate"] == -0.2 < adapted["change"]["high"]
    assert "counted as deleted: u19" in caplog.text


def test_the_terminal_shows_tables_and_alignments(systems):
    output = run(*systems, "--per-speaker", "--confusions", "1", "--differences").stdout
    rows = [line.split() for line in output.splitlines()]
    assert ["base", "25.00", "7.14", "50.00", "10", "0", "0"] in rows
    assert ["ann", "10", "20", "50.00", "0.00"] in rows
    assert ["left", "lift", "10"] in rows
    assert re.search(r"u19 \(map\)\n  said  go left *\n  heard \*  \* *\n        D  D", output)


def test_a_systems_name_stays_text():
    comparison = asrcore.score({"a": "yes"}, {"a": "no"}, names=["<b>[red]x"])
    assert ">&lt;b&gt;[red]x</td><td>100.00</td>" in comparison._repr_html_()
    assert "<b>[red]x" in repr(comparison)


def test_unsegmented_chinese_is_compared_by_character():
    assert asrcore.score({"a": "我爱北京大学"}, {"a": "我 爱 南京 大学"}).to_dict()["systems"][0]["rate"] == 1 / 6
    assert asrcore.score({"a": "我 爱 北京 大学"}, {"a": "我爱南京大学"}).to_dict()["systems"][0]["rate"] == 1 / 4


@pytest.mark.parametrize(
    ("reference", "hypotheses", "message"),
    [
        (("ref", "a yes"), ("hyp", "b yes"), "none of its ids"),
        (("ref", "a"), ("hyp", "a yes"), "no words"),
        (("ref", "a { yes / yeah }"), ("hyp", "a yes"), "alternatives"),
        (("ref.stm", "a 1 ann 0 1 yes"), ("hyp", "a yes"), "words with times"),
        (("ref.stm", "a 1 ann 0 1 yes"), ("hyp.ctm", "\na 1 zero 1 yes"), "hyp.ctm:2"),
    ],
)
def test_a_mistake_is_explained(write, reference, hypotheses, message):
    result = run(write(*reference), write(*hypotheses))
    assert result.exit_code == 2
    assert message in result.stderr
