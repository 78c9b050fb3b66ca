"""Run each block of the manual that follows `<!-- tested -->`, in a folder of the files that it names."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.corpus.audio import read_audio

ROOT = Path(__file__).parents[2]
MARKED = re.compile(r"<!-- tested -->\n```(sh|python)\n(.*?)```", re.DOTALL)
BLOCKS = {
    f"{page.stem}-{number}": block
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, block in enumerate(MARKED.findall(page.read_text(encoding="utf-8")), 1)
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, demo, plain_model):
    """Every file that the examples take for granted, made from a part of the demo corpus."""
    folder = tmp_path_factory.mktemp("inputs")
    train, pool, test = (asrcore.read_corpus(demo / split) for split in ("train", "pool", "test"))
    write_speech(folder, train[:26], pool[:120], test[:20])
    for name in ("lexicon.txt", "names.txt"):
        shutil.copy(demo / name, folder)
        shutil.copy(demo / name, folder / "data" / "demo")
    texts = list(train.transcripts().values())
    for name, lines in {"text.txt": texts[20:], "held-out.txt": texts[:20], "地名.txt": ["北京", "重庆"]}.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    (folder / "my.toml").write_text('[features]\nkind = "plp"\n')
    for name in ("big.arpa", "words.arpa", "general.arpa.gz"):
        asrcore.lm(folder / "text.txt", folder / name)
    for name in ("my.model", "base.model"):
        asrcore.save_model(plain_model, folder / name)
    for name, weight in (("baseline", 3), ("adapted", 13)):
        asrcore.decode(plain_model, folder / "test", lm_weight=weight, out=folder / "exp" / name, jobs=1)
    asrcore.select(folder / "base.model", folder / "pool", budget=20, out=folder / "sel", jobs=1)
    asrcore.import_labels(folder / "sel", folder / "pool" / "text")
    return folder


def write_speech(folder, sentences, pool, test):
    numbered = asrcore.Corpus(replace(each, id=f"utterance-{n}") for n, each in enumerate(sentences[:13], 1))
    corpora = dict.fromkeys(["corpus", "CORPUS", "labelled-corpus", "dev", "readers"], numbered)
    corpora |= {"pool": pool, "data/demo/train": sentences} | dict.fromkeys(
        ["test", "data/test", "data/demo/test"], test
    )
    for name, corpus in corpora.items():
        asrcore.write_kaldi_directory(corpus, folder / name)
    sounds = [read_audio(each, 16_000) for each in sentences[:4]]
    for name in ("a.wav", "b.wav", "talk.mp3", "chapter1.mp3", "chapter2.mp3"):
        soundfile.write(folder / name, sounds[0] if name.endswith(".wav") else np.concatenate(sounds), 16_000)


def copy_inputs(inputs, code, folder):
    """Those that the code names, unless it begins by writing them."""
    for path in inputs.iterdir():
        mention = re.search(rf"(--out )?(?<![\w./-]){re.escape(path.name)}(?![\w.-])", code)
        if mention and not mention[1]:
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if arguments[0] == "label":  # The pool's transcripts stand in for a person at the page.
        arguments += ["--import", "pool/text"]
    result = CliRunner().invoke(verbs, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("asrcore", 0), result.output
    assert Path(arguments[arguments.index("--out") + 1]).exists() if "--out" in arguments else result.output


def test_the_marks_are_found():
    assert len(BLOCKS) >= 15


@pytest.mark.parametrize("name", BLOCKS)
def test_the_example_runs(name, inputs, tmp_path, monkeypatch):
    language, code = BLOCKS[name]
    copy_inputs(inputs, code, tmp_path)
    monkeypatch.chdir(tmp_path)
    with asrcore.workers(1):
        if language == "python":
            exec(code, {"asrcore": asrcore})
        else:
            for line in code.splitlines():
                run_command(line)
