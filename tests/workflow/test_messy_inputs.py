"""What users bring, taken all the way through train, decode, select and adapt. The readers have their own tests."""

import itertools
import shlex
import tracemalloc
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import asrcore
from asrcore import Corpus, UserError, Utterance
from asrcore.corpus.audio import read_many
from asrcore.features.batches import Batch
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.storage import to_arrays
from asrcore.search.viterbi import Search, SearchSettings

RATE = 16000
QUICK = {"training": {"last_stage": "monophone"}}

LOSSLESS = {
    "24.wav": lambda path, x: soundfile.write(path, x, RATE, "PCM_24"),
    "32.WAV": lambda path, x: soundfile.write(path, x, RATE, "PCM_32", format="WAVEX"),
    "float.wav": lambda path, x: soundfile.write(path, x, RATE, "FLOAT"),
    "a.flac": lambda path, x: soundfile.write(path, x, RATE),
    "a.sph": lambda path, x: soundfile.write(path, x, RATE, format="NIST"),
    "inverted.wav": lambda path, x: soundfile.write(path, np.outer(x, [1, -1]), RATE, "FLOAT"),
    "right.wav": lambda path, x: soundfile.write(path, np.outer(x, [0, 1]), RATE, "FLOAT"),
}
CLOSE = {
    "22.wav": lambda path, x: soundfile.write(path, soxr.resample(x, RATE, 22050), 22050),
    "44.wav": lambda path, x: soundfile.write(path, soxr.resample(x, RATE, 44100), 44100),
    "48.flac": lambda path, x: soundfile.write(path, soxr.resample(x, RATE, 48000), 48000),
    "ulaw.wav": lambda path, x: soundfile.write(path, x, RATE, "ULAW"),
    "a.mp3": lambda path, x: soundfile.write(path, x, RATE),
    "a.ogg": lambda path, x: soundfile.write(path, x, RATE),
    "clipped.wav": lambda path, x: soundfile.write(path, (x * 2 / abs(x).max()).clip(-1, 1), RATE),
    "quiet.wav": lambda path, x: soundfile.write(path, x / 1000, RATE, "FLOAT"),
}
PLAIN = {"a.wav": lambda path, x: soundfile.write(path, x, RATE)}
NARROW = {"a.wav": lambda path, x: soundfile.write(path, soxr.resample(x, RATE, 8000), 8000, "ULAW")}


def cut_short(path, samples):
    soundfile.write(path, samples, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


UNREADABLE = {
    "absent.wav": lambda path, x: None,
    "empty.wav": lambda path, x: path.write_bytes(b""),
    "page.wav": lambda path, x: path.write_text("<html>Not found</html>"),
    "phone.m4a": lambda path, x: path.write_bytes(b"\0\0\0\x20ftypM4A " + bytes(99)),
    "click.wav": lambda path, x: soundfile.write(path, x[:100], RATE),
    "nan.wav": lambda path, x: soundfile.write(path, np.append(x, np.nan), RATE, "FLOAT"),
    "cut.wav": cut_short,
    "cut.mp3": cut_short,
    "narrow.wav": NARROW["a.wav"],
}
WORDLESS = {
    "silent.wav": lambda path, x: soundfile.write(path, 0 * x, RATE),
    "constant.wav": lambda path, x: soundfile.write(path, 0 * x + 0.25, RATE),
}
TOO_SHORT = {"short.wav": lambda path, x: soundfile.write(path, x[:800], RATE)}


def saved(corpus, forms, folder):
    """The utterances as files of 16-bit samples, in each of these forms by turns."""
    folder.mkdir(exist_ok=True)
    utterances = []
    for number, (each, samples) in enumerate(read_many(corpus, RATE)):
        name, save = list(forms.items())[number % len(forms)]
        path = folder / f"{each.id} {name}"
        save(path, (samples * 32000).round() / 32768)
        utterances.append(replace(each, audio=path, start=0.0, end=None, recording=None))
    return Corpus(utterances)


def damaged(corpus, forms, folder, count=None):
    """The corpus with some utterances, evenly spread, saved in these forms; and their ids."""
    count = count or len(forms)
    bad = saved(corpus[:: len(corpus) // count][:count], forms, folder)
    return Corpus((corpus.by_id | bad.by_id).values()), set(bad.by_id)


def heard(model, corpus, **options):
    return {id: result.text for id, result in asrcore.decode(model, corpus, jobs=1, **options).items()}


def error(model, corpus, **options):
    return asrcore.score(corpus.transcripts(), heard(model, corpus, **options)).systems[0].words.rate


def same_arrays(one, other):
    one, other = to_arrays(one)[1], to_arrays(other)[1]
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def sentences(demo):
    return asrcore.read_corpus(demo / "train")[:65]


@pytest.fixture(scope="module")
def queries(demo):
    return asrcore.read_corpus(demo / "pool")[:100]


def test_lossless_copies_give_the_same_words(demo_model, queries, tmp_path):
    clean = heard(demo_model, saved(queries[:21], PLAIN, tmp_path))
    assert heard(demo_model, saved(queries[:21], LOSSLESS, tmp_path)) == clean


def test_mixed_rates_codecs_and_gains_train_and_decode(demo, sentences, tmp_path):
    mixed = saved(sentences, CLOSE, tmp_path)
    model = asrcore.train(mixed, demo / "lexicon.txt", config=QUICK, jobs=1)
    assert model.front_end.settings.sample_rate == RATE and model.history[-1]["left_out"] == []
    assert error(model, mixed[:16]) < 0.05 and error(model, sentences[:16]) < 0.05


def test_telephone_audio_trains_but_is_refused_by_a_wide_band_model(demo, demo_model, sentences, tmp_path):
    narrow = saved(sentences[:39], NARROW, tmp_path / "audio")
    model = asrcore.train(narrow, demo / "lexicon.txt", config=QUICK, jobs=1)
    assert error(model, narrow[:13]) < 0.05
    for verb, options in ((asrcore.decode, {}), (asrcore.adapt, {}), (asrcore.select, {"budget": 5})):
        with pytest.raises(UserError, match=r"(?s)8000 Hz.*16000 Hz.*Use a model trained on"):
            verb(demo_model, narrow, out=tmp_path / verb.__name__, lm=tmp_path / "not read yet", **options)


def test_broken_files_are_listed_by_every_verb_and_scored_as_deletions(demo_model, queries, tmp_path, caplog):
    corpus, bad = damaged(queries, UNREADABLE, tmp_path / "audio")
    rest = corpus.by_id.keys() - bad

    def listed():
        found = {id for id in corpus.by_id if f"{id}: " in caplog.text}
        caplog.clear()
        return found

    texts = heard(demo_model, corpus)
    assert texts.keys() == rest and listed() == bad
    score = asrcore.score(corpus.transcripts(), texts).systems[0].words
    assert score.deletions >= sum(len(corpus.by_id[id].text.split()) for id in bad)
    caplog.clear()
    requests = asrcore.select(demo_model, corpus, budget=1000, out=tmp_path / "selection", jobs=1)
    assert {request.id for request in requests} == rest and listed() == bad
    assert asrcore.adapt(demo_model, corpus, jobs=1).human_labels == len(rest) and listed() == bad
    assert {problem.id for problem in asrcore.check(corpus, jobs=1).problems} == bad


def test_audio_that_cannot_hold_its_transcript_teaches_nothing(demo, demo_model, sentences, queries, tmp_path):
    corpus, bad = damaged(sentences, WORDLESS | TOO_SHORT, tmp_path)
    assert set(asrcore.train(corpus, demo / "lexicon.txt", config=QUICK, jobs=1).history[-1]["left_out"]) == bad
    corpus, bad = damaged(queries, WORDLESS | TOO_SHORT, tmp_path)
    assert asrcore.adapt(demo_model, corpus, jobs=1).human_labels == len(corpus) - len(bad)


def test_a_search_that_misses_the_end_is_retried_with_a_wider_beam(plain_model, sentences):
    samples = next(read_many(sentences[:1], RATE))[1]
    frames = plain_model.front_end(Batch.from_samples(samples, plain_model.front_end.settings)).values
    wrong = Recognizer(plain_model, asrcore.NameList([f"{sentences[0].text} airport"])).graph
    searches = [Search(plain_model.acoustics(), SearchSettings(beam=2.0**power)) for power in range(10)]
    once, retried = ([each.run(wrong, frames, insist=flag).complete for each in searches] for flag in (False, True))
    assert retried == [any(once[power : power + 3]) for power in range(10)] != once


def test_silence_in_a_pool_gets_no_words_and_poisons_nothing(demo_model, queries, tmp_path):
    corpus, silent = damaged(queries, WORDLESS, tmp_path / "audio", count=10)
    requests = asrcore.select(demo_model, corpus, budget=10, out=tmp_path / "selection", jobs=1)
    assert not silent & {request.id for request in requests}
    model = asrcore.adapt(demo_model, corpus.without_text(), jobs=1).model
    texts = heard(model, corpus)
    assert {texts[id] for id in silent} == {""}
    speech = corpus.subset(corpus.by_id.keys() - silent)
    assert error(model, speech) <= error(asrcore.adapt(demo_model, speech.without_text(), jobs=1).model, speech) + 0.02


def test_untidy_text_trains_the_same_model(demo, sentences, tmp_path):
    corpus = saved(sentences[:26], PLAIN, tmp_path)
    lexicon = (demo / "lexicon.txt").read_text().replace("\nthe ", "\nthé ")
    for name, encoding, untidy in (
        ("clean", "utf-8", str),
        ("untidy", "utf-16", lambda text: f"“{unicodedata.normalize('NFD', text).title().replace(' ', ', ')}!”"),
    ):
        texts = {each.id: untidy(f" {each.text}".replace(" the ", " thé ").strip()) for each in corpus}
        rows = [f"{each.id};{each.audio.name};{each.speaker};{texts[each.id]}" for each in corpus]
        lines = (
            ["id;audio;speaker;text", *rows] if name == "clean" else ["Week 1", "", "ID;Path;Spk;Sentence", *rows[::-1]]
        )
        (tmp_path / f"{name}.csv").write_text("\n".join(lines), encoding, newline="\n" if name == "clean" else "\r\n")
        (tmp_path / f"{name}.txt").write_text(lexicon if name == "clean" else f";;; mine\n{lexicon * 2}", encoding)
    clean, untidy = (
        asrcore.train(tmp_path / f"{name}.csv", tmp_path / f"{name}.txt", config=QUICK, jobs=1)
        for name in ("clean", "untidy")
    )
    assert "thé" in clean.grammar.vocabulary and same_arrays(clean, untidy)


def test_untidy_labels_adapt_to_the_same_model(demo_model, queries):
    untidy = Corpus(replace(each, text=f"{each.text.upper().replace(' ', chr(0xA0))}?") for each in queries[:30])
    assert same_arrays(*(asrcore.adapt(demo_model, corpus, jobs=1).model for corpus in (queries[:30], untidy)))


def test_chinese_files_in_gbk_give_the_same_selection_and_model(plain_model, queries, tmp_path):
    """The demo's words are spelt as two characters each, and names and labels have no spaces."""
    corpus, results = queries[:30], []
    words = sorted({word for each in corpus for word in each.text.split()})
    spelling = dict(zip(words, map("".join, itertools.product("北南东西上下大新", "京海山河城湖门桥")), strict=False))
    texts = {each.id: "".join(map(spelling.get, each.text.split())) for each in corpus}
    lexicon = [f"{spelling[word]} {' '.join(plain_model.lexicon.entries[word][0].phones)}" for word in words]
    for encoding in ("utf-8", "gbk"):
        (folder := tmp_path / encoding).mkdir()
        grammar = {"names": folder / "names.csv", "lexicon": folder / "lexicon.txt"}
        grammar["names"].write_text("\n".join(["名称,权重", *(f"{text},1" for text in texts.values())]), encoding)
        grammar["lexicon"].write_text("\n".join(lexicon), encoding, newline="\r\n")
        requests = asrcore.select(plain_model, corpus, budget=10, out=folder / "sel", jobs=1, **grammar)
        header, *rows = (sheet := folder / "sel" / "to-label.csv").read_text("utf-8-sig").splitlines()
        sheet.write_text("\n".join([header, *(row + texts[row.split(",")[0]] for row in rows)]), encoding)
        model = asrcore.adapt(plain_model, corpus.without_text(), selection=folder / "sel", jobs=1, **grammar).model
        assert asrcore.LabelStore(folder / "sel").labels() == {each.id: texts[each.id] for each in requests}
        assert error(model, corpus.with_text(texts), **grammar) < 0.3
        results.append(model)
    assert same_arrays(*results)


def test_the_loop_works_without_speakers(demo_model, queries, tmp_path):
    corpus = Corpus(replace(each, speaker=None) for each in queries)
    with pytest.raises(UserError, match="who speaks"):
        asrcore.select(demo_model, corpus, budget=20, per_speaker=True, out=tmp_path)
    asrcore.select(demo_model, corpus, budget=20, out=tmp_path, jobs=1)
    labels = queries[0].audio.with_name("text")
    model = asrcore.adapt(demo_model, corpus, selection=tmp_path, labels=labels, jobs=1).model
    assert error(model, corpus) < error(demo_model, corpus)


def test_a_selection_keeps_the_channel_and_pipes_run_only_when_asked(demo_model, queries, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.2, 5 * RATE)
    call = {"a.wav": lambda path, x: soundfile.write(path, np.column_stack([noise[: len(x)], x]), RATE)}
    corpus = saved(queries[:20], call, tmp_path / "audio")
    (tmp_path / "wav.scp").write_text("".join(f"{each.id} cat {shlex.quote(str(each.audio))} |\n" for each in corpus))
    options = {"selection": tmp_path / "sel", "labels": queries[0].audio.with_name("text"), "jobs": 1}
    asrcore.select(demo_model, tmp_path, budget=10, out=tmp_path / "sel", channel=1, allow_pipes=True, jobs=1)
    with pytest.raises(UserError, match="--allow-pipes"):
        asrcore.adapt(demo_model, tmp_path, **options)
    piped = asrcore.adapt(demo_model, tmp_path, allow_pipes=True, **options)
    mono = Corpus(replace(each, speaker=None) for each in saved(queries[:20], PLAIN, tmp_path / "mono"))
    labelled = mono.without_text().with_text(asrcore.LabelStore(tmp_path / "sel").labels())
    assert piped.human_labels == 10 and same_arrays(piped.model, asrcore.adapt(demo_model, labelled, jobs=1).model)


def test_a_lexicon_adds_variants_that_never_show_and_must_use_the_models_phones(demo_model, queries, tmp_path):
    query = next(
        each for each in queries if " " not in each.text and heard(demo_model, Corpus([each]))[each.id] == each.text
    )
    phones = " ".join(demo_model.lexicon.entries[query.text][0].phones)
    (tmp_path / "names").write_text("Zork\nairport station\n")
    (tmp_path / "lexicon").write_text(f"ZORK  Z AO R K\nZORK(2)  {phones}\n")
    options = {"names": tmp_path / "names", "lexicon": tmp_path / "lexicon"}
    assert heard(demo_model, Corpus([query]), **options) == {query.id: "Zork"}
    (tmp_path / "lexicon").write_text("zork Z QQ K\nzerk Z QQ K\n")
    with pytest.raises(UserError, match=r"QQ \(2"):
        heard(demo_model, Corpus([query]), **options)


def test_an_hour_is_decoded_and_aligned_in_bounded_memory(plain_model, sentences, tmp_path):
    """Each minute has a sentence and then quiet, which keeps the test quick."""
    spoken = sentences[:60]
    with soundfile.SoundFile(tmp_path / "hour.flac", "w", RATE, 1) as file:
        for _, samples in read_many(spoken, RATE):
            file.write(np.pad(samples, (0, 60 * RATE - len(samples))))
    hour = Corpus([Utterance("hour", tmp_path / "hour.flac", text=" ".join(each.text for each in spoken))])
    lm = asrcore.lm(spoken.transcripts().values())
    heard(plain_model, spoken[:1], lm=lm)  # so that nothing is compiled below
    tracemalloc.start()
    rate, aligned = error(plain_model, hour, lm=lm), asrcore.align(plain_model, hour, jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rate < 0.1 and len(aligned.timings) >= 55
    assert peak < 3600 * RATE  # a quarter of the hour's samples, as floats


def test_one_broken_file_in_twenty_costs_an4_no_more_than_its_absence(corpora, tmp_path):
    an4 = corpora / "an4"
    whole, test = asrcore.read_corpus(an4 / "train"), asrcore.read_corpus(an4 / "test")
    corpus, bad = damaged(whole, UNREADABLE | WORDLESS | TOO_SHORT, tmp_path, count=len(whole) // 20)
    etc = an4 / "original" / "etc"
    sound = whole.subset(whole.by_id.keys() - bad)
    clean, model = (asrcore.train(each, etc / "an4.dic", lm=etc / "an4.lm") for each in (sound, corpus))
    assert set(model.history[-1]["left_out"]) == bad | set(clean.history[-1]["left_out"])
    assert abs(error(model, test) - error(clean, test)) <= 0.01
