import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import MAX_LABEL_LENGTH, Answer, LabelStore, Request
from asrcore.corpus.model import Utterance
from asrcore.errors import UserError


def request(id, **fields):
    return Request(Utterance(id, Path("/recordings/talk.wav"), text="a secret transcript"), **fields)


def run_sql(store, statement):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(statement)


@pytest.fixture
def store(tmp_path):
    store = LabelStore(tmp_path / "selection")
    store.add_round([request(id, confidence=np.float32(0.5)) for id in "abcd"], SelectionContext(method="random"))
    return store


def test_a_version_1_store_opens_whole(tmp_path):
    store = LabelStore(shutil.copytree(Path(__file__).parents[1] / "fixtures" / "labels-v1", tmp_path / "old"))
    utterance = Utterance("000123", Path("/recordings/talk.wav"), 1.5, 2.25, "ann", channel=1)
    first = Request(utterance, "北京 大学", 0.5, (0.75, 0.25), ("北京 大学", "北京 大雪"), True, round=1, number=1)
    assert store.requests()[0] == first
    assert [request.round for request in store.requests()] == [1, 1, 1, 2, 2, 2]
    assert store.context == SelectionContext(method="kl", names=["北京大学"])
    assert store.labels() == {"000123": "北京大学", "19-198": "café", "noise": ""}
    assert store.unusable() == {"broken"}
    assert [answer.text for answer in store.history()] == ["北京大雪", "北京大学", "café", "", "", "", "cafe"]
    store.record(Answer("open", "labelled", "still writable"))
    assert store.labels()["open"] == "still writable"


def test_a_context_keeps_its_stored_form():
    stored = (
        '{"model": "en", "names_file": null, "lm": "/a.arpa", "lexicon": null, "corpus": ["/\\udcc2"], "channel": 1, '
        '"allow_pipes": false, "method": "kl", "budget": "10%", "per_speaker": true, "seed": 3, "hold_out": "20"}'
    )
    assert SelectionContext.from_json(stored).to_json() == stored


def test_a_later_round_asks_for_nothing_twice_and_starts_with_the_held_out(store):
    added = store.add_round(
        [request("b"), request("e"), request("f", held_out=True), request("e")], SelectionContext(seed=2)
    )
    assert [(request.id, request.round, request.number) for request in added] == [("f", 2, 5), ("e", 2, 6)]
    assert (store.rounds, store.context) == (2, SelectionContext(seed=2))
    assert b"secret" not in store.path.read_bytes()


def test_a_recording_whose_name_is_not_utf8_is_found_again(store):
    audio = Path(os.fsdecode("/录音.wav".encode("gbk")))
    assert store.add_round([Request(Utterance("e", audio))], SelectionContext())[0].utterance.audio == audio


def test_an_answer_given_in_ignorance_of_another_is_kept_but_does_not_stand(store):
    first = store.record(Answer("a", "labelled", "one"), seen=0)
    assert store.record(Answer("a", "labelled", "two"), seen=0) == first
    assert store.record(Answer("a", "skipped"), seen=first.revision) == first
    assert store.record(Answer("a", "labelled", "three"), seen=first.revision).text == "three"
    assert [answer.text for answer in store.history()] == ["one", "two", "", "three"]


@pytest.mark.parametrize("statement", ["DELETE FROM answers", "UPDATE answers SET text = ''", "DELETE FROM requests"])
def test_the_file_itself_refuses_to_forget(store, statement):
    store.record(Answer("a", "labelled", "one"))
    with pytest.raises(sqlite3.IntegrityError, match="only grows"):
        run_sql(store, statement)


@pytest.mark.parametrize("bad", [Answer("z", "labelled", "x"), Answer("b", "labelled", "x" * (MAX_LABEL_LENGTH + 1))])
def test_a_merge_is_all_or_nothing(store, bad):
    with pytest.raises(UserError, match=bad.id):
        store.merge([Answer("a", "labelled", "one"), bad])
    assert store.history() == []


def test_writers_at_the_same_time_lose_nothing(store):
    texts = [f"text {i}" for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: LabelStore(store.directory).record(Answer("a", "labelled", text)), texts))
    assert sorted(answer.text for answer in store.history()) == sorted(texts)


def test_a_killed_writer_loses_nothing_that_it_had_confirmed(store):
    script = (
        "import sys; from asrcore.corpus.labels import Answer, LabelStore\n"
        "for i in range(10**6): print(LabelStore(sys.argv[1]).record(Answer('a', 'labelled', str(i))).text, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script, store.directory], stdout=subprocess.PIPE, text=True) as writer:
        confirmed = [writer.stdout.readline().strip() for _ in range(10)]
        writer.kill()
        confirmed += writer.stdout.read().split()
    assert [answer.text for answer in store.history()][: len(confirmed)] == confirmed


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda store: run_sql(store, "PRAGMA user_version = 2"), "newer asrcore"),
        (lambda store: run_sql(store, "PRAGMA application_id = 7"), "not a label store"),
        (lambda store: store.path.write_text("id,text\n" * 50), "not a label store"),
        (lambda store: store.path.write_bytes(store.path.read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(store, spoil, message):
    spoil(store)
    before = store.path.read_bytes()
    for use in (store.labels, lambda: store.add_round([request("e")], SelectionContext())):
        with pytest.raises(UserError, match=message):
            use()
    assert store.path.read_bytes() == before


def test_reading_a_folder_that_is_no_selection_creates_nothing(tmp_path):
    assert LabelStore(tmp_path).rounds == 0
    with pytest.raises(UserError, match="asrcore select"):
        LabelStore(tmp_path).labels()
    assert list(tmp_path.iterdir()) == []
