import random

import jiwer
import pytest

from asrcore.errors import UserError
from asrcore.scoring.errors import score_transcripts


def sentences(seed, count=300):
    generator = random.Random(seed)
    words = ["a", "the", "cat", "cats", "sat", "on"]
    return {f"u{i:03}": " ".join(generator.choices(words, k=generator.randint(1, 9))) for i in range(count)}


def counts(score):
    return score.substitutions, score.deletions, score.insertions


def test_kitten_becomes_sitting_in_three_edits():
    score = score_transcripts({"u": "kitten"}, {"u": "sitting"}, "character")
    assert counts(score) == (2, 0, 1)
    assert score.rate == 3 / 6


@pytest.mark.parametrize(("unit", "oracle"), [("word", jiwer.process_words), ("character", jiwer.process_characters)])
def test_counts_are_jiwers(unit, oracle):
    reference, hypotheses = sentences(1), sentences(2)
    score = score_transcripts(reference, hypotheses, unit)
    expected = oracle(list(reference.values()), list(hypotheses.values()))
    assert counts(score) == counts(expected)
    assert score.rate == pytest.approx(expected.wer if unit == "word" else expected.cer)


def test_an_alignment_spells_both_sides_and_holds_every_error():
    for edits in score_transcripts(sentences(3), sentences(4)).utterances:
        pairs = list(edits.alignment())
        assert tuple(pair.said for pair in pairs if pair.said) == edits.said
        assert tuple(pair.heard for pair in pairs if pair.heard) == edits.heard
        assert sum(pair.said != pair.heard for pair in pairs) == edits.errors


def test_a_missing_utterance_is_deleted_and_an_extra_one_is_not_scored():
    score = score_transcripts({"b": "one two three", "a": "four"}, {"a": "four", "c": "five"})
    assert counts(score) == (0, 3, 0)
    assert (list(score.ids), list(score.errors), list(score.lengths)) == (["a", "b"], [0, 3], [1, 3])
    assert (score.rate, score.sentence_error) == (0.75, 0.5)


def test_words_heard_in_silence_are_insertions():
    assert counts(score_transcripts({"a": "", "b": "yes"}, {"a": "uh oh", "b": "yes"})) == (0, 0, 2)


@pytest.mark.parametrize("unit", ["word", "character"])
def test_case_and_punctuation_are_not_errors(unit):
    assert score_transcripts({"u": "Don’t stop,  Ann!"}, {"u": "DON'T STOP ANN"}, unit).rate == 0


@pytest.mark.parametrize("unit", ["word", "character"])
@pytest.mark.parametrize("said", ["我 爱 北京 大学", "我爱北京大学。", "我爱 北京大学"])
@pytest.mark.parametrize("heard", ["我 爱 北 京 大 学", "我爱北京大学", "我 爱 北京大学"])
def test_spaces_in_chinese_are_not_errors(said, heard, unit):
    assert score_transcripts({"u": said}, {"u": heard}, unit).rate == 0


@pytest.mark.parametrize(
    ("said", "heard", "expected"),
    [
        ("我 爱 北京 大学", "我爱南京大学", (1, 0, 0)),
        ("我 爱 北京 大学", "我爱大学", (0, 1, 0)),
        ("北京", "北 京 大学", (0, 0, 1)),
        ("买 new york 手机", "买newyork手机", (1, 1, 0)),
    ],
)
def test_the_reference_decides_what_a_chinese_word_is(said, heard, expected):
    assert counts(score_transcripts({"u": said}, {"u": heard})) == expected


def test_confusions_and_speakers():
    score = score_transcripts({"a": "go left", "b": "left", "c": "stop"}, {"a": "go lift", "b": "lift", "c": "stop it"})
    assert score.confusions().most_common() == [(("left", "lift"), 2), (("", "it"), 1)]
    parts = score.by_speaker({"a": "ann", "b": "ann", "c": "bo"})
    assert {name: part.rate for name, part in parts.items()} == {"ann": 2 / 3, "bo": 1.0}


def test_an_unknown_unit_is_refused():
    with pytest.raises(UserError, match="character"):
        score_transcripts({}, {}, "char")
