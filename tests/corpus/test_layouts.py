import json
import random
import shlex

import numpy as np
import pytest
import soundfile

from asrcore.corpus.audio import read_audio, read_many
from asrcore.corpus.kaldi import write_kaldi_directory
from asrcore.corpus.model import Corpus, Utterance
from asrcore.corpus.read import read_corpus, read_transcripts
from asrcore.errors import UserError

A, B = "ann-1-1", "bo-1-2"
RECORDS = [
    {"audio_filepath": f"{A}.wav", "duration": 1.5, "text": "un café", "speaker": "ann"},
    {"audio_filepath": f"{B}.wav", "duration": 2, "text": "no", "speaker": "bo"},
]
FLAT = {f"{A}.wav": "", f"{B}.wav": ""}
LAYOUTS = {
    "kaldi": {
        "wav.scp": f"{B} my audio/{B}.wav\n{A} my audio/{A}.wav\n",
        "text": f"{A} un café\n{B} no\n",
        "utt2spk": f"{B} bo\n{A} ann\n",
        f"my audio/{A}.wav": "",
        f"my audio/{B}.wav": "",
    },
    "librispeech": {
        "dev/ann/1/ann-1.trans.txt": f"{A} un café\n",
        "dev/bo/1/bo-1.trans.txt": f"{B} no\n",
        f"dev/ann/1/{A}.flac": "",
        f"dev/bo/1/{B}.flac": "",
    },
    "sphinx": {
        "etc/x.fileids": f"x/ann/{A}\nx/bo/{B}\n",
        "etc/x.transcription": f"<s> un(2) <sil> café </s> ({A})\nno ({B})\n",
        f"wav/x/ann/{A}.sph": "",
        f"wav/x/bo/{B}.sph": "",
    },
    "common voice": {
        "validated.tsv": f"client_id\tpath\tsentence\tage\nann\t{A}.mp3\tun café\t\nbo\t{B}.mp3\tno\t\n",
        "invalidated.tsv": "client_id\tpath\tsentence\nx\tbad.mp3\tbad\n",
        f"clips/{A}.mp3": "",
        f"clips/{B}.mp3": "",
    },
    "common voice of 2019": {
        "validated.tsv": f"client_id\tpath\tsentence\nann\t{A}\tun café\nbo\t{B}\tno\n",
        f"clips/{A}.mp3": "",
        f"clips/{B}.mp3": "",
    },
    "spontaneous common voice": {
        "ss-corpus-fr.tsv": "client_id\taudio_id\taudio_file\tprompt\ttranscription\n"
        f"ann\t1\t{A}.mp3\tQuoi ?\tun café\nbo\t2\t{B}.mp3\tQuoi ?\tno\n",
        "ss-reported-audios-fr.tsv": "client_id\taudio_file\treason\nx\tbad.mp3\tother\n",
        "ss-corpus-fr.qa-summary.json": "{}",
        **{f"audios/{name}.mp3": "" for name in (A, B, "bad")},
    },
    "ljspeech": {"metadata.csv": f"{A}|1 café|un café\n{B}|no|\n"} | {f"wavs/{name}": "" for name in FLAT},
    "csv": {"list.csv": f"Calls;;\n\nFile Name;Speaker;Transcript\n{A}.wav;ann;un café\n;;\n{B}.wav;bo;no\n"} | FLAT,
    "jsonl": {"list.jsonl": "\n".join(map(json.dumps, RECORDS))} | FLAT,
    "json": {"list.json": json.dumps(RECORDS, indent=1)} | FLAT,
    "folder": {f"ann/{A}.WAV": "", f"ann/{A}.TXT": "un\ncafé\n", f"bo/{B}.wav": "", f"bo/{B}.lab": "no"},
}
CLUTTER = {".DS_Store": "\0", f"._{A}.wav": "\0", "._list.csv": "\0", f"__MACOSX/{A}.wav": "\0"}
SAVES = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "untidy": lambda text: ("\ufeff\n" + text.replace("\n", " \n\n").replace("é", "e\u0301").strip()).encode(),
}


def make(root, files, save=str.encode):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(save(text))
    return root


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognised_however_it_was_saved(tmp_path, layout, save, caplog):
    root = make(tmp_path / "lj", LAYOUTS[layout] | CLUTTER, SAVES[save])
    corpus = read_corpus(root)
    assert corpus.transcripts() == read_transcripts(root) == {A: "un café", B: "no"}
    assert [each.speaker for each in corpus] == (["lj", "lj"] if layout == "ljspeech" else ["ann", "bo"])
    assert all(each.audio.is_file() and each.audio.stem == each.id and each.end is None for each in corpus)
    assert not caplog.text


@pytest.mark.parametrize("space", ["\t", "\xa0", "\u3000", "  "])
def test_any_space_parts_fields(tmp_path, space):
    make(tmp_path, {"text": f"一{space}北京大学\n二{space}上海火车站\n"}, lambda text: text.encode("gb18030"))
    assert read_transcripts(tmp_path) == {"一": "北京大学", "二": "上海火车站"}


def test_bare_audio_gets_distinct_ids_without_spaces(tmp_path):
    make(tmp_path, dict.fromkeys(["a/my take.wav", "b/my take.wav", "c.wav", "c.mp3"], ""))
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert list(read_corpus(tmp_path / "b").by_id) == ["my_take"]
    assert list(read_corpus(sorted(tmp_path.glob("*/my*"))).by_id) == ["a-my_take", "b-my_take"]
    corpus = read_corpus(tmp_path, channel=1)
    assert [(each.speaker, each.text, each.channel) for each in corpus] == [(None, None, 1)] * 4


def test_kaldi_segments_and_paths_from_the_recipe_folder(tmp_path, caplog):
    files = {
        "wav.scp": "r audio/r.wav",
        "segments": "b r 1.5 -1 B\na r 0 1,25",
        "text": "a\nc yes",
        "utt2spk": "a a\nb b",
    }
    make(tmp_path, {"audio/r.wav": ""} | {f"data/train/{name}": text for name, text in files.items()})
    audio = tmp_path / "audio" / "r.wav"
    expected = [Utterance("a", audio, 0, 1.25, text=""), Utterance("b", audio, 1.5, None, channel=1)]
    assert list(read_corpus(tmp_path / "data" / "train")) == expected
    assert "no entry for b" in caplog.text
    assert "no audio for c" in caplog.text


def test_manifest_rows_may_be_segments(tmp_path):
    make(tmp_path, {"m.csv": "path,offset,duration,text\nsub\\r.wav,0,1.5,yes\nsub\\r.wav,2,1,\n"})
    audio = tmp_path / "sub" / "r.wav"
    expected = [Utterance("r-00000000", audio, 0, 1.5, text="yes"), Utterance("r-00002000", audio, 2, 3)]
    assert list(read_corpus(tmp_path / "m.csv")) == expected


@pytest.mark.parametrize("folder", ["cv-valid-dev", "cv-valid-dev/cv-valid-dev"])
def test_common_voice_of_2017(tmp_path, folder):
    make(tmp_path, {"cv-valid-dev.csv": "filename,text,duration\ncv-valid-dev/s-0.mp3,yes,", f"{folder}/s-0.mp3": ""})
    expected = Utterance("s-0", tmp_path / folder / "s-0.mp3", text="yes")
    assert list(read_corpus(tmp_path / "cv-valid-dev.csv")) == [expected]


@pytest.mark.parametrize("name", ["a", '"a"', "a.flac", "wavs/a.flac"])
def test_ljspeech_ids_may_be_file_names_and_quotation_marks_are_text(tmp_path, name):
    make(tmp_path, {"metadata.csv": f'{name}|"No. 1|"Number one\nb|so"|so"|', "wavs/a.flac": ""})
    corpus = read_corpus(tmp_path)
    assert (corpus[0].audio, corpus.transcripts()) == (tmp_path / "wavs/a.flac", {"a": '"Number one', "b": 'so"'})


@pytest.mark.parametrize("form", ["{audio}|{speaker}|{text}\n", "{audio}|{text}|{speaker}\n"])
def test_a_column_of_speakers_in_ljspeech_must_be_named(tmp_path, form):
    rows = "".join(form.format(audio=n, speaker=n % 2, text=f"take {n}") for n in range(5))
    make(tmp_path, {"metadata.csv": rows, "wavs/0.wav": ""})
    with pytest.raises(UserError, match="Name them in a first line"):
        read_corpus(tmp_path)
    make(tmp_path, {"metadata.csv": form.format(audio="audio", speaker="speaker", text="text") + rows})
    assert read_corpus(tmp_path)[0] == Utterance("0", tmp_path / "wavs/0.wav", speaker="0", text="take 0")


def test_other_times_show_that_a_comma_is_decimal(tmp_path):
    make(tmp_path, {"m.csv": "audio;start;end\nr.wav;0,840;1,200"})
    assert [(each.start, each.end) for each in read_corpus(tmp_path / "m.csv")] == [(0.84, 1.2)]


def test_sphinx_speakers_may_share_file_names(tmp_path):
    make(tmp_path, {"etc/x.fileids": "ann/1\nbo/1", "etc/x.transcription": "yes (1)\nno (1)"})
    assert read_corpus(tmp_path / "etc" / "x.fileids").transcripts() == {"ann-1": "yes", "bo-1": "no"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"wav.scp": "a 1.wav\nb 2.wav\na 3.wav"}, r"wav.scp:3: ids are repeated: a \(first on line 1"),
        ({"wav.scp": "a"}, "wav.scp:1: a has no audio"),
        ({"wav.scp": "r r.wav", "segments": "a r 0 1\nb q 0 1"}, "segments:2: wav.scp lacks the recordings q"),
        ({"wav.scp": "r r.wav", "segments": "a r 2 1"}, "segments:1: a segment cannot run"),
        ({"wav.scp": "r r.wav", "segments": "a r 0 nan"}, "segments:1: 'nan' is not a time"),
        ({"wav.scp": "r r.wav", "segments": "a r 998 1,200"}, "segments:1: 1,200 may have thousands"),
        ({"m.csv": "audio;start;end\nr.wav;0,5;1.200"}, "m.csv:2: 1.200 may have thousands"),
        ({"m.jsonl": '{"audio": "a.wav", "offset": NaN, "duration": 2}'}, "m.jsonl:1: 'nan' is not a time"),
        ({"m.csv": "id,audio,text\na,1.wav,x\na,2.wav,y"}, "m.csv:3: ids are repeated: a"),
        ({"m.jsonl": '{"audio": "a.wav"}\n{"audio": ', "a.wav": ""}, "m.jsonl:2: this is not a JSON record"),
        ({"train.csv": "audio\n1.wav", "test.csv": "audio\n2.wav"}, "several manifests"),
        ({"train/wav.scp": "a 1.wav", "train/1.wav": ""}, "holds corpora"),
        ({"notes.txt": "hello"}, "no utterances"),
    ],
)
def test_mistakes_are_named_with_their_place(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_corpus(make(tmp_path, files))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("0000000 3600000 ice\n3600000 8200000 cream -301.5\n", "ice cream"),
        ("0 46797 Ice cream.\n", "Ice cream."),
        ("0 1 2 go\n10 2000 miles", "0 1 2 go 10 2000 miles"),
    ],
)
def test_the_times_in_a_label_file_are_not_words(tmp_path, content, text):
    (tmp_path / "a.wav").touch()
    (tmp_path / "a.lab").write_text(content)
    assert read_corpus(tmp_path)[0].text == text


def test_pipes_run_only_when_asked(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", np.full(800, 0.25), 16000)
    monkeypatch.chdir(make(tmp_path, {"wav.scp": f"a touch ran; cat {shlex.quote(str(tmp_path))}/a.wav |\nb false |"}))
    with pytest.raises(UserError, match="--allow-pipes"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()
    (_, samples), (_, problem) = read_many(read_corpus(tmp_path, allow_pipes=True), 16000)
    assert samples.tolist() == [0.25] * 800
    assert problem.id == "b"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hypotheses", "a yes (laughs)\nb\n"),
        ("hypotheses", "yes (laughs) (a -4012)\n(b)\n"),
        ("x.trn", ";; comment\nyes (laughs) (a)\n(b)\n"),
        ("x.csv", "ID,Text\na,yes (laughs)\nb,\n"),
        ("x.jsonl", '{"id": "a", "text": "yes (laughs)"}\n{"id": "b", "text": ""}'),
    ],
)
def test_transcript_files(tmp_path, name, text):
    assert read_transcripts(make(tmp_path, {name: text}) / name) == {"a": "yes (laughs)", "b": ""}


def test_a_written_kaldi_directory_is_strict_and_holds_the_same_speech(tmp_path):
    path = tmp_path / "a call.flac"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (16000, 2)), 16000)
    corpus = Corpus(
        [
            Utterance("1", path, 0.25, None, "zoe", "<s> yes\n\xa0please </s>", channel=1),
            Utterance("2", path, 0, 0.5, "ann", "no", channel=0),
        ]
    )
    out = tmp_path / "out"
    write_kaldi_directory(corpus, out)
    assert (out / "text").read_text() == "ann-2 no\nzoe-1 yes please\n"
    assert (out / "spk2utt").read_text() == "ann ann-2\nzoe zoe-1\n"
    assert (out / "segments").read_text() == "ann-2 a_call.channel-0 0 0.5\nzoe-1 a_call.channel-1 0.25 1.0\n"
    for before, after in zip(corpus, reversed(read_corpus(out)), strict=True):
        np.testing.assert_array_equal(read_audio(before, 16000), read_audio(after, 16000))
    with pytest.raises(UserError, match="already holds"):
        write_kaldi_directory(corpus[:1], out)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_listings_give_a_corpus_or_a_message(tmp_path, layout, effort):
    generator = random.Random(layout)
    files = LAYOUTS[layout] | ({"segments": f"{A} {A} 0 1.5\n{B} {B} 1 -1 0\n"} if layout == "kaldi" else {})
    listings = [name for name, text in files.items() if text]
    insertions = [bytes([byte]) for byte in b'\0\n\t "|,;()[]{}/\\.-~\xff'] + [b"", b"x" * 300, b"\\ud800", b"1e999"]
    make(tmp_path, files)
    for _ in range(150 * effort):
        name = generator.choice(listings)
        data = bytearray(files[name].encode())
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(data) + 1)
            data[start : start + generator.choice([0, 1, 8])] = generator.choice(insertions)
        (tmp_path / name).write_bytes(data)
        try:
            corpus = read_corpus(tmp_path)
        except UserError as error:
            assert error.remedy
        else:
            assert all(each.id.split() == [each.id] for each, _ in read_many(corpus, 16000))
        (tmp_path / name).write_bytes(files[name].encode())


@pytest.mark.parametrize(
    ("original", "kaldi"),
    [("an4/original/etc/an4_train.fileids", "an4/train"), ("librispeech/original/dev-clean", "librispeech/train")],
)
def test_original_layouts_agree_with_their_kaldi_directories(corpora, original, kaldi):
    def content(name):
        return {(each.audio.resolve(), each.speaker, each.text) for each in read_corpus(corpora / name)}

    assert content(original) == content(kaldi)
