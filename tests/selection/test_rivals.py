"""The default selector on queries, with N-best lists that are small enough to work out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from asrcore.language.names import NameList
from asrcore.recognizer.results import Hypothesis, Result
from asrcore.selection.budget import Budget
from asrcore.selection.coverage import ABLATIONS, Coverage
from asrcore.selection.rivals import Demand

NAMES = NameList(["ann", "anna", "bo", "beau"])


def heard(**posteriors):
    hypotheses = tuple(Hypothesis(name, (name,), 0.0, posterior) for name, posterior in posteriors.items())
    return Result("", hypotheses, (), hypotheses[0].posterior, True)


def first_choices(selector, results, count):
    evidence = SimpleNamespace(
        pool=SimpleNamespace(grammar=NAMES),
        results=results,
        ids=range(len(results)),
        asked=(),
        seconds=np.ones(len(results)),
        confidences=np.ones(len(results)),
        highest_first=lambda scores: np.arange(len(scores)),
    )
    return selector.rank(evidence, Budget(count)).tolist()


def test_a_rival_that_others_ask_for_is_likelier_than_it_sounds():
    doubtful = heard(ann=0.6, anna=0.4)
    demand = Demand(NAMES, [doubtful, heard(anna=1.0), heard(anna=1.0)])
    assert demand.counts == pytest.approx([1.1, 2.9, 0.5, 0.5])
    assert demand.rivals(doubtful) == pytest.approx({1: 0.4 * 2.5 / (0.4 * 2.5 + 0.6 * 0.5)})


def test_priors_that_the_search_used_do_not_count_twice():
    doubtful = heard(ann=0.6, anna=0.4)
    assert Demand(NAMES.with_weights([1, 50, 1, 1]), [doubtful]).rivals(doubtful) == pytest.approx({1: 0.4})


def test_a_query_with_no_name_for_an_answer_has_rivals_and_one_with_no_names_has_none():
    rejected, silent = heard(noise=0.7, bo=0.3), heard(noise=1.0)
    demand = Demand(NAMES, [rejected, silent])
    assert (demand.rivals(rejected), demand.rivals(silent)) == ({2: 1.0}, {})


def test_of_two_doubts_alike_the_one_about_a_common_name_comes_first():
    results = [heard(bo=0.6, beau=0.4), heard(ann=0.6, anna=0.4), *[heard(anna=1.0), heard(ann=1.0)] * 5]
    assert first_choices(Coverage(), results, 2) == [1, 0]


def test_labels_for_one_name_are_worth_ever_less():
    results = [heard(ann=0.5, anna=0.5)] * 20 + [heard(bo=0.5, beau=0.5)] * 12
    assert max(first_choices(Coverage(), results, 12)) >= 20
    assert max(first_choices(ABLATIONS["without diminishing returns"], results, 12)) < 20
