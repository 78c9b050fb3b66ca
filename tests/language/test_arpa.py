import gzip
import itertools
import math
import random

import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.language.arpa import read_arpa, write_arpa
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import read_lexicon
from asrcore.language.ngram import NGramModel

CLEAN = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-99\t<s>\t-0.5
-0.7\t</s>
-2\t<unk>
-0.4\tyes\t-0.25
-0.6\tno

\\2-grams:
-0.1\t<s> yes
-0.2\tyes no
-0.3\tno </s>

\\end\\
"""
FORMS = {
    "clean": CLEAN,
    "prose": "A model.\nBeginning of data mark: \\data\\\n\\data\\\nngram 1=nr\n\\1-grams:\np wd\n\\end\\\n" + CLEAN,
    "padded counts": CLEAN.replace("ngram 1=5", "ngram  1=     5"),
    "an empty order": CLEAN.replace("2=3\n", "2=3\nngram 3=0\n").replace("\\end", "\\3-grams:\n\n\\end"),
    "an empty order with no heading": CLEAN.replace("2=3\n", "2=3\nngram 3=0\n"),
    "capitals": CLEAN.replace("<unk>", "<UNK>").replace("yes", "YES"),
    "spaces and CRLF": CLEAN.replace("\t", "  ").replace("\n", " \r\n"),
    "minus infinity": CLEAN.replace("-99", "-inf"),
    "a back-off at the top": CLEAN.replace("yes no\n", "yes no\t-1\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, pack=bytes):
        (tmp_path / "lm").write_bytes(pack(text.encode()))
        return read_arpa(tmp_path / "lm")

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_costs_worked_by_hand(read, graph_cost, form, pack):
    graph = read(FORMS[form], pack).word_graph({"yes", "no", "<unk>", "other"})
    assert graph.words == ("yes", "no")
    assert graph_cost(graph, ["yes", "no"]) == pytest.approx(math.log(10) * (0.1 + 0.2 + 0.3))
    assert graph_cost(graph, ["no", "yes"]) == pytest.approx(math.log(10) * (0.5 + 0.6 + 0.4 + 0.25 + 0.7))


@pytest.mark.parametrize(
    ("old", "new", "cause", "line"),
    [
        ("-0.2\tyes no", "-0.2\tyes", "2 words", 14),
        ("-0.2\tyes no", "-0.2\tyes no no", "2 words", 14),
        ("-0.2\tyes no", "0.2\tyes no", "at most 0", 14),
        ("-0.2\tyes no", "nan\tyes no", "at most 0", 14),
        ("-0.2\tyes no", "-0.2\tyes maybe", "maybe is not among", 14),
        ("ngram 2=3", "ngram 2=4", "promises 4 2-grams but there are 3", 17),
        ("\\2-grams:", "\\3-grams:", "expected .2-grams", 12),
        ("\\end\\\n", "", "the end of the file", 15),
        ("\\data\\", "", "not an ARPA model", None),
        ("\\data\\", "iARPA\n\\data\\", "IRSTLM", 1),
    ],
)
def test_a_defect_is_reported_with_its_line(read, old, new, cause, line):
    with pytest.raises(UserError, match=cause) as caught:
        read(CLEAN.replace(old, new))
    assert caught.value.line == line


def test_only_spaces_and_tabs_part_fields(read, tmp_path):
    model = read(CLEAN.replace("yes", "10\xa0000").replace("no", "\u3000"))
    write_arpa(model, tmp_path / "again")
    for each in (model, read_arpa(tmp_path / "again")):
        assert each.vocabulary == ("10000", "\u3000")
        assert each.costs(each.encode([each.vocabulary])).sum() == pytest.approx(math.log(10) * (0.1 + 0.2 + 0.3))


def test_unigrams_are_written_with_the_empty_second_order_that_kenlm_needs(tmp_path):
    write_arpa(estimate([["yes"], ["no"]], 1), tmp_path / "lm")
    assert "ngram 2=0\n" in (tmp_path / "lm").read_text()
    assert read_arpa(tmp_path / "lm").order == 1


def random_ngrams(generator, order):
    """Any subset of n-grams: histories and suffixes may be missing, as after careless pruning."""
    ngrams = {}
    for n in range(1, order + 1):
        for ngram in itertools.product(["<s>", "a", "b", "c", "</s>"], repeat=n):
            if n == 1 or (generator.random() < 0.3 and "<s>" not in ngram[1:] and "</s>" not in ngram[:-1]):
                ngrams[ngram] = (-generator.random(), generator.choice([0, generator.uniform(-1, 0.3)]))
    return ngrams


def arpa_text(ngrams, order):
    orders = {n: [ngram for ngram in ngrams if len(ngram) == n] for n in range(1, order + 1)}
    lines = ["\\data\\", *(f"ngram {n}={len(found)}" for n, found in orders.items())]
    for n, found in orders.items():
        lines += [f"\\{n}-grams:", *(f"{ngrams[key][0]} {' '.join(key)} {ngrams[key][1]}" for key in found)]
    return "\n".join([*lines, "\\end\\"])


def log_by_definition(ngrams, ngram):
    if ngram in ngrams:
        return ngrams[ngram][0]
    return ngrams.get(ngram[:-1], (0, 0))[1] + log_by_definition(ngrams, ngram[1:])


@pytest.mark.parametrize("seed", range(20))
def test_model_and_graph_follow_the_definition_of_back_off(read, graph_cost, seed):
    order, known = 1 + seed % 5, "abc" if seed % 2 else "ac"
    ngrams = random_ngrams(random.Random(seed), order)
    model = read(arpa_text(ngrams, order))
    graph = model.word_graph(set(known))
    for sentence in (words for length in range(5) for words in itertools.product(known, repeat=length)):
        tokens = ("<s>", *sentence, "</s>")
        logs = [log_by_definition(ngrams, tokens[max(end - order, 0) : end]) for end in range(2, len(tokens) + 1)]
        expected = pytest.approx(-math.log(10) * sum(logs), abs=1e-4)
        assert graph_cost(graph, sentence) == expected
        assert model.costs(model.encode([sentence])).sum() == expected


def test_only_continued_histories_are_states(read):
    model = read(CLEAN)
    assert len(model.word_graph({"yes", "no"}).backoff) == 4
    assert len(model.word_graph({"yes"}).backoff) == 2


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz"])
def test_files_and_arrays_restore_a_model(tmp_path, random_text, name):
    model = estimate(random_text(0, 200), 4)
    write_arpa(model, tmp_path / name)
    tokens = model.encode(random_text(1, 50))
    np.testing.assert_allclose(read_arpa(tmp_path / name).costs(tokens), model.costs(tokens), atol=1e-5)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if name.endswith("gz") else b"\\data\\")
    restored = NGramModel.from_arrays(model.to_arrays())
    assert restored.fingerprint == model.fingerprint
    np.testing.assert_array_equal(restored.costs(tokens), model.costs(tokens))


def test_the_an4_word_loop_is_uniform(corpora, graph_cost):
    folder = corpora / "an4/original/etc"
    graph = read_arpa(folder / "an4.lm").word_graph(read_lexicon(folder / "an4.dic"))
    assert graph_cost(graph, ["yes", "zero"]) == pytest.approx(3 * 2.0253 * math.log(10))
