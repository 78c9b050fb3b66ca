"""The commands of docs/walkthrough.md as they stand there, on one reader, with Chromium typing the true words."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asrcore
from asrcore.corpus.audio import read_audio
from asrcore.workflow.inputs import open_model

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

PAGE = (Path(__file__).parents[2] / "docs" / "walkthrough.md").read_text(encoding="utf-8")
COMMANDS = [line for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
AUTOPLAY = "--autoplay-policy=no-user-gesture-required"
RATE = 16000
PATIENCE = 600_000  # milliseconds
CHAPTERS, SENTENCES, SET_ASIDE = 3, 36, 130


def write_chapter(sentences, path):
    """Join sentences into one recording. Returns when each starts."""
    sounds = [read_audio(each, RATE) for each in sentences]
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.concatenate(sounds), RATE)
    return dict(zip(sentences.by_id, np.cumsum([0, *map(len, sounds[:-1])]) / RATE, strict=True))


@pytest.fixture
def said(corpora, tmp_path):
    """Lays out the page's files, and gives the true words of any stretch of the recordings."""
    pool = asrcore.read_corpus(corpora / "readers" / "pool")
    reader = asrcore.Corpus(each for each in pool if each.speaker == "bdl")
    heard, aside = reader[: CHAPTERS * SENTENCES], reader[-SET_ASIDE:]
    timings = asrcore.align("en", heard).timings
    words = {}  # of each chapter, with the times of their middles
    for number in range(CHAPTERS):
        path = tmp_path / "recordings" / f"chapter-{number + 1}.flac"
        starts = write_chapter(heard[number * SENTENCES :][:SENTENCES], path)
        words[path.stem] = [(starts[id] + (w.start + w.end) / 2, w.label) for id in starts for w in timings[id].words]
    write_chapter(aside, tmp_path / "aside/chapter-4.flac")
    (tmp_path / "aside/chapter-4.txt").write_text(" ".join(f"{each.text.capitalize()}." for each in aside))
    return lambda piece: " ".join(word for time, word in words[piece.audio.stem] if piece.start <= time < piece.end)


@contextmanager
def started(command, folder):
    arguments = [sys.executable, "-m", *shlex.split(command)]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process
        finally:
            process.kill()


def label_and_adapt(address, store, said):
    """Returns what the page says of the adapted model."""
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM, args=[AUTOPLAY]).new_page()
        page.goto(address)
        for request in (first_round := store.requests()):
            expect(page.locator("#id")).to_have_text(request.id)
            page.locator("#text").fill(said(request.utterance))
            page.keyboard.press("Enter")
        page.get_by_role("button", name="Adapt the model").click()
        expect(page.locator("#job-result")).to_be_visible(timeout=PATIENCE)
        result = page.locator("#job-result").inner_text()
        page.get_by_role("button", name="Select another round").click()
        expect(page.locator("#position")).to_have_text(f"No. {len(first_round) + 1}", timeout=PATIENCE)
        assert page.locator("#id").inner_text() not in store.labels()
        return result


def test_labelling_in_the_browser_makes_the_starter_model_better(said, tmp_path):
    store = asrcore.LabelStore(tmp_path / "selection")
    for command in COMMANDS:
        with started(command, tmp_path) as process:
            if command.startswith("asrcore label"):
                result = label_and_adapt(process.stdout.readline().strip(), store, said)
            else:
                printed = process.stdout.read()
                assert process.wait() == 0, command

    assert re.search(r"^\W*after .* -\d+\.\d+.*\*", printed, re.MULTILINE), printed  # lower, and significantly
    print(result, printed, sep="\n")  # for the page's figures
    assert "On 20 held-out utterances" in result

    starter, adapted = open_model("en"), asrcore.load_model(tmp_path / "selection" / "adapted.model")
    typed = {id: set(text.split()) - starter.lexicon.entries.keys() for id, text in store.labels().items()}
    new = {id: words for id, words in typed.items() if words}
    guesses = adapted.lexicon.subset(set().union(*new.values())).to_text().splitlines()
    assert guesses and all(line in result for line in guesses)
    heard = asrcore.decode(adapted, asrcore.read_corpus(tmp_path / "pool").subset(new))
    assert any(words <= set(heard[id].text.split()) for id, words in new.items())
