"""The default selector on queries, mostly with N-best lists that are small enough to work out by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import asrcore
from asrcore.adaptation.pool import Pool
from asrcore.language.names import NameList
from asrcore.recognizer.model import DecodeSettings
from asrcore.recognizer.results import Hypothesis, Result
from asrcore.selection.budget import Budget
from asrcore.selection.coverage import ABLATIONS, Coverage
from asrcore.selection.evidence import Evidence
from asrcore.selection.rivals import Demand
from asrcore.workflow.inputs import read_speech

NAMES = NameList(["ann", "anna", "bo", "beau"])


def heard(**posteriors):
    hypotheses = tuple(Hypothesis(name, (name,), 0.0, posterior) for name, posterior in posteriors.items())
    return Result("", hypotheses, (), hypotheses[0].posterior, True)


def first_choices(selector, results, count):
    evidence = SimpleNamespace(
        pool=SimpleNamespace(grammar=NAMES),
        model=SimpleNamespace(decoding=DecodeSettings()),
        results=results,
        is_fresh=np.ones(len(results)),
        ids=range(len(results)),
        asked=(),
        seconds=np.ones(len(results)),
        confidences=np.ones(len(results)),
        highest_first=lambda scores: np.arange(len(scores)),
    )
    return selector.rank(evidence, Budget(count)).tolist()


def test_a_rival_that_others_ask_for_is_likelier_than_it_sounds():
    doubtful = heard(ann=0.6, anna=0.4)
    demand = Demand(NAMES, [doubtful, heard(anna=1.0), heard(anna=1.0)], 0.5)
    assert demand.counts == pytest.approx([1.1, 2.9, 0.5, 0.5])
    assert demand.rivals(doubtful) == pytest.approx({1: 0.4 * 2.5 / (0.4 * 2.5 + 0.6 * 0.5)})


def test_the_priors_that_the_search_used_drop_out(pool):
    names, result = pool.grammar, min(pool.results.values(), key=lambda each: each.confidence)
    first, second = (names.name_of(each.words) for each in result.hypotheses[:2])
    weighted = names.with_weights(np.where(np.arange(len(names)) == first, 10.0, 1.0))
    again = Pool(asrcore.open_recognizer(pool.model, names=weighted), pool.corpus, pool.speech).decode({result.id})

    def odds(listed, found):
        demand = Demand(listed, [], pool.model.decoding.posterior_scale)
        demand.counts[:] = 1000
        rivals = demand.rivals(found)
        return rivals[second] / (1 - sum(rivals.values()))

    assert again[result.id].confidence > 1.2 * result.confidence
    assert odds(weighted, again[result.id]) == pytest.approx(odds(names, result), rel=0.05)


def test_a_copy_of_a_recording_is_not_asked_for(plain_model, small_pool):
    twice = asrcore.Corpus([*small_pool, *(replace(each, id=f"{each.id}-copy") for each in small_pool)])
    pool = Pool(asrcore.open_recognizer(plain_model), twice, read_speech(plain_model, twice))
    first = Coverage(self_training=False).choose(Evidence(pool), 10)
    second = Coverage(self_training=False).choose(Evidence(pool, asked=frozenset(first)), 10)
    assert len({id.removesuffix("-copy") for id in first + second}) == 20


def test_a_query_with_no_name_for_an_answer_has_rivals_and_one_with_no_names_has_none():
    rejected, silent = heard(noise=0.7, bo=0.3), heard(noise=1.0)
    demand = Demand(NAMES, [rejected, silent], 0.5)
    assert (demand.rivals(rejected), demand.rivals(silent)) == ({2: 1.0}, {})


def test_of_two_doubts_alike_the_one_about_a_common_name_comes_first():
    results = [heard(bo=0.6, beau=0.4), heard(ann=0.6, anna=0.4), *[heard(anna=1.0), heard(ann=1.0)] * 5]
    assert first_choices(Coverage(), results, 2) == [1, 0]


def test_labels_for_one_name_are_worth_ever_less():
    results = [heard(ann=0.5, anna=0.5)] * 20 + [heard(bo=0.5, beau=0.5)] * 12
    assert max(first_choices(Coverage(), results, 12)) >= 20
    assert max(first_choices(ABLATIONS["without diminishing returns"], results, 12)) < 20
