"""Viterbi and forward-backward on an HMM with a full transition matrix. Every probability is a logarithm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asrcore.search.graph import END, JUNCTION, Graph


class Hmm(NamedTuple):
    start: np.ndarray  # (N,) log p(the first state is j)
    move: np.ndarray  # (N, N) log p(j follows i)
    end: np.ndarray  # (N,) log p(nothing follows i)


def viterbi(hmm: Hmm, scores: np.ndarray) -> tuple[np.ndarray, float]:
    """The best path, (T,), and its log-probability. scores: (T, N) log p(x_t | j)."""
    delta, back = hmm.start + scores[0], []
    for score in scores[1:]:
        ways = delta[:, None] + hmm.move
        back.append(ways.argmax(axis=0))
        delta = ways.max(axis=0) + score
    path = [(delta + hmm.end).argmax()]
    for pointers in reversed(back):
        path.append(pointers[path[-1]])
    return np.array(path[::-1]), (delta + hmm.end).max()


def forward_backward(hmm: Hmm, scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Each state's posterior at each frame, (T, N), and the log-probability of all paths together."""
    alpha, beta = np.empty(scores.shape), np.empty(scores.shape)
    alpha[0], beta[-1] = hmm.start + scores[0], hmm.end
    for t in range(1, len(scores)):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1][:, None] + hmm.move, axis=0) + scores[t]
    for t in range(len(scores) - 2, -1, -1):
        beta[t] = np.logaddexp.reduce(hmm.move + scores[t + 1] + beta[t + 1], axis=1)
    total = np.logaddexp.reduce(alpha[-1] + hmm.end)
    return np.exp(alpha + beta - total), total


def ways_on(graph: Graph, node: int) -> Iterator[tuple[int, tuple[str, ...], float]]:
    """Each way from a node, through junctions, to an HMM state or the end: where to, the words passed, and the cost."""
    for target, cost in graph.arcs[graph.nodes[node]["first_arc"] : graph.nodes[node]["end_arc"]].tolist():
        state, label = graph.nodes[target]["state"], graph.nodes[target]["label"]
        if state != JUNCTION or target == END:
            yield target, (), cost
            continue
        word = (graph.words[label],) if label >= 0 else ()
        for onward, words, more in ways_on(graph, target):
            yield onward, word + words, cost + more


def hmm_of(graph: Graph, stay: np.ndarray) -> tuple[Hmm, np.ndarray]:
    """A small graph as an HMM, and the graph's node for each of its N states. stay: (S,) self-loop probabilities."""
    emitting = np.flatnonzero(graph.nodes["state"] != JUNCTION)
    step = np.full((len(graph.nodes), len(graph.nodes)), -np.inf)
    for node in (graph.starts[0], *emitting):
        for target, _, cost in ways_on(graph, node):
            step[node, target] = np.logaddexp(step[node, target], -cost)
    loops = stay[graph.nodes["state"][emitting]].astype(float)
    step[emitting] += np.log(1 - loops)[:, None]
    step[emitting, emitting] = np.log(loops)
    return Hmm(step[graph.starts[0], emitting], step[np.ix_(emitting, emitting)], step[emitting, END]), emitting
