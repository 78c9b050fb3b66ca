import itertools
import tracemalloc

import numpy as np
import pytest
import soundfile

from asrcore.corpus.audio import read_audio
from asrcore.corpus.model import Utterance
from asrcore.corpus.pauses import cut_at_pauses
from asrcore.corpus.read import read_corpus

RATE = 16000


def recording(tmp_path, samples, rate=RATE):
    soundfile.write(tmp_path / "talk.wav", samples, rate, "FLOAT")
    return Utterance("talk", tmp_path / "talk.wav", speaker="ann", text="all of it")


def noise(seconds, level):
    return np.random.default_rng(round(seconds * 100)).normal(0, level, round(seconds * RATE))


def sentence(seconds, level=0.1):
    """Synthetic: noise that swells and fades four times a second, like syllables."""
    samples = noise(seconds, level)
    return samples * (0.6 + 0.4 * np.cos(8 * np.pi * np.arange(len(samples)) / RATE))


def joined(sentences, pauses):
    """The samples, and each sentence's start and end."""
    parts = [part for s, pause in zip(sentences, pauses, strict=True) for part in (s, np.zeros(round(pause * RATE)))]
    return np.concatenate(parts), np.cumsum([0, *map(len, parts)])[:-1].reshape(-1, 2) / RATE


def each_is_whole(spans, pieces):
    return all(any(piece.start <= start + 0.01 and end - 0.01 <= piece.end for piece in pieces) for start, end in spans)


@pytest.mark.parametrize(("gain", "noise_level"), [(1, 0), (1, 0.002), (1, 0.04), (1e-4, 0.002)])
def test_cuts_between_sentences_whatever_the_gain_and_noise(tmp_path, gain, noise_level):
    samples, spans = joined([sentence(s) for s in (4, 9, 1, 12, 6, 2, 14, 5)], [0.5, 0.3, 0.8, 0.4, 2, 0.3, 0.6, 0.011])
    pieces = cut_at_pauses(recording(tmp_path, gain * (samples + noise(len(samples) / RATE, noise_level))))
    assert each_is_whole(spans, pieces)
    assert all(3 <= piece.end - piece.start <= 16 for piece in pieces)
    assert all(a.end == b.start and a.id < b.id for a, b in itertools.pairwise(pieces))
    assert (pieces[0].start, pieces[-1].end) == (0, pytest.approx(len(samples) / RATE, abs=1e-3))
    assert {(piece.speaker, piece.text) for piece in pieces} == {("ann", None)}


@pytest.mark.parametrize("noise_level", [0, 0.0005])
def test_long_silence_is_left_out_but_a_quiet_word_in_it_is_not(tmp_path, noise_level):
    samples, spans = joined([sentence(8), sentence(0.25, 0.002), sentence(5)], [30, 30, 10])
    pieces = cut_at_pauses(recording(tmp_path, samples + noise(len(samples) / RATE, noise_level)))
    assert each_is_whole(spans, pieces)
    assert sum(piece.end - piece.start for piece in pieces) < 20


@pytest.mark.parametrize("longest", [1, 7.5, 20])
def test_speech_without_a_pause_is_still_cut_and_all_kept(tmp_path, longest):
    whole = recording(tmp_path, sentence(50), rate=8000)
    lengths = [piece.end - piece.start for piece in cut_at_pauses(Utterance("a", whole.audio, 10, 70), longest)]
    assert max(lengths) <= longest + 1e-9
    assert sum(lengths) == pytest.approx(60)


def test_a_short_recording_is_unchanged_and_a_silent_one_has_no_pieces(tmp_path):
    short = recording(tmp_path, sentence(19))
    assert cut_at_pauses(short) == [short]
    assert cut_at_pauses(recording(tmp_path, np.zeros(30 * RATE))) == []


def test_the_audio_is_never_all_in_memory(tmp_path):
    long = recording(tmp_path, np.tile(joined([sentence(9)], [1])[0].astype(np.float32), 180))
    tracemalloc.start()
    pieces = cut_at_pauses(long)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(pieces) == 180
    assert peak < long.audio.stat().st_size / 2


@pytest.mark.parametrize("reader", ["19", "26", "slt"])
@pytest.mark.parametrize("noise_db", [-80, -10])
def test_a_real_chapter_is_cut_only_where_it_is_quiet(corpora, tmp_path, reader, noise_db):
    utterances = [each for each in read_corpus(corpora / "readers" / "pool") if each.speaker == reader]
    chapter = np.concatenate([read_audio(each, RATE) for each in utterances[: 30 if reader == "slt" else 8]])
    noisy = chapter + noise(len(chapter) / RATE, chapter.std() * 10 ** (noise_db / 20))
    pieces = cut_at_pauses(recording(tmp_path, noisy))
    assert sum(piece.end - piece.start for piece in pieces) == pytest.approx(len(chapter) / RATE, abs=0.01)
    assert 3 < np.median([piece.end - piece.start for piece in pieces]) < 15
    for piece in pieces[1:]:
        assert chapter[round(piece.start * RATE) - 800 :][:1600].std() < chapter.std() / 6
