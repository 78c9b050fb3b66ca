"""Beam search with one token for each node and each string of words, which makes its N-best list exact."""

from collections import defaultdict
from functools import cache

import numpy as np

from asrcore.search.graph import END, JUNCTION, Graph
from asrcore.textbook.hmm import ways_on

Words = tuple[str, ...]
Tokens = dict[tuple[int, Words], float]  # from a node and the words so far to the lowest cost


def beam_search(
    graph: Graph, stay: np.ndarray, scores: np.ndarray, lm_weight: float, beam: float = np.inf
) -> dict[Words, float]:
    """The cost of each word string that reaches the end, cheapest first. scores: (T, S) log p(x_t | tied state)."""
    state, ways = graph.nodes["state"].tolist(), cache(lambda node: list(ways_on(graph, node)))
    staying, leaving = -np.log(stay.astype(float)) / lm_weight, -np.log(1.0 - stay) / lm_weight

    def moved(tokens: Tokens) -> Tokens:
        best: Tokens = defaultdict(lambda: np.inf)
        for (node, words), cost in tokens.items():
            if state[node] != JUNCTION:
                best[node, words] = min(best[node, words], cost + staying[state[node]])
                cost += leaving[state[node]]
            for target, passed, price in ways(node):
                best[target, words + passed] = min(best[target, words + passed], cost + price)
        return best

    tokens: Tokens = {(graph.starts[0], ()): 0.0}
    for score in scores.astype(float) / lm_weight:
        tokens = {key: cost - score[state[key[0]]] for key, cost in moved(tokens).items() if key[0] != END}
        limit = min(tokens.values()) + beam
        tokens = {key: cost for key, cost in tokens.items() if cost <= limit}
    finished = {words: float(cost) for (node, words), cost in moved(tokens).items() if node == END}
    return dict(sorted(finished.items(), key=lambda item: item[1]))


def posteriors(costs: dict[Words, float], scale: float = 1.0) -> dict[Words, float]:
    """p(words | speech) = exp(-scale cost), divided by its sum over the list."""
    shares = {words: np.exp(scale * (min(costs.values()) - cost)) for words, cost in costs.items()}
    return {words: float(share / sum(shares.values())) for words, share in shares.items()}
