import itertools
import random

import pytest

from asrcore.language.graphones import align
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.pronounce import letters, lexicon_by_rule, pronounce


def said(lexicon):
    return {key: " ".join(ways[0].phones) for key, ways in lexicon.entries.items()}


def toy_phones(word):
    """A language with a soft c, a silent h and an x of two phones."""
    return " ".join(word.replace("ci", "si").replace("c", "k").replace("h", "").replace("x", "ks").upper())


TOY_WORDS = ["".join(word) for word in itertools.product(["ca", "ci", "xo", "ha", "ti", "so"], repeat=3)]
TOY = Lexicon.from_text("".join(f"{word} {toy_phones(word)}\n" for word in random.Random(0).sample(TOY_WORDS, 150)))


def test_alignment_finds_silent_and_double_letters():
    pairs = [(tuple(key), ways[0].phones) for key, ways in TOY.entries.items()]
    aligned = align([*pairs, (("x",), ("E", "K", "S"))])
    assert len(aligned) == len(pairs)
    assert {"x K S", "h", "c K", "c S", "t T"} <= {graphone for word in aligned for graphone in word}


def test_new_words_follow_the_lexicons_rules():
    assert said(pronounce(TOY_WORDS, TOY)) == {word: toy_phones(word) for word in TOY_WORDS if word not in TOY}


def test_words_that_cannot_be_said_are_absent():
    words = ["Cátí", "ca7", "ca&ti", "zaza", "北京", "", "ca" * 500, "<unk>", "ca ti"]
    assert pronounce(words, TOY).to_text() == "Cátí K A T I\n"


def test_chinese_needs_no_lexicon():
    assert said(pronounce(["银行", "行走", "日子", "女友", "军队", "嗯", "卡拉OK"])) == {
        "银行": "in2 h ang2",
        "行走": "x ing2 z ou3",
        "日子": "r iii4 z ii5",
        "女友": "n v3 iou3",
        "军队": "j vn1 d uei4",
        "嗯": "en2",
    }


def test_chinese_stays_within_the_lexicons_phones():
    lexicon = Lexicon.from_text("妈 m a1\n你 n i3\n")
    assert said(pronounce(["米", "马", "好"], lexicon)) == {"米": "m i3", "马": "m a1"}


def test_another_pinyin_convention_is_learnt():
    lexicon = Lexicon.from_text("妈 M A_1\n你 N I_3\n米 M I_3\n八 B A_1\n那 N A_4\n爸 B A_4\n")
    assert said(pronounce(["笔", "骂"], lexicon)) == {"笔": "B I_3", "骂": "M A_4"}


def test_a_spelling_lexicon_spells():
    assert said(pronounce(["Tea", "eat", "tax"], lexicon_by_rule(["eat"], letters))) == {"tea": "t e a"}


@pytest.mark.parametrize(("name", "least"), [("english", 0.65), ("voice-search-zh", 0.98)])
def test_held_out_words_of_real_lexicons(corpora, name, least):
    lexicon = read_lexicon(corpora / name / "lexicon.txt")
    keys = random.Random(0).sample(list(lexicon.entries), len(lexicon))
    guessed = pronounce(keys[:300], lexicon.subset(keys[300:]))
    assert sum(ways[0] in lexicon.entries[key] for key, ways in guessed.entries.items()) > least * 300
