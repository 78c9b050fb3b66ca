"""Training on the demo corpus, which is synthetic speech."""

import logging
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import asrcore
from asrcore.corpus.model import Corpus, Problem, Utterance
from asrcore.features.batches import extract_speech
from asrcore.language.kneser_ney import estimate
from asrcore.recognizer.storage import to_arrays
from asrcore.scoring.errors import score_transcripts
from asrcore.training.data import Part
from asrcore.training.discriminative import boosted_mmi
from asrcore.training.passes import aligned
from asrcore.training.screening import reconsidered


@pytest.fixture(scope="module")
def sentences(demo):
    return asrcore.read_corpus(demo / "train")


def by_voices(corpus, part):
    voices = sorted({utterance.speaker for utterance in corpus})[part]
    return Corpus(utterance for utterance in corpus if utterance.speaker in voices)


def trained(demo, corpus, jobs=1, **training):
    return asrcore.train(corpus, demo / "lexicon.txt", config={"training": training}, jobs=jobs)


def word_error(model, corpus, **grammar):
    results = asrcore.decode(model, corpus, jobs=1, **grammar)
    return score_transcripts(corpus.transcripts(), {id: result.text for id, result in results.items()}).rate


@pytest.fixture(scope="module")
def word_loop(sentences):
    """A grammar that gives nothing away."""
    return estimate([sorted({word for utterance in sentences for word in utterance.text.split()})], order=1)


@pytest.mark.parametrize("algorithm", ["viterbi", "baum-welch"])
def test_training_recognises_voices_that_it_never_heard(demo, sentences, word_loop, algorithm):
    model = trained(demo, by_voices(sentences, slice(2, None)), algorithm=algorithm, last_stage="triphone")
    assert word_error(model, by_voices(sentences, slice(2)), lm=word_loop) < 0.15
    for record in model.history:
        if curve := record.get("log_likelihoods"):  # Splitting Gaussians may cost a little at first.
            assert curve[-1] > curve[0] and np.diff(curve).min() > -0.5, record


def test_training_without_a_lexicon_spells_the_words(sentences, word_loop):
    model = asrcore.train(by_voices(sentences, slice(2, None)), config={"training": {"last_stage": "triphone"}}, jobs=1)
    assert all("".join(ways[0].phones) == word for word, ways in model.lexicon.entries.items() if word.isalpha())
    assert word_error(model, by_voices(sentences, slice(2)), lm=word_loop) < 0.15


def test_the_default_model_gives_the_exact_words(demo_model, sentences, word_loop):
    results = asrcore.decode(demo_model, by_voices(sentences, slice(1)), lm=word_loop, jobs=1)
    assert results["train01_02"].text == "the mayor painted a lovely basket in winter"
    assert demo_model.is_speaker_adaptive


def test_no_correct_transcript_is_left_out_however_odd_its_voice(demo_model):
    assert demo_model.history[-1]["left_out"] == []


def test_a_speaker_whose_transcripts_are_all_wrong_is_left_out(demo, sentences):
    corpus, wrong = by_voices(sentences, slice(12)), by_voices(sentences, slice(1))
    shifted = {each.id: wrong[index - 1].text for index, each in enumerate(wrong)}
    model = trained(demo, corpus.with_text(corpus.transcripts() | shifted), last_stage="monophone")
    assert len(set(model.history[-1]["left_out"]) & set(shifted)) >= len(shifted) - 2


def test_a_second_opinion_takes_back_only_the_right_transcripts(plain_model, sentences):
    corpus = by_voices(sentences, slice(3))
    right, unknown, wrong = (each.id for each in corpus[:3])
    words = {id: text.split() for id, text in corpus.transcripts().items()}
    words |= {unknown: ["qq", *words[unknown][1:]], wrong: sentences[100].text.split()}
    trusted = {id: words[id] for id in words.keys() - {right, unknown, wrong}}
    batches = extract_speech(corpus, plain_model.front_end.settings).batches
    data = aligned(plain_model, [Part.unaligned(batch, trusted) for batch in batches])
    data, left = reconsidered(plain_model, data, words, [Problem(id, "suspect") for id in (right, unknown, wrong)])
    assert [problem.id for problem in left] == [wrong]
    assert np.isnan(data[0].alignment.log_likelihoods[:4]).tolist() == [False, False, True, False]
    assert data[0].transcripts.keys() - trusted.keys() == {right, unknown}


def test_jobs_never_change_a_model(demo, sentences):
    corpus = by_voices(sentences, slice(4))
    (header, arrays), (other_header, others) = (to_arrays(trained(demo, corpus, jobs)) for jobs in (1, 3))
    assert header == other_header
    assert {name for name in arrays if not np.array_equal(arrays[name], others[name])} == set()


def test_bad_utterances_are_listed_and_poison_nothing(demo, sentences, word_loop, tmp_path, caplog):
    soundfile.write(tmp_path / "silent.wav", np.zeros(32_000), 16_000)
    (tmp_path / "broken.wav").write_text("not audio")
    first, second, third, *rest = by_voices(sentences, slice(10))
    bad = [
        replace(first, text=rest[40].text),
        replace(second, end=second.start + 0.2),
        Utterance("broken", tmp_path / "broken.wav", text="the king"),
    ]
    harmless = [Utterance("silent", tmp_path / "silent.wav", text=""), replace(third, text=third.text + "qq")]
    with caplog.at_level(logging.WARNING):
        model = trained(demo, Corpus([*bad, *harmless, *rest]), last_stage="triphone")
    assert set(model.history[-1]["left_out"]) - {"silent"} == {utterance.id for utterance in bad}
    assert all(utterance.id in caplog.text for utterance in bad) and "qq" in caplog.text
    assert word_error(model, by_voices(sentences, slice(-1, None)), lm=word_loop) < 0.3


@pytest.mark.parametrize("speakers", [True, False])
def test_seconds_of_speech_with_unheard_phones_give_a_sound_model(demo, sentences, tmp_path, speakers):
    corpus = Corpus(each if speakers else replace(each, speaker=None) for each in list(sentences)[:4])
    asrcore.save_model(trained(demo, corpus), tmp_path / "tiny.model")
    assert word_error(tmp_path / "tiny.model", corpus) < 0.2


def test_what_cannot_be_trained_on_is_refused(demo, sentences):
    with pytest.raises(asrcore.UserError, match="no transcripts"):
        trained(demo, sentences.without_text())
    with pytest.raises(asrcore.UserError, match="seconds"):
        trained(demo, Corpus([sentences[0]]))
    with pytest.raises(asrcore.UserError, match="lexicon lacks"):
        trained(demo, sentences.with_text(dict.fromkeys(sentences.by_id, "ein ganz anderer satz")))


def test_a_word_may_be_pronounced_as_silence(demo, sentences):
    lexicon = asrcore.read_lexicon(demo / "lexicon.txt").merged(asrcore.Lexicon.from_text("hush <sil>\n"))
    corpus = Corpus(replace(each, text=f"hush {each.text}") for each in list(sentences)[:8])
    model = asrcore.train(corpus, lexicon, config={"training": {"last_stage": "triphone"}}, jobs=1)
    assert word_error(model, corpus) < 0.2


def test_the_accurate_settings_raise_the_mmi_objective_and_decode(demo, sentences, word_loop):
    model = asrcore.train(by_voices(sentences, slice(1, 7)), demo / "lexicon.txt", config="accurate", jobs=1)
    first, second = next(record["objectives"] for record in model.history if record["step"] == "mmi")
    assert second > first
    assert word_error(model, by_voices(sentences, slice(1)), lm=word_loop) < 0.15


def test_mmi_learns_nothing_from_a_batch_with_no_alignment(plain_model, sentences):
    corpus = sentences[:3]
    (batch,) = extract_speech(corpus, plain_model.front_end.settings).batches
    transcripts = {id: text.split() for id, text in corpus.transcripts().items()}
    model = boosted_mmi(plain_model, [Part.unaligned(batch, transcripts)])
    np.testing.assert_array_equal(model.base.plain.means, plain_model.base.plain.means)


@pytest.mark.parametrize(("commoner", "rarer"), [("the", "thuh"), ("thuh", "the")])
def test_homophones_that_the_grammar_ties_go_to_the_commoner(demo, sentences, commoner, rarer):
    others = asrcore.read_lexicon(demo / "lexicon.txt")
    lexicon = others.subset(others.entries.keys() - {"the"}).merged(asrcore.Lexicon.from_text("the DH IH\nthuh DH IH"))
    corpus = Corpus(
        replace(each, text=re.sub(r"\bthe\b", commoner if number % 4 else rarer, each.text))
        for number, each in enumerate(by_voices(sentences, slice(2)))
    )
    model = asrcore.train(corpus, lexicon, config={"training": {"last_stage": "triphone"}}, jobs=1)
    tied = estimate([sorted({word for each in corpus for word in each.text.split()})], order=1)
    results = asrcore.decode(model, corpus[:8], lm=tied, jobs=1)
    heard = {word for result in results.values() for word in result.hypotheses[0].words}
    assert commoner in heard and rarer not in heard


def test_training_needs_a_speed(demo, sentences):
    with pytest.raises(asrcore.UserError, match="speeds"):
        trained(demo, sentences, speeds=[])
