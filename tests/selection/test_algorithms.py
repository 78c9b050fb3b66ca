import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.selection.budget import Budget
from asrcore.selection.greedy import COVER, Bags, greedy
from asrcore.selection.matching import divergence, match, match_while_closer, smoothed, task_distribution
from asrcore.textbook import selection as textbook


def sparse(dense):
    rows = [{unit: row[unit] for unit in np.flatnonzero(row)} for row in dense]
    return Bags.of(rows, {unit: unit for unit in range(dense.shape[1])})


def three_best_lists(seed, utterances=120, names=25):
    random = np.random.default_rng(seed)
    popularity = 1 / np.arange(1, names + 1)
    posteriors = np.zeros((utterances, names))
    for row in posteriors:
        row[random.choice(names, 3, replace=False, p=popularity / popularity.sum())] = random.dirichlet([0.3] * 3)
    return posteriors


def test_task_distribution_by_hand():
    posteriors = sparse(np.array([[1.0, 0, 0], [0.5, 0.5, 0], [0, 0.2, 0.8]]))
    task = task_distribution(posteriors, np.array([False, True, True]), alpha=0.2, size=3)
    assert task == pytest.approx(0.2 * np.array([1.5, 0.7, 0.8]) / 3 + 0.8 * np.array([0.25, 0.35, 0.4]))


@pytest.mark.parametrize("seed", range(4))
def test_first_stage_picks_what_the_definition_picks(seed):
    posteriors = three_best_lists(seed)
    task, doubtful = textbook.task_distribution(posteriors), np.flatnonzero(posteriors.max(axis=1) <= 0.9)
    rows, objective = textbook.greedy_kl(posteriors, task, np.zeros(25), doubtful.tolist(), budget=40)
    steps = match(sparse(posteriors), task, np.zeros(25), doubtful, limit=40)
    assert steps.rows.tolist() == rows
    assert steps.objective == pytest.approx(objective)


@pytest.mark.parametrize("seed", range(4))
def test_second_stage_stops_where_the_definition_stops(seed):
    posteriors = three_best_lists(seed, utterances=200)
    task, guesses = textbook.task_distribution(posteriors), np.eye(25)[posteriors.argmax(axis=1)]
    labelled, candidates = guesses[:30].sum(axis=0), np.arange(30, 200)
    rows, objective = textbook.greedy_kl(guesses, task, labelled, candidates.tolist())
    steps = match_while_closer(sparse(guesses), task, labelled, candidates)
    assert 0 < len(rows) < len(candidates)
    assert steps.rows.tolist() == rows
    assert steps.objective == pytest.approx(objective)


def test_a_label_that_no_list_held_leaves_the_objective_finite():
    labelled = np.array([3.0, 0, 1])
    task = smoothed(np.array([0.6, 0.4, 0]), labelled, pool_size=100)
    assert task == pytest.approx(np.array([0.6, 0.4, 0.01]) / 1.01)
    assert divergence(labelled, task) == pytest.approx(textbook.kl_divergence(labelled, task))


def test_covering_picks_what_the_definition_picks():
    random = np.random.default_rng(0)
    amounts = random.random((60, 15)) * (random.random((60, 15)) < 0.3)
    amounts[30:40] = amounts[0]
    need, costs, efforts = random.random(15), random.uniform(1, 5, 60), np.repeat(random.uniform(1, 3, 6), 10)
    counts, left, expected = np.zeros(15), 50.0, []
    while fitting := [row for row in range(60) if row not in expected and costs[row] <= left]:
        gains = (np.log1p(counts + amounts) - np.log1p(counts)) @ need / efforts
        expected.append(max(fitting, key=lambda row: round(gains[row], 12)))
        counts, left = counts + amounts[expected[-1]], left - costs[expected[-1]]
    rows, _ = greedy(COVER, sparse(amounts), need, np.zeros(15), np.arange(60), costs=costs, limit=50, efforts=efforts)
    assert rows.tolist() == expected


def test_covering_passes_over_a_duplicate():
    bags = sparse(np.array([[5.0, 0], [5.0, 0], [0, 2.0]]))
    assert greedy(COVER, bags, np.ones(2), np.zeros(2), np.arange(3), limit=2)[0].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(500, "500"), ("1,000", "1000"), ("10 %", "10%"), ("2.5%", "2.5%"), ("20MIN", "20min"), ("1.5h", "90min")],
)
def test_budgets_are_read(text, expected):
    assert str(Budget.parse(text)) == expected
    assert Budget.parse(expected) == Budget.parse(text)


@pytest.mark.parametrize("text", ["-5", "0.1", "1.000", "ten", "", "nan", "5 days", "1,5h", "9" * 400])
def test_what_is_no_budget_is_refused(text):
    with pytest.raises(UserError, match="is not a budget"):
        Budget.parse(text)


@pytest.mark.parametrize(
    ("budget", "taken"),
    [(0, []), (2, [0, 1]), (99, [0, 1, 2, 3]), ("50%", [0, 2]), ("6s", [0, 2]), ("100%", [0, 1, 2, 3])],
)
def test_a_budget_is_never_passed(budget, taken):
    assert Budget.parse(budget).take(range(4), np.array([4.0, 3, 1, 2])) == taken
