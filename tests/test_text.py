import random

import pytest

from asrcore.corpus.read import read_transcripts
from asrcore.text import split_words, word_key

VOCABULARY = {"a.m.", "'em", "x-ray", "!sil", "<s>", "北京", "北京大学", "大学生", "学生", "活动", "t恤"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, World!", "hello world"),
        ("“It’s the boys’ ‘game’”—really…", "it's the boys game really"),
        ("well-known/either", "well known either"),
        ("<s> <UNK> [Noise], yes </s>", "<unk> [noise] yes"),
        ("3.5 or 1,000. AT&T 5 %", "3.5 or 1,000 at&t 5 %"),
        ("ＨＥＬＬＯ\u3000Stra\u00adße\xa0CAFE\u0301 İzmir", "hello strasse café izmir"),
        ("नमस्ते, दुनिया।", "नमस्ते दुनिया"),
        ("你好，世界。iPhone手机", "你好 世界 iphone 手机"),
        ("... —", ""),
    ],
)
def test_the_rule_without_a_vocabulary(text, words):
    assert split_words(text) == words.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("At 5 A.M., get ’em (X-ray)!", "at 5 a.m. get 'em x-ray"),
        ("<s> !SIL x-rays", "!sil x rays"),
        ("北京大学生活动", "北京 大学生 活动"),  # taking the longest word first would strand 生
        ("北京 大学生", "北京 大学生"),
        ("《北京》的朋友T恤！", "北京 的朋友 t恤"),
    ],
)
def test_a_vocabulary_protects_its_entries_and_divides_chinese(text, words):
    assert split_words(text, VOCABULARY) == words.split()


def test_words_split_again_are_unchanged():
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices("aAzéß'’.,-<>[]/&1 \xa0北京大学生，ｔ恤", k=12))
        words = split_words(text)
        assert split_words(" ".join(words)) == words == [word_key(word) for word in words], text


@pytest.mark.parametrize("split", ["an4/train", "librispeech/test", "voice-search-zh/train"])
def test_clean_transcripts_keep_their_words(corpora, split):
    for text in read_transcripts(corpora / split).values():
        assert split_words(text) == text.lower().split()
