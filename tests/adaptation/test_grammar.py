import numpy as np
import pytest

from asrcore.adaptation.grammar import adapted_names, adapted_ngram
from asrcore.adaptation.pool import Label
from asrcore.language.kneser_ney import estimate
from asrcore.language.names import NameList

NAMES = NameList(["ann", "bob", "cy", "di"])


def labels_of(*names):
    return {f"human{number}": Label((name,), True) for number, name in enumerate(names)}


def guesses_of(name, count, weight):
    return {f"{name}{number}": Label((name,), False, 1.0, (weight,)) for number in range(count)}


def test_labels_chosen_for_being_hard_do_not_bias_the_priors():
    adapted = adapted_names(NAMES, labels_of(*["bob"] * 200, *["cy"] * 100) | guesses_of("ann", 700, 1.0))
    assert adapted.priors == pytest.approx([0.7, 0.2, 0.1, 0.0], abs=0.02)


def test_a_few_labels_change_an_ngram_model_only_to_add_their_words():
    general, lexicon = estimate([("ann", "bob"), ("bob", "cy")]), set(NAMES.names)
    assert adapted_ngram(general, labels_of("ann", "cy"), lexicon) is general
    assert "di" in adapted_ngram(general, labels_of("ann", "di"), lexicon).vocabulary
    often = adapted_ngram(general, labels_of(*["cy"] * 20), lexicon)
    assert often.costs(often.encode([["cy"]]))[1:].sum() < general.costs(general.encode([["cy"]]))[1:].sum()


def test_a_guess_counts_by_its_weight():
    adapted = adapted_names(NAMES, labels_of(*["ann"] * 300) | guesses_of("bob", 1000, 0.1))
    assert adapted.priors == pytest.approx([0.75, 0.25, 0.0, 0.0], abs=0.02)


def test_priors_stay_flat_if_no_name_is_asked_for_twice():
    names = NameList([a + b for a in "abcdefghij" for b in "klmnopqrst"])
    priors = adapted_names(names, labels_of(*names.names[:50], "a stranger")).priors
    assert np.ptp(priors) < 0.01 * priors.mean()
