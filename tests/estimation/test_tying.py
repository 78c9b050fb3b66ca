import numpy as np
import pytest

from asrcore.acoustic.tree import ASKS, CENTRE, LEAF, LEFT, POSITION, QUESTION, RIGHT, Tree
from asrcore.estimation.statistics import class_statistics
from asrcore.estimation.tying import Contexts, grow_tree, learn_questions
from asrcore.phones import LAST, PhoneSet
from asrcore.textbook.tying import best_question

PHONES = PhoneSet.of(["A", "E", "M", "N", "S"])
A, E, M, N, S = range(2, 7)
STUMPS = Tree.monophones(PHONES, [2] * len(PHONES))
ANYTHING = np.ones((len(PHONES), 4), bool)


def speech(effect, dimension=2, count=30_000):
    """Frames in random contexts. M and N sound alike, as do A and E, and `effect` moves the first state of A."""
    rng = np.random.default_rng(0)
    keys = np.column_stack([*rng.integers(A, S + 1, (3, count)), rng.integers(4, size=count), np.arange(count) % 2])
    own = (keys[:, CENTRE] == A) & (keys[:, 4] == 0)
    sound = np.array([0, 0, 5, 5.5, -5, -5.5, 15])[keys[:, CENTRE]] + own * effect(keys)
    frames = (sound[:, None] + rng.normal(size=(count, dimension))).astype(np.float32)
    seen, context = np.unique(keys, axis=0, return_inverse=True)
    return Contexts(seen[:, :4], seen[:, 4], class_statistics(frames, context, len(seen))), frames[own], keys[own]


def grown(contexts, splits, may_ask=ANYTHING):
    return grow_tree(STUMPS, contexts, learn_questions(PHONES, contexts), may_ask, STUMPS.state_count + splits)


@pytest.mark.parametrize("dimension", [2, 100])
@pytest.mark.parametrize(("asks", "members"), [(LEFT, [M, N]), (RIGHT, [A, E]), (POSITION, [LAST])])
def test_the_first_split_is_the_planted_one(asks, members, dimension):
    contexts, _, _ = speech(lambda keys: 2.0 * np.isin(keys[:, asks], members), dimension, 10_000)
    tree, state_of = grown(contexts, 1)
    assert tree.nodes[STUMPS.roots[A, 0], ASKS] == asks
    own = (contexts.values[:, CENTRE] == A) & (contexts.hmm_state == 0)
    planted = np.isin(contexts.values[own, asks], members)
    assert len(set(zip(state_of[own], planted, strict=True))) == len(set(state_of[own])) == 2
    assert (tree.phone_of_state[state_of] == contexts.values[:, CENTRE]).all()


def test_the_question_is_the_textbooks():
    contexts, frames, keys = speech(lambda keys: np.array([0, 0, 0.3, 1.1, 1.4, 2.9, 0.7])[keys[:, LEFT]])
    questions = learn_questions(PHONES, contexts)
    tree, _ = grown(contexts, 1)
    ours = tree.questions[tree.nodes[STUMPS.roots[A, 0], QUESTION]][keys[:, LEFT]]
    plain = questions[best_question(frames, keys[:, LEFT], questions)[0]][keys[:, LEFT]]
    assert (ours == plain).all() or (ours != plain).all()


def test_a_forbidden_question_is_not_asked_and_no_leaf_is_starved():
    contexts, _, _ = speech(lambda keys: 2.0 * (keys[:, LEFT] == M), count=3000)
    tree, state_of = grown(contexts, 5000, ANYTHING & (np.arange(4) != LEFT))
    assert LEFT not in tree.nodes[:, ASKS] and (tree.nodes[:, ASKS] != LEAF).any()
    frames = np.bincount(state_of, contexts.statistics.occupancy)
    assert frames[frames > 0].min() >= 5
