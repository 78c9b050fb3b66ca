import math
from collections import Counter

import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.language.backoff import with_backoff_weights
from asrcore.language.kneser_ney import estimate
from asrcore.language.mixing import best_weight, held_out_weight, interpolate
from asrcore.language.ngram import NGramModel
from asrcore.language.perplexity import measure_perplexity
from asrcore.language.pruning import _entropy_increase, prune

WORDS = [f"w{index}" for index in range(300)]


def distributions(model, histories):
    """p(word | history), (histories, words)."""
    size = len(model.words)
    costs = model.follow(np.repeat(histories, size), np.tile(np.arange(size), len(histories)))[1]
    return np.exp(-costs).reshape(-1, size)


def assert_normalised(model):
    np.testing.assert_allclose(distributions(model, np.arange(len(model) + 1)).sum(1), 1, atol=1e-4)


def last_probability(model, words):
    return math.exp(-model.costs(model.encode([words]))[-2])


def textbook_kneser_ney(sentences, order):
    """Chen and Goodman's equations, on dictionaries."""
    padded = [("<s>", *sentence, "</s>") for sentence in sentences]
    raw = Counter(s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1))
    del raw["<s>",]
    preceded = Counter(ngram[1:] for ngram in raw)
    counts = {ngram: raw[ngram] if len(ngram) == order or ngram[0] == "<s>" else preceded[ngram] for ngram in raw}
    n = Counter((len(ngram), count) for ngram, count in counts.items())

    def discount(k, count):
        c = min(count, 3)
        return c and c - (c + 1) * n[k, 1] / (n[k, 1] + 2 * n[k, 2]) * n[k, c + 1] / n[k, c]

    def probability(ngram):
        if not ngram:
            return 1 / (sum(len(key) == 1 for key in counts) + 1)
        seen, k, own = [c for key, c in counts.items() if key[:-1] == ngram[:-1]], len(ngram), counts.get(ngram, 0)
        lower = probability(ngram[1:])
        return (own - discount(k, own) + sum(discount(k, c) for c in seen) * lower) / sum(seen) if seen else lower

    return probability


def test_estimates_equal_the_textbook_equations(random_text):
    text = random_text(0, 400, WORDS)
    model, expected = estimate(text, 3), textbook_kneser_ney(text, 3)
    for sentence in random_text(1, 60, WORDS):
        if set(sentence) <= set(model.words):
            assert last_probability(model, sentence) == pytest.approx(expected(("<s>", *sentence)[-3:]), rel=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 6])
@pytest.mark.parametrize("sentences", [1, 2, 300])
def test_models_of_any_size_normalise(random_text, order, sentences):
    text = random_text(sentences, sentences)
    assert_normalised(estimate(text, order))
    assert_normalised(estimate(text, order, np.random.default_rng(0).uniform(0, 3, sentences), max_words=5))


def test_a_whole_weight_is_a_number_of_copies(random_text):
    text = random_text(0, 90)
    weighted = estimate([*text, ["never"]], 3, [1] * 80 + [3] * 10 + [0])
    assert weighted.fingerprint == estimate(text + 2 * text[80:], 3).fingerprint


def test_a_doubted_sentence_counts_for_less():
    model = estimate([["go", "left"], ["go", "right"]], 2, [0.9, 0.2])
    assert last_probability(model, ["go", "left"]) > 2 * last_probability(model, ["go", "right"])


def test_the_vocabulary_keeps_the_commonest_known_words():
    text = [list("aaaabbbccd")]
    assert estimate(text, known="bcd", max_words=2).vocabulary == ("b", "c")
    assert measure_perplexity(estimate(text, max_words=2), [list("abcd")])[1:] == (4, 2)
    with pytest.raises(UserError, match="no words"):
        estimate(text, known="z")


def test_pruning_meets_its_size_normalises_and_costs_little(random_text):
    model, test = estimate(random_text(0, 2000), 4), random_text(1, 500)
    half, tenth, words = (prune(model, size) for size in (len(model) // 2, len(model) // 10, len(model.words)))
    assert (len(half), words.order) == (len(model) // 2, 1)
    assert_normalised(half)
    assert_normalised(tenth)
    assert (
        measure_perplexity(tenth, test).value
        < 1.1 * measure_perplexity(model, test).value
        < 0.8 * measure_perplexity(words, test).value
    )


def test_an_ngram_is_worth_the_relative_entropy_of_dropping_it(random_text):
    model = estimate(random_text(0, 100), 2)
    worth = _entropy_increase(model)
    for node in np.flatnonzero(model.parent > 3)[::10]:
        arrays = (model.parent, model.word, model.cost, model.backoff_cost)
        without = with_backoff_weights(NGramModel(model.words, *(np.delete(array, node) for array in arrays)))
        p, q = (distributions(each, model.parent[[node]]) for each in (model, without))
        expected = math.exp(-model.cost[model.parent[node]]) * (p * np.log(p / q)).sum()
        assert worth[node] == pytest.approx(expected, rel=0.01, abs=1e-7)


@pytest.mark.parametrize("orders", [(3, 3), (2, 4), (3, 1)])
def test_a_mixture_normalises_and_is_exact_on_seen_ngrams(random_text, orders):
    texts = random_text(0, 200, "abcdefgh"), random_text(1, 30, "abcxyz")
    a, b = map(estimate, texts, orders)
    mixed = interpolate(a, b, 0.3)
    assert_normalised(mixed)
    assert set(mixed.vocabulary) == set(a.vocabulary + b.vocabulary) != set(a.vocabulary)
    for words in texts[orders[1] > orders[0]]:
        p_a, p_b = (last_probability(model, words) * (words[-1] in model.words) for model in (a, b))
        assert last_probability(mixed, words) == pytest.approx(0.7 * p_a + 0.3 * p_b, rel=1e-4)


def test_the_best_weight_is_each_models_share_of_the_words():
    a, b = estimate([["a"]], 1), estimate([["b"]], 1)
    assert best_weight(a, b, [["a", "a", "a", "b", "neither"]]) == pytest.approx(0.25, abs=1e-4)
    assert best_weight(a, b, []) == 0.5


def test_repeated_sentences_do_not_vouch_for_themselves(random_text):
    general, text = estimate(random_text(0, 3000, WORDS)), random_text(1, 100, WORDS)
    assert held_out_weight(general, text * 3) < 0.2
    assert held_out_weight(general, random_text(1, 100, WORDS[::-1])) > 0.4
