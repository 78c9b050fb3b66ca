import pytest

from asrcore.errors import UserError
from asrcore.language.lexicon import Lexicon, Pronunciation, read_lexicon
from asrcore.language.pronounce import letters, lexicon_by_rule

CLEAN = "CAFÉ K AE0 F EY1\nREAD R IY1 D\nREAD R EH1 D\nIT'S IH1 T S\n"
ENTRIES = {
    "café": (Pronunciation(("K", "AE0", "F", "EY1")),),
    "read": (Pronunciation(("R", "IY1", "D")), Pronunciation(("R", "EH1", "D"))),
    "it's": (Pronunciation(("IH1", "T", "S")),),
}


def with_separator(separator):
    return "".join(line.replace(" ", separator, 1) + "\n" for line in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    "numbered variants": CLEAN.replace("READ R EH1", "READ(2)   R EH1"),
    "repeated lines": CLEAN * 2,
    "comments": ";;; a dictionary\n# of words\n" + CLEAN.replace("EY1\n", "EY1 # French\n"),
    "either case": CLEAN.replace("READ", "read", 1).replace("CAFÉ", "Café"),
    "fillers": "<s> SIL\n</s> SIL\n<sil> SIL\n!SIL sil\n<UNK> SPN\n[noise] nsn\n<eps>\n" + CLEAN,
    "probabilities": with_separator(" 1.0 "),
    "whole probabilities": with_separator("\t1\t"),
    "silence probabilities": CLEAN.replace("READ ", "READ\t1.0\t0.2\t1.5\t0.97\t"),
    "HTK output symbols": with_separator(" [OUT] "),
    "tabs": with_separator("\t"),
    "odd spaces": with_separator("\u00a0\u3000").replace("\n", " \r\n\r\n").rstrip(),
    "typed accents": CLEAN.replace("É", "E\u0301").replace("'", "’"),
    "commas": "My words,\n,\nWord,Pronunciation\n" + with_separator(",") + ",\n",
    "more columns": "phones;note;word\n"
    + "".join("{2};new;{0}\n".format(*line.partition(" ")) for line in CLEAN.splitlines()),
    "quoted cells": "".join('"' + line.replace(" ", '";"', 1) + '"\n' for line in CLEAN.splitlines()),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "lexicon").write_bytes(text.encode(encoding))
        return read_lexicon(tmp_path / "lexicon")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_entries(read, form, encoding):
    lexicon = read(FORMS[form], encoding)
    assert lexicon.entries == ENTRIES
    assert lexicon.spellings["read"].upper() == "READ"


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("A AH\n\nB\n", "B has no phones", 3),
        ("A 0.5 AH\nB 0.5\n", "B has no phones", 2),
        ("A 0.5 AH\nB 7.5 B IY\n", "probability of B is 7.5", 2),
        ("A\tAH\nB\tB IY\nNEW YORK\tN UW\n", "several words", 3),
        ("Station names\nA AH\nB B IY\n", "looks like a title", None),
        ("Station names\nExported yesterday\n" + "".join(f"W{n} AH\n" for n in range(10)), "looks like a title", None),
        ("A AH\nB" + " B" * 500_000, "the line has more than", 2),
        ("# nothing\n", "no words", None),
        ("".join(f"A P{n}\n" for n in range(300)), "more than 200", 201),
        ("".join(f"W{n} /p{n}/\n" for n in range(2001)), "different phones", None),
    ],
    ids=range(10),
)
def test_a_defect_is_reported_with_its_line(read, text, cause, line):
    with pytest.raises(UserError, match=cause) as caught:
        read(text)
    assert caught.value.line == line


def test_digits_are_phones_unless_every_entry_has_a_probability(read):
    assert read("y 1\neux 2\nbutter b V 4 @\n").phones == ("1", "2", "4", "@", "V", "b")


@pytest.mark.parametrize("text", [CLEAN, "A 0.25 AH\nA 1.0 EY\nC# 1e-05 S IY\n", "y 1.0 1\n"])
def test_text_restores_the_lexicon(text):
    lexicon = Lexicon.from_text(text)
    assert lexicon.to_text() == text
    assert Lexicon.from_text(text).fingerprint == lexicon.fingerprint != Lexicon.from_text(text + "Z Z").fingerprint


def test_merging_adds_variants_and_changes_neither_part():
    first, second = Lexicon.from_text(CLEAN), Lexicon.from_text("read R EY1 D\nread R IY1 D\nnew N UW1")
    merged = first.merged(second).subset(["read", "new", "absent"])
    assert merged.to_text() == "READ R IY1 D\nREAD R EH1 D\nREAD R EY1 D\nnew N UW1\n"
    assert first.entries == ENTRIES


def test_missing_phones_come_in_one_message_with_their_use():
    with pytest.raises(UserError, match=r"2 phones that the model lacks: ZH \(2 words\), X \(1 word\)"):
        Lexicon.from_text("a ZH A ZH\na ZH\nb ZH X\nc A").check_phones({"A"})


def test_a_short_lexicon_may_begin_with_its_longest_phones(read):
    assert len(read("庄 zhuang\n上 shang\n常 chang\n爱 ai\n大 da\n他 ta\n")) == 6


def test_spelling_leaves_out_what_is_not_said_as_spelt():
    lexicon = lexicon_by_rule(["It's", "né", "42", "<unk>", "[noise]", "r&b", "-"], letters)
    assert lexicon.to_text() == "It's i t s\nné n é\n"


def test_real_lexicons_keep_every_entry(corpora):
    for name in ["english/lexicon.txt", "voice-search-zh/lexicon.txt"]:
        assert read_lexicon(corpora / name).to_text() == (corpora / name).read_text(encoding="utf-8")
