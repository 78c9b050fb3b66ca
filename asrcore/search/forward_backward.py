"""The forward-backward algorithm: how probable each link is, over all paths."""

import math
from typing import NamedTuple

import numpy as np

from asrcore.estimation.statistics import Posteriors
from asrcore.jit import inner, kernel
from asrcore.search.graph import JUNCTION
from asrcore.search.trellis import Trellis

_SMALLEST_POSTERIOR = 1e-4


class _Links(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    cost: np.ndarray


@kernel
def link_posteriors(source: np.ndarray, target: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, float]:
    """The posterior of each link of an acyclic graph from node 0 to its highest node, and the log of all paths' sum.

        alpha[j] = sum over links i -> j of alpha[i] exp(-cost)
        beta[i]  = sum over links i -> j of exp(-cost) beta[j]
        posterior = alpha[i] exp(-cost) beta[j] / alpha[end]

    source, target, cost: (L,), with every link after the links into its source. The sums are kept as logarithms.
    """
    end = 0
    for node in target:
        end = max(end, node)
    alpha, beta, posterior = np.empty(end + 1), np.empty(end + 1), np.empty(len(cost))
    for node in range(end + 1):
        alpha[node] = beta[node] = -np.inf
    alpha[0] = beta[end] = 0.0
    for link in range(len(cost)):
        alpha[target[link]] = _log_add(alpha[target[link]], alpha[source[link]] - cost[link])
    for link in range(len(cost) - 1, -1, -1):
        onward = beta[target[link]] - cost[link]
        beta[source[link]] = _log_add(beta[source[link]], onward)
        posterior[link] = math.exp(alpha[source[link]] + onward - alpha[end])
    return posterior, alpha[end]


@inner
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


class StateLattice(NamedTuple):
    """The paths near the best one, state by state. Node 0 is the start, and the last node is the end."""

    source: np.ndarray  # (L,)
    target: np.ndarray  # (L,)
    cost: np.ndarray  # (L,) without the target's emission
    frames: np.ndarray  # (N,)
    states: np.ndarray  # (N,) tied states, or JUNCTION
    emissions: np.ndarray  # (N,) each node's cost for its frame

    @classmethod
    def of(cls, trellis: Trellis, beam: float) -> "StateLattice":
        """Every link between tokens that is within `beam` of the best path.

        The trellis is complete, and was made with `keep_all` and no word penalty.
        """
        graph, tokens = trellis.graph, trellis.tokens
        room = len(tokens)
        while True:
            links = _Links(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
            first = _find_links(graph.nodes, graph.arcs, tokens, trellis.leave_costs, beam, links)
            if first >= 0:
                break
            room *= 4
        source, target, cost = (column[first:] for column in links)
        is_used = np.zeros(len(tokens), bool)
        is_used[source] = is_used[target] = True
        number, used = is_used.cumsum(dtype=np.int32) - 1, tokens[is_used]
        cost = cost - tokens["emission"][target]
        states = graph.nodes["state"][used["node"]]
        return cls(number[source], number[target], cost, used["frame"].copy(), states, used["emission"].copy())

    def posteriors(self) -> tuple[Posteriors, float]:
        """p(tied state at frame t | all frames), and the log of the sum of exp(-cost) over all paths."""
        of_link, log_total = link_posteriors(self.source, self.target, self.cost + self.emissions[self.target])
        occupancy = np.bincount(self.target, of_link)
        likely = (occupancy > _SMALLEST_POSTERIOR) & (self.states != JUNCTION)
        return Posteriors.merged(self.frames[likely], self.states[likely], occupancy[likely]), log_total


def state_posteriors(trellis: Trellis, beam: float = 10.0) -> Posteriors:
    """The posteriors of a trellis's `StateLattice`."""
    return StateLattice.of(trellis, beam).posteriors()[0]


@kernel
def _find_links(
    nodes: np.ndarray, arcs: np.ndarray, tokens: np.ndarray, leave: np.ndarray, beam: float, links: _Links
) -> int:
    """Fill `links` from the back with the arcs between tokens. Returns the first's index, or -1 for lack of room."""
    first, last = len(links.cost), len(tokens) - 1
    to_end = np.empty(len(tokens), np.float32)  # the cost of the best way on from each token
    latest = np.empty((len(nodes), 2), np.int32)  # each node's useful token, in even and odd frames; may be stale
    to_end[last], latest[tokens[last].node, tokens[last].frame & 1] = 0.0, last
    for source in range(last - 1, -1, -1):
        here = tokens[source].node
        node = nodes[here]
        emits = node.state != JUNCTION
        frame, to_end[source] = tokens[source].frame + emits, np.inf
        for arc in range(node.first_arc - emits, node.end_arc):
            if arc < node.first_arc:  # the self-loop
                there, cost = here, np.float32(0)
            else:
                there, cost = arcs[arc].target, arcs[arc].cost + (leave[node.state] if emits else np.float32(0))
            target = latest[there, frame & 1]
            if not (source < target <= last and tokens[target].node == there and tokens[target].frame == frame):
                continue
            cost += tokens[target].emission
            if tokens[source].cost + cost + to_end[target] <= tokens[last].cost + beam:
                if first == 0:
                    return -1
                first -= 1
                links.source[first], links.target[first], links.cost[first] = source, target, cost
                to_end[source] = min(to_end[source], cost + to_end[target])
        if to_end[source] < np.inf:
            latest[here, tokens[source].frame & 1] = source
    return first
