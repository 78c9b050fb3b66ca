import itertools
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import asrcore
from asrcore.corpus.audio import duration, read_audio
from asrcore.corpus.mlf import read_mlf
from asrcore.corpus.nist import read_ctm
from asrcore.corpus.timed import Track
from asrcore.errors import UserError
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.chapters import book_words, matching_words

RATE = 16000


@pytest.fixture(scope="module")
def sentences(demo):
    return asrcore.read_corpus(demo / "train")


def test_words_and_phones_are_timed_in_every_format(demo_model, sentences, tmp_path):
    corpus = sentences[:13]
    aligned = asrcore.align(demo_model, corpus, out=tmp_path)
    for each in corpus:
        words, phones, _ = aligned.timings[each.id]
        assert [word.label for word in words] == each.text.split()
        for word in words:
            within = tuple(phone.label for phone in phones if word.start <= phone.start and phone.end <= word.end)
            assert within in [way.phones for way in demo_model.lexicon.entries[word.label]]
    words = [word.later(each.start) for each in corpus for word in aligned.timings[each.id].words]
    grid = textgrid.openTextgrid(str(tmp_path / "textgrids" / "train01.TextGrid"), includeEmptyIntervals=False)
    assert [(label, start, end) for start, end, label in grid.getTier("words").entries] == [w[:3] for w in words]
    assert [word.start for word in read_ctm(tmp_path / "words.ctm")[Track("train01")]] == [w.start for w in words]
    assert read_mlf(tmp_path / "phones.mlf")[corpus[0].id] == aligned.timings[corpus[0].id].phones


def test_times_are_those_of_the_sound(demo_model, sentences, tmp_path):
    samples = read_audio(sentences[0], RATE)
    loud = np.flatnonzero(abs(samples) > 0.1 * abs(samples).max()) / RATE
    words = asrcore.align(demo_model, sentences[:13]).timings[sentences[0].id].words
    assert (words[0].start, words[-1].end) == pytest.approx((loud[0], loud[-1]), abs=0.12)


@pytest.mark.parametrize("is_large", [False, True])
def test_wrong_and_missing_transcripts_are_listed(demo_model, sentences, tmp_path, monkeypatch, is_large):
    if is_large:  # most utterances then get only a glance
        monkeypatch.setattr("asrcore.workflow.align._YARDSTICK_FRAMES", 1500)
    wrong = {0: sentences[100].text, 1: sentences[1].text * 20, 2: None}
    corpus = asrcore.Corpus(replace(each, text=wrong.get(n, each.text)) for n, each in enumerate(sentences[:26]))
    aligned = asrcore.align(demo_model, corpus, out=tmp_path)
    listed = [line.split()[0] for line in (tmp_path / "failed.txt").read_text().splitlines()]
    assert listed == [each.id for each in corpus[:3]]
    assert len(aligned.timings) == 23
    with pytest.raises(UserError, match="no transcripts"):
        asrcore.align(demo_model, corpus.without_text())


def test_an_unknown_word_is_pronounced_by_guess(demo_model, sentences):
    model = replace(demo_model, lexicon=demo_model.lexicon.subset(set(demo_model.lexicon.entries) - {"sailor"}))
    guessed, known = (asrcore.align(m, sentences[:13]).timings[sentences[0].id] for m in (model, demo_model))
    assert guessed.words[1].label == "sailor"
    assert guessed.words[1][1:3] == pytest.approx(known.words[1][1:3], abs=0.08)
    assert "<unk>" not in [phone.label for phone in guessed.phones]


def test_a_chapter_gives_a_corpus_of_what_was_read(demo_model, sentences, tmp_path):
    """The reader adds sentences 0, 1, 12 and 13, and skips two passages of the book."""
    read, unread = sentences[:26], [each.text for each in sentences[100:130]]
    parts = [read_audio(each, RATE) for each in read]
    (tmp_path / "book").mkdir()
    soundfile.write(tmp_path / "book" / "one.flac", np.concatenate(parts), RATE)
    printed = [each.text for each in read]
    lines = [*unread[:20], *printed[2:12], *printed[14:20], *unread[20:], *printed[20:]]
    text = "CHAPTER 1.\r\n\r\n" + "\r\n".join(f"“{line.capitalize()}!” —" for line in lines).replace(" a ", " _a_ ")
    (tmp_path / "book" / "one.txt").write_text(text, encoding="utf-16")
    asrcore.align(demo_model, tmp_path / "book", out=tmp_path / "out")

    ends = np.cumsum([0, *map(len, parts)]) / RATE
    found = [[] for _ in read]
    for word in read_ctm(tmp_path / "out" / "words.ctm")[Track("one")]:
        found[np.searchsorted(ends, (word.start + word.end) / 2) - 1].append(word.label)
    right = sum(" ".join(words) == text for words, text in zip(found, printed, strict=True))
    assert right >= 20
    strays = [word for n in (0, 1, 12, 13) for word in found[n]]
    assert len(strays) <= 4, "of over 30; the sentences share one pattern, so a few agree with the book by chance"
    corpus = asrcore.read_corpus(tmp_path / "out" / "corpus")
    assert " ".join(corpus.transcripts().values()).split() == list(itertools.chain(*found))
    assert all(a.end <= b.start for a, b in itertools.pairwise(corpus))


def test_matching_finds_a_chapter_in_a_whole_book():
    rng = np.random.default_rng(0)
    book, other = ([str(word) for word in rng.zipf(1.3, count)] for count in (100_000, 300))
    places = [None] * 300 + [*range(60_000, 60_500), *range(61_000, 61_500)]
    heard = other + [book[place] if n % 25 else "slip" for n, place in enumerate(places[300:], 13)]
    matches = matching_words(heard, book)
    assert sum(places[index] == place for index, place in matches) > 950
    assert sum(places[index] != place for index, place in matches) < 10


@pytest.mark.parametrize("query", ["a", "a b", "a b c d"])
def test_matching_follows_a_text_that_repeats_itself(query):
    text = query.split() * 1000
    heard = [word if n % 50 else "slip" for n, word in enumerate(text, 25)]
    matches = matching_words(heard, text)
    assert len(matches) >= len(heard) - 3 * heard.count("slip"), "a slip spoils three trigrams"
    assert all(heard[index] == text[place] for index, place in matches)


@pytest.mark.parametrize(("repeats", "pause"), [(60, 0), (5, 10), (1, 45)])
def test_a_long_recording_of_one_word_is_aligned(plain_model, demo, tmp_path, repeats, pause):
    query = next(each for each in asrcore.read_corpus(demo / "pool") if " " not in each.text)
    samples = np.pad(read_audio(query, RATE), (0, pause * RATE))
    soundfile.write(tmp_path / "a.wav", np.tile(samples, repeats), RATE)
    (tmp_path / "a.txt").write_text(f"{query.text}\n" * repeats)
    aligned = asrcore.align(plain_model, tmp_path)
    words = [word.later(each.start) for each in aligned.corpus for word in aligned.timings[each.id].words]
    middles = np.array([(word.start + word.end) / 2 for word in words])
    assert len(words) == repeats
    assert (abs(middles - len(samples) / RATE * np.arange(repeats) - duration(query) / 2) < duration(query) / 2).all()


def test_a_books_typography_is_undone():
    lexicon = Lexicon.from_text("example a\nwell a\nknown a\nan a\n")
    assert book_words("An _exam- ple_, well- known.", lexicon) == ["an", "example", "well", "known"]
