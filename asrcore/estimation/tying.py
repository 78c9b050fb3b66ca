"""Growing the tree that ties states, by the likelihood of one diagonal Gaussian for each leaf.

L(leaf) = -n / 2 * sum_i log v_i + a constant,    gain of a question = L(yes) + L(no) - L(leaf)
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.tree import CENTRE, LEAF, POSITION, Tree
from asrcore.estimation.ml import overall_moments
from asrcore.estimation.statistics import Statistics
from asrcore.jit import inner, kernel
from asrcore.phones import FIRST, GARBAGE, INNER, LAST, ONLY, SILENCE, PhoneSet, base_of, mark_of

_POSITION_QUESTIONS = ([FIRST], [INNER], [LAST], [ONLY], [FIRST, ONLY], [LAST, ONLY])
_ABOUT_POSITION = len(_POSITION_QUESTIONS)  # they come first
_FEWEST_FRAMES = 40


class Contexts(NamedTuple):
    """The HMM states in context that the training data holds, and their statistics."""

    values: np.ndarray  # (N, 4) the left phone, the phone, the right phone and the position
    hmm_state: np.ndarray  # (N,) which of the phone's states
    statistics: Statistics  # N rows


def learn_questions(phones: PhoneSet, contexts: Contexts) -> np.ndarray:
    """(Q, P) sets of phones: each phone, each stress or tone, and the clusters of phones that sound alike.

    Phones are clustered three times: by how they begin, which is what the phone before them hears; by how they end; and
    as a whole.
    """
    from scipy.cluster.hierarchy import linkage

    bases, marks = (np.array([part(name) for name in phones.names]) for part in (base_of, mark_of))
    of_base = bases == np.unique(bases)[:, None]
    questions = [*np.eye(len(phones), dtype=bool), *of_base, *(marks == np.unique(marks)[:, None])]
    questions.append(np.isin(np.arange(len(phones)), (SILENCE, GARBAGE)))

    centre, statistics = contexts.values[:, CENTRE], contexts.statistics
    last = np.zeros(len(phones), int)
    np.maximum.at(last, centre, contexts.hmm_state)
    mean, variance = overall_moments(statistics)
    sounds = []
    for wanted in (0, last[centre] // 2, last[centre]):
        base = np.where(contexts.hmm_state == wanted, of_base.argmax(axis=0)[centre], -1)
        pooled = statistics.pooled(base, len(of_base))
        sounds.append((pooled.sums + mean) / (pooled.occupancy + 1)[:, None] / np.sqrt(variance))
    for points in (sounds[0], sounds[2], np.hstack(sounds)):
        clusters = list(of_base)
        for one, other in linkage(points, "ward")[:-1, :2].astype(int):
            clusters.append(clusters[one] | clusters[other])
        questions += clusters
    return np.unique(questions, axis=0)


def grow_tree(
    stumps: Tree, contexts: Contexts, phone_sets: np.ndarray, may_ask: np.ndarray, leaves: int
) -> tuple[Tree, np.ndarray]:
    """Split the leaves of a monophone tree, greatest gain first. Returns the tree, and each context's tied state.

    may_ask: (P, 4) whether a phone's tree may ask about its left, itself, its right and its position.
    """
    questions = np.zeros((len(_POSITION_QUESTIONS) + len(phone_sets), stumps.questions.shape[1]), bool)
    for row, positions in enumerate(_POSITION_QUESTIONS):
        questions[row, positions] = True
    questions[len(_POSITION_QUESTIONS) :, : phone_sets.shape[1]] = phone_sets
    values, moments = np.ascontiguousarray(contexts.values, np.int32), contexts.statistics.moments
    floor = 0.01 * overall_moments(contexts.statistics)[1]

    nodes: list[tuple[int, int, int, int]] = []
    members: list[np.ndarray] = []
    splits: list[tuple[float, int, int, int]] = []

    def add_leaf(rows: np.ndarray) -> int:
        if len(rows):
            gain, asks, question = _best_split(
                values, moments, rows, questions, may_ask[values[rows[0], CENTRE]], floor
            )
            if gain > 0:
                heapq.heappush(splits, (-gain, len(nodes), asks, question))
        nodes.append((LEAF, -1, -1, -1))
        members.append(rows)
        return len(nodes) - 1

    root = stumps.roots[values[:, CENTRE], contexts.hmm_state]
    for node in range(stumps.state_count):
        add_leaf(np.flatnonzero(root == node))
    for _ in range(leaves - stumps.state_count):
        if not splits:
            break
        _, node, asks, question = heapq.heappop(splits)
        yes = questions[question, values[members[node], asks]]
        nodes[node] = (asks, question, add_leaf(members[node][yes]), add_leaf(members[node][~yes]))

    state_of_context = np.empty(len(values), np.int32)
    for state, node in enumerate(node for node in range(len(nodes)) if nodes[node][0] == LEAF):
        nodes[node], state_of_context[members[node]] = (LEAF, state, -1, -1), state
    return Tree(stumps.phones, stumps.roots, np.array(nodes, np.int32), questions), state_of_context


@kernel
def _best_split(
    values: np.ndarray,
    moments: np.ndarray,
    rows: np.ndarray,
    questions: np.ndarray,
    may_ask: np.ndarray,
    floor: np.ndarray,
) -> tuple[float, int, int]:
    """The greatest gain from splitting these rows, what to ask about, and which question."""
    width, best = moments.shape[1], (0.0, 0, 0)
    for asks in range(4):
        if not may_ask[asks]:
            continue
        by_value, whole = np.zeros((questions.shape[1], width)), np.zeros(width)
        for row in rows:
            _add(by_value[values[row, asks]], moments[row], 1.0)
            _add(whole, moments[row], 1.0)
        present = np.nonzero(by_value[:, 0])[0]
        before, side, tried = _likelihood(whole, floor), np.empty(width), [(0.0, 0.0)]
        for question in range(_ABOUT_POSITION) if asks == POSITION else range(_ABOUT_POSITION, len(questions)):
            count = signature = 0.0
            for value in present:
                count += questions[question, value] * by_value[value, 0]
                signature += questions[question, value] * by_value[value, 1]
            # Among the few phones of a leaf, most questions come to the same thing.
            if min(count, whole[0] - count) < _FEWEST_FRAMES or (count, signature) in tried:
                continue
            tried.append((count, signature))
            side[:] = 0.0
            for value in present:
                if questions[question, value]:
                    _add(side, by_value[value], 1.0)
            yes = _likelihood(side, floor)
            _add(side, whole, -1.0)  # minus the other side's moments, which has the same variances
            gain = yes - _likelihood(side, floor) - before
            if gain > best[0] + 1e-6:
                best = (gain, asks, question)
    return best


@inner
def _add(total: np.ndarray, part: np.ndarray, sign: float) -> None:
    for k in range(len(total)):
        total[k] += sign * part[k]


@inner
def _likelihood(moments: np.ndarray, floor: np.ndarray) -> float:
    """L, with the variances measured in floors so that their product fits a float."""
    count, dimension, product = moments[0], len(floor), 1.0
    for i in range(dimension):
        variance = moments[1 + dimension + i] / count - (moments[1 + i] / count) ** 2
        product *= max(variance / floor[i], 1.0) / 50
    return -count / 2 * math.log(product)
