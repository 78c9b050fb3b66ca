import numpy as np
import pytest

from asrcore.adaptation.grammar import adapted_names
from asrcore.adaptation.pool import Label
from asrcore.language.names import NameList

NAMES = NameList(["ann", "bob", "cy", "di"])


def labels_of(*names):
    return {f"human{number}": Label((name,), True) for number, name in enumerate(names)}


def test_labels_chosen_for_being_hard_do_not_bias_the_priors():
    easy = {f"easy{number}": [(0, 1.0)] for number in range(700)}
    adapted = adapted_names(NAMES, labels_of(*["bob"] * 200, *["cy"] * 100), easy)
    assert adapted.priors == pytest.approx([0.7, 0.2, 0.1, 0.0], abs=0.02)


def test_a_doubtful_guess_goes_to_the_name_that_the_others_ask_for():
    doubtful = {f"doubtful{number}": [(0, 0.45), (1, 0.55)] for number in range(300)}
    adapted = adapted_names(NAMES, labels_of(*["ann"] * 300), doubtful)
    assert adapted.priors[0] > 0.9


def test_priors_stay_flat_if_no_name_is_asked_for_twice():
    names = NameList([a + b for a in "abcdefghij" for b in "klmnopqrst"])
    priors = adapted_names(names, labels_of(*names.names[:50], "a stranger"), {}).priors
    assert np.ptp(priors) < 0.01 * priors.mean()
