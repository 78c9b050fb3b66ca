"""Labelling through files: the sheet, Kaldi-style text and Label Studio."""

import csv
import json
import os
import random
import time
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from asrcore.cli import verbs
from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import Answer, Request
from asrcore.corpus.model import Utterance
from asrcore.errors import UserError
from asrcore.files import read_table
from asrcore.workflow.asking import request_labels
from asrcore.workflow.labels import export_labels, import_labels, import_own_sheets

# Each id, and what a spreadsheet makes of it.
REWRITTEN = {
    "000123": "123",
    "123": "123",
    "1.10": "1,1",
    "1.1": "1,1",
    "19-198": "19-198",
    "3-4": "04-Mar",
    "12345678901234567": "1.23457E+16",
    "sept2": "02-Sep",
    "true": "TRUE",
    "=1+1": "'=1+1",
    "录音/一": "录音/一",
}


def rows_of(store, name="to-label.csv"):
    with (store.directory / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, encoding="utf-8", separator=",", title=""):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return path


def filled(store, *texts):
    return [row | {"text": text} for row, text in zip(rows_of(store), texts, strict=True)]


def test_the_sheet_has_plain_ids_and_a_clip_for_each_row(select, tmp_path):
    store = select({"000123": "one", "../b": "two"})
    assert (store.directory / "to-label.csv").read_bytes().startswith(b"id,audio,start,end,guess,confidence,text\r\n")
    second = rows_of(store)[1]
    assert [row["id"] for row in rows_of(store)] == ["000123", "../b"]
    assert list(second.values())[1:] == ["clips/00002____b.wav", "0", "1.000", "two", "0.500", ""]
    clip, recording = (
        soundfile.read(path)[0] for path in (store.directory / second["audio"], tmp_path / "recording.wav")
    )
    np.testing.assert_allclose(clip, recording[16000:32000], atol=1e-4)


def test_missing_audio_costs_only_its_own_clip(tmp_path, caplog):
    soundfile.write(tmp_path / "faint.wav", np.tile([0.01, -0.01], 2000), 8000)
    requests = [Request(Utterance(name, tmp_path / f"{name}.wav")) for name in ("absent", "faint")]
    request_labels(tmp_path, requests, SelectionContext())
    samples, rate = soundfile.read(tmp_path / "clips" / "00002_faint.wav")
    assert (len(samples), rate, samples.max()) == (4000, 8000, pytest.approx(0.1, abs=1e-3))
    assert "absent" in caplog.text


def test_no_cell_is_a_formula_and_an_exported_sheet_reads_back_unchanged(select):
    texts = ["=1+1", "-ish", "+1", "@home", "'=quoted", "'tis"]
    store = select({text: text for text in texts})
    for text in texts:
        store.record(Answer(text, "labelled", text))
    (path,) = export_labels(store.directory, store.directory / "all.csv")
    assert not any(cell[0] in "=+-@" for row in rows_of(store, "all.csv") for cell in row.values())
    assert import_labels(store.directory, path) == 0
    assert len(store.history()) == len(texts)


@pytest.mark.parametrize(
    ("name", "encoding", "separator", "title"),
    [("a.csv", "utf-8", ",", ""), ("a.CSV", "gbk", ";", "标注;;\r\n\r\n"), ("a.txt", "utf-16", "\t", "")],
)
def test_a_trip_through_a_spreadsheet_changes_no_label(select, tmp_path, name, encoding, separator, title):
    store = select(dict.fromkeys(REWRITTEN, "北京"))
    truth = {id: f'上海, "第{n}个"; 好' for n, id in enumerate(REWRITTEN)}
    rows = [row | {"id": id} for row, id in zip(filled(store, *truth.values()), REWRITTEN.values(), strict=True)]
    rows.append(dict.fromkeys(rows[0], ""))
    random.Random(0).shuffle(rows)
    assert import_labels(store.directory, save(tmp_path / name, rows, encoding, separator, title)) == len(truth)
    assert store.labels() == truth


def test_blank_no_speech_and_unusable_are_three_things(select, tmp_path):
    store = select(dict.fromkeys("abcd", "guess"))
    import_labels(store.directory, save(tmp_path / "a.csv", filled(store, " ", "[No speech]", "[unusable]", "a\nb")))
    assert (store.labels(), store.unusable()) == ({"b": "", "d": "a b"}, {"c"})


def test_without_the_audio_column_an_id_is_restored_only_if_that_is_certain(select, tmp_path):
    store = select(dict.fromkeys(["007", "0123", "123", "1.1", "1.10", "3-4"], ""))
    rows = [{"id": "7", "text": "seven"}, {"id": "0123", "text": "zero"}]
    import_labels(store.directory, save(tmp_path / "a.csv", rows))
    for id, message in [("123", "could be 0123 or 123"), ("1.1", "could be"), ("04-Mar", "not in this selection")]:
        with pytest.raises(UserError, match=f"a.csv:2: .*{message}"):
            import_labels(store.directory, save(tmp_path / "a.csv", [{"id": id, "text": "x"}]))
    assert store.labels() == {"007": "seven", "0123": "zero"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "a"}, ":3: the id is a, but the audio is that of b"),
        ({"id": "a", "audio": ""}, ":3: ids are repeated"),
        ({"text": "#NAME?"}, ":3: .*formula"),
        ({"text": "??"}, ":3: .*lost its characters"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_imported(select, tmp_path, change, message):
    store = select({"a": "", "b": ""})
    first, second = filled(store, "one", "two")
    with pytest.raises(UserError, match=message):
        import_labels(store.directory, save(tmp_path / "a.csv", [first, second | change]))
    assert store.history() == []


def test_a_lossy_encoding_and_a_header_sorted_down_are_refused(select, tmp_path):
    store = select({"a": "北京", "z": "上海"})
    path = save(tmp_path / "a.csv", filled(store, "北京 2", "上海 3"), "cp1252")
    with pytest.raises(UserError, match="garbled"):
        import_labels(store.directory, path)
    path.write_bytes(b"".join(sorted(save(path, filled(store, "x", "y")).read_bytes().splitlines(keepends=True))))
    with pytest.raises(UserError, match=":1: this row is above the header"):
        import_labels(store.directory, path)


def test_typing_into_the_guess_column_is_pointed_out(select, tmp_path, caplog):
    store = select({"a": "one", "b": "two"})
    first, second = rows_of(store)
    assert import_labels(store.directory, save(tmp_path / "a.csv", [first, second | {"guess": "too"}])) == 0
    assert "edited instead on lines 3" in caplog.text


def test_a_stale_file_undoes_no_correction(select, tmp_path, caplog):
    store = select({"a": "", "b": ""})
    old = save(tmp_path / "old.csv", filled(store, "a old", "b old"))
    import_labels(store.directory, old)
    store.record(Answer("a", "labelled", "a new"))
    import_labels(store.directory, save(tmp_path / "new.csv", filled(store, "", "b new")))
    old.touch()
    assert import_labels(store.directory, old) == 0
    assert store.labels() == {"a": "a new", "b": "b new"}
    assert "kept the later answers for a, b" in caplog.text


def test_a_file_from_before_a_label_was_typed_goes_only_into_the_history(select, tmp_path):
    store = select({"a": ""})
    os.utime(save(tmp_path / "old.csv", filled(store, "old")), (1e9, 1e9))
    store.record(Answer("a", "labelled", "new"))
    import_labels(store.directory, tmp_path / "old.csv")
    assert store.labels() == {"a": "new"}
    assert [answer.text for answer in store.history()] == ["new", "old"]


def test_one_sheet_can_be_corrected_back_and_forth(select, tmp_path):
    store = select({"a": ""})
    for text in ("one", "two", "one"):
        import_labels(store.directory, save(tmp_path / "a.csv", filled(store, text)))
        assert store.labels() == {"a": text}


def test_a_faulty_sheet_stops_the_next_round(select):
    store = select({"a": "", "b": ""})
    save(store.directory / "to-label.csv", filled(store, "one", "#NAME?"))
    with pytest.raises(UserError, match=r"to-label\.csv:3: .* formula"):
        select({"c": ""})
    assert store.rounds == 1


def test_an_earlier_rounds_sheet_fills_gaps_and_undoes_nothing(select):
    store = select({"a": "", "b": ""})
    late = filled(store, "won", "two")
    select({"c": ""})
    store.record(Answer("a", "labelled", "one"))
    save(store.directory / "to-label-1.csv", late)
    import_own_sheets(store.directory)
    assert store.labels() == {"a": "one", "b": "two"}


def test_a_correction_in_an_earlier_rounds_sheet_is_taken_once(select, caplog):
    store = select({"a": "", "b": ""})
    corrected = filled(store, "one", "two")
    save(store.directory / "to-label.csv", filled(store, "oen", "two"))
    select({"c": ""})
    earlier = save(store.directory / "to-label-1.csv", corrected)
    os.utime(earlier, (time.time() + 5,) * 2)
    import_own_sheets(store.directory)
    assert store.labels() == {"a": "one", "b": "two"}
    store.record(Answer("a", "labelled", "won"))
    import_own_sheets(store.directory)
    assert store.labels() == {"a": "won", "b": "two"} and "kept the later" not in caplog.text


def test_the_next_round_keeps_what_was_typed_into_the_last_sheet(select):
    store = select({"a": "", "b": ""})
    before = save(store.directory / "to-label.csv", filled(store, "one", "two")).read_bytes()
    select({"b": "", "c": ""})
    assert store.labels() == {"a": "one", "b": "two"}
    assert (store.directory / "to-label-1.csv").read_bytes() == before
    assert [row["id"] for row in rows_of(store)] == ["c"]


def test_of_a_kaldi_text_only_the_selected_ids_are_read(select, tmp_path):
    store = select(dict.fromkeys(["007", "b", "c"], ""))
    (tmp_path / "text").write_text("7 other\n007 one, two\nb\nz secret\n")
    assert import_labels(store.directory, tmp_path / "text") == 2
    assert store.labels() == {"007": "one, two", "b": ""}
    assert b"secret" not in store.path.read_bytes()
    (tmp_path / "text").write_text("z secret\n")
    with pytest.raises(UserError, match="none of its ids"):
        import_labels(store.directory, tmp_path / "text")


def annotation(day, text=None, choice=None, **fields):
    result = [{"from_name": "transcription", "to_name": "audio", "type": "textarea", "value": {"text": [text]}}]
    ticked = [{"from_name": "problem", "to_name": "audio", "type": "choices", "value": {"choices": [choice]}}]
    return {"result": result + (ticked if choice else []), "updated_at": f"2025-03-0{day}T22:16:08.728378Z", **fields}


def test_label_studio_tasks_go_out_and_come_back(select, tmp_path):
    store = select(dict.fromkeys(["000123", "b", "c", "d", "e"], "guess"))
    tasks_path, config_path = export_labels(store.directory, tmp_path / "tasks.json")
    tasks, config = json.loads(tasks_path.read_text()), ElementTree.parse(config_path)
    (guess,) = tasks[0]["predictions"][0]["result"]
    assert config.find("TextArea").attrib.items() >= {("name", guess["from_name"]), ("toName", guess["to_name"])}
    url = tasks[0]["data"][config.find("Audio").get("value").removeprefix("$")]
    assert (store.directory / url.removeprefix("/data/local-files/?d=")).is_file()

    silent, unusable = (choice.get("value") for choice in config.iter("Choice"))
    tasks[0]["annotations"] = [annotation(2, "北京", lead_time=4.2), annotation(1, "earlier")]
    tasks[1]["annotations"] = [annotation(1, "guess", silent)]
    tasks[2]["annotations"] = [annotation(1, "guess", unusable)]
    tasks[3]["annotations"] = [annotation(1, "guess", was_cancelled=True)]
    tasks_path.write_text(json.dumps([task | {"id": n} for n, task in enumerate(tasks)]))
    import_labels(store.directory, tasks_path)
    assert (store.labels(), store.unusable()) == ({"000123": "北京", "b": ""}, {"c"})

    tasks_path.write_text('[{"id": 1, "utterance": "b", "transcription": "minimal"}]')
    with pytest.raises(UserError, match="not JSON-MIN"):
        import_labels(store.directory, tasks_path)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_damaged_files_give_a_message_or_keep_labels_with_their_utterances(select, tmp_path, name, effort):
    store, rng = select({"first": "x", "other": "y"}), random.Random(0)
    tasks = [{"data": {"utterance": id}, "annotations": [annotation(1, id * 3)]} for id in ("first", "other")]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    save(tmp_path / "a.csv", filled(store, "first" * 3, "other" * 3))
    whole = (tmp_path / name).read_bytes()
    for _ in range(80 * effort):
        at = rng.randrange(len(whole))
        (tmp_path / name).write_bytes(
            whole[:at] + rng.choice([b"", b",", b'"', b"\n", b"\xff", b"0"]) + whole[at + 1 :]
        )
        with suppress(UserError):
            import_labels(store.directory, tmp_path / name)
    assert {(a.id, id) for a in store.history() for id in ("first", "other") if id in a.text} == {
        ("first", "first"),
        ("other", "other"),
    }


def test_the_command_imports_and_exports_but_overwrites_nothing(select, tmp_path):
    store = select({"a": "", "b": "", "c": ""})
    sheet = save(tmp_path / "a.csv", filled(store, "one", "[unusable]", ""))
    arguments = ["label", str(store.directory), "--import", str(sheet), "--export", str(tmp_path / "text")]
    first, second = (CliRunner().invoke(verbs, arguments) for _ in range(2))
    assert "1 of 3 utterances are labelled and 1 unusable." in first.stdout
    assert (tmp_path / "text").read_text() == "a one\n"
    assert second.exit_code == 2
    assert "exists already" in second.stderr


def stopped(select, monkeypatch, where, guesses, **options):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(f"asrcore.workflow.asking.{where}", lambda *_: 1 / 0)
        select(guesses, **options)


def asked_in(sheet):
    return [row["id"] for _, row in read_table(sheet, ["id"])]


def test_a_round_that_was_stopped_once_recorded_is_finished_by_the_same_call(select, monkeypatch):
    stopped(select, monkeypatch, "write_sheet", {"a": "x"})
    store = select({"b": "x"})  # A selector would now pass over "a".
    assert (store.rounds, asked_in(store.directory / "to-label.csv")) == (1, ["a"])
    stopped(select, monkeypatch, "write_sheet", {"b": "x"})
    select({"c": "x"}, names=["another grammar"])
    sheets = ("to-label-1.csv", "to-label-2.csv", "to-label.csv")
    assert [asked_in(store.directory / name) for name in sheets] == [["a"], ["b"], ["c"]]


def test_the_clips_of_a_round_that_was_never_recorded_are_not_played(select, monkeypatch, tmp_path):
    stopped(select, monkeypatch, "LabelStore.add_round", {"a": "x"})
    soundfile.write(tmp_path / "recording.wav", [0.25] * 16000, 16000)
    store = select({"a": "x"})
    assert set(soundfile.read(store.directory / store.requests()[0].clip)[0]) == {0.25}
