from collections import Counter

import numpy as np
import pytest

from asrcore.adaptation.methods import find_adapter
from asrcore.adaptation.pool import Label
from asrcore.errors import UserError
from asrcore.selection.budget import Budget
from asrcore.selection.coverage import ABLATIONS
from asrcore.selection.evidence import Evidence
from asrcore.selection.gsd import GSD, model_changes
from asrcore.selection.kl import KL
from asrcore.selection.methods import SELECTORS, checked_choice, find_selector
from asrcore.selection.oracle import Oracle
from asrcore.selection.selector import Selector
from asrcore.textbook import selection as textbook


def three_best(pool):
    """The names, and each utterance's posteriors over them."""
    names = sorted({each.words for result in pool.results.values() for each in result.hypotheses[:3]})
    posteriors = np.zeros((len(pool.ids), len(names)))
    for row, result in zip(posteriors, pool.results.values(), strict=True):
        for each in result.hypotheses[:3]:
            row[names.index(each.words)] = each.posterior
    return names, posteriors / posteriors.sum(axis=1, keepdims=True)


def share_wrong(pool, truth, ids):
    return np.mean([pool.results[id].hypotheses[0].words != truth[id].words for id in ids])


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("which", ["pool", "sentence_pool"])
def test_every_selector_keeps_the_rules(name, which, truth, request):
    pool, selector = request.getfixturevalue(which), SELECTORS[name]
    first = checked_choice(selector, Evidence(pool), Budget(4))
    labels = {id: truth[id] for id in first[:2]}
    second = checked_choice(selector, Evidence(pool, labels=labels, asked=frozenset(first)), Budget(3))
    assert (len(first), len(second), len({*first, *second})) == (4, 3, 7)
    assert selector.choose(Evidence(pool), 0) == []
    assert len(checked_choice(selector, Evidence(pool, per_speaker=True), Budget(200, "%"))) > 7
    completed = selector.complete(Evidence(pool), labels)
    assert {id: label for id, label in completed.items() if label.human} == labels
    assert callable(find_adapter(selector.adapter))


def test_kl_on_real_lists_follows_the_definition(pool):
    _, posteriors = three_best(pool)
    task, doubtful = textbook.task_distribution(posteriors), np.flatnonzero(posteriors.max(axis=1) <= 0.9)
    rows, _ = textbook.greedy_kl(posteriors, task, np.zeros(len(task)), doubtful.tolist(), budget=8)
    assert KL().choose(Evidence(pool), 8) == [pool.ids[row] for row in rows]


def test_the_second_stage_adds_confident_guesses_that_bring_the_set_closer(pool, truth):
    evidence, (_, posteriors) = Evidence(pool), three_best(pool)
    confident = {id for id, row in zip(pool.ids, posteriors, strict=True) if row.max() > 0.9}
    labels = {id: truth[id] for id in KL().choose(evidence, 8)}
    added = KL().complete(evidence, labels).keys() - labels.keys()
    assert set() < added < confident == KL(stage_two="all").complete(evidence, labels).keys() - labels.keys()
    trace = KL().trace(evidence, 8, {id: label.words for id, label in truth.items()})
    before, after = (textbook.kl_divergence(p, trace.task) for p in (trace.after_stage_one, trace.after_stage_two))
    assert (trace.human_steps, len(trace.objective)) == (8, 8 + len(added))
    assert trace.objective[-1] == pytest.approx(after)
    assert after < before


def test_kl_with_nothing_doubtful_or_nothing_confident(pool, truth):
    evidence, labels = Evidence(pool), {pool.ids[0]: Label(("no", "such", "name"), True)}
    assert KL(threshold=0).choose(evidence, 5) == []
    assert len(KL(threshold=0).complete(evidence, {})) > 0
    assert len(KL(threshold=0).complete(evidence, labels)) > 1
    assert KL(threshold=1).complete(evidence, labels) == labels


@pytest.mark.parametrize("unit", ["words", "phones", "states"])
def test_kl_on_sentences_matches_the_task_better_than_chance(sentence_pool, unit):
    evidence, selector = Evidence(sentence_pool), KL(unit=unit, threshold=1)

    def distribution(ids):
        entries, counts = sentence_pool.model.lexicon.entries, Counter()
        for id in ids:
            words = sentence_pool.results[id].hypotheses[0].words
            phones = [phone for word in words for phone in entries[word][0].phones]
            counts.update({"words": words, "phones": phones, "states": evidence.guessed_states[id].tolist()}[unit])
        return counts

    def distance(ids):
        task, counts = distribution(sentence_pool.ids), distribution(ids)
        shares = np.array(list(task.values())) / task.total()
        return textbook.kl_divergence(np.array([counts[each] for each in task]), shares)

    draws = [distance(SELECTORS["random"].choose(Evidence(sentence_pool, seed=seed), 20)) for seed in range(5)]
    assert distance(selector.choose(evidence, 20)) < min(draws)


def test_gsd_follows_the_definition(pool):
    evidence = Evidence(pool, per_speaker=True)
    adapted = find_adapter("map")(pool, pool.machine_labels(), True)
    aligned = pool.align({id: label.words for id, label in pool.machine_labels().items()})
    chosen = GSD().choose(evidence, 15)
    for speaker, change in model_changes(evidence).items():
        before, after = pool.model.base.plain, adapted.adapted[speaker].plain
        means = (np.split(each.means, before.first[1:-1]) for each in (before, after))
        gsd = np.array(list(map(textbook.supervector_distance, *means)))
        assert change.gsd == pytest.approx(gsd, rel=1e-4)
        assert change.segment_gsd == pytest.approx([gsd[aligned[id].states].mean() for id in change.ids], rel=1e-4)
        scores = {id: textbook.unmoved_share(change.gsd, aligned[id].states) for id in change.ids}
        assert [scores[id] for id in chosen if id in scores] == sorted(scores.values(), reverse=True)[:5]


@pytest.fixture(params=["pool", "sentence_pool"])
def either_pool(request):
    return request.getfixturevalue(request.param)


def test_the_default_asks_for_more_errors_than_chance(either_pool, truth):
    pool = either_pool
    chosen = find_selector().choose(Evidence(pool), 25)
    assert share_wrong(pool, truth, chosen) > 1.3 * share_wrong(pool, truth, pool.ids)


def test_diminishing_returns_keep_repeats_out(sentence_pool):
    pool = sentence_pool
    selectors = find_selector(), ABLATIONS["without diminishing returns"]
    ours, linear = ({pool.results[id].text for id in each.choose(Evidence(pool), 25)} for each in selectors)
    assert len(ours) > len(linear)


def test_the_default_asks_for_the_errors_that_self_training_leaves(sentence_pool, truth):
    pool = sentence_pool
    heard = find_selector().prepare(Evidence(pool)).pool
    assert share_wrong(heard, truth, pool.ids) < share_wrong(pool, truth, pool.ids)
    selectors = find_selector(), ABLATIONS["without self-training first"]
    after, before = (share_wrong(heard, truth, each.choose(Evidence(pool), 25)) for each in selectors)
    assert after > before


def test_a_selector_may_rank_by_yes_or_no(pool):
    is_odd = np.arange(len(pool.ids)) % 2 == 1
    assert is_odd[Evidence(pool).highest_first(is_odd)[: is_odd.sum()]].all()


def test_the_oracle_asks_for_errors_first(pool, truth):
    oracle = Oracle(truth={id: label.words for id, label in truth.items()})
    heard = oracle.prepare(Evidence(pool)).pool
    wrong = {id for id in pool.ids if share_wrong(heard, truth, [id])}
    assert set(oracle.choose(Evidence(pool), len(wrong))) == wrong != set()


def test_only_random_methods_depend_on_the_seed(pool):
    for name, selector in SELECTORS.items():
        same = selector.choose(Evidence(pool, seed=1), 5) == selector.choose(Evidence(pool, seed=2), 5)
        assert same != (name in ("random", "kl-random", "kl-stage2", "gsd-random")), name


def test_speakers_share_the_budget(pool):
    chosen = find_selector().choose(Evidence(pool, per_speaker=True), 10)
    assert sorted(Counter(pool.corpus.by_id[id].speaker for id in chosen).values()) == [3, 3, 4]


def test_a_selector_that_breaks_the_rules_is_refused(pool):
    class Greedy(Selector):
        def choose(self, evidence, budget):
            return list(evidence.ids[:3])

    with pytest.raises(UserError, match="more than the budget"):
        checked_choice(Greedy(), Evidence(pool), Budget(2))
    with pytest.raises(UserError, match="not a candidate"):
        checked_choice(Greedy(), Evidence(pool, asked=frozenset(pool.ids[:1])), Budget(3))
