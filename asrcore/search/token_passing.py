"""The Viterbi beam search's inner loop.

    cost[t, j] = min over arcs i -> j of (cost[t - 1, i] + the arc's cost) - scale * log p(x[t] | state of j)

Each frame has three steps. Tokens pass along arcs into candidates, of which each node keeps its best. The candidates
are scored against the frame. Those within the beam become the next tokens.
"""

from typing import NamedTuple

import numpy as np

from asrcore.acoustic.lanes import LANES
from asrcore.acoustic.likelihood import Scorer, load_block, score_state
from asrcore.jit import inner, kernel
from asrcore.search.graph import END, JUNCTION, MOST_LEVELS

# `source` is a token. A junction keeps every arrival in a linked list, and waits in another for its level's turn.
CANDIDATE = np.dtype([("node", "i4"), ("state", "i4"), ("source", "i4"), ("cost", "f4"), ("emission", "f4")], True)
WAITING = np.dtype([("node", "i4"), ("source", "i4"), ("cost", "f4"), ("arrivals", "i4"), ("next", "i4")], True)
ARRIVAL = np.dtype([("source", "i4"), ("cost", "f4"), ("next", "i4")], True)
PROGRESS = np.dtype(
    [(name, "i8") for name in ("frame", "first_token", "tokens", "rivals")] + [("offset", "f8"), ("limit", "f4")], True
)
BINS = 128


class Arena(NamedTuple):
    """One thread's memory for searching."""

    slots: np.ndarray  # for each node, its place among the candidates or the waiting; believed only if that agrees
    candidates: np.ndarray
    waiting: np.ndarray
    arrivals: np.ndarray
    levels: np.ndarray  # the first junction waiting at each level
    histogram: np.ndarray
    tokens: np.ndarray
    rivals: np.ndarray
    progress: np.ndarray  # `first_token` begins the last frame's tokens, and `offset` was taken off their costs


class Costs(NamedTuple):
    """How the model's log-probabilities become costs."""

    scale: np.float32
    stay: np.ndarray  # (S,)
    leave: np.ndarray  # (S,) more than stay
    word: np.float32


class Limits(NamedTuple):
    beam: np.float32
    max_active: int
    lattice_beam: np.float32


@kernel
def pass_tokens(
    nodes: np.ndarray, arcs: np.ndarray, frames: np.ndarray, scorer: Scorer, costs: Costs, limits: Limits, arena: Arena
) -> bool:
    """Search on from `arena.progress`. False if the arena fills up first."""
    progress = arena.progress[0]
    scored = np.empty(len(costs.stay), np.int32)  # the block for which each state was last scored
    for state in range(len(scored)):
        scored[state] = -1
    block = -1
    while progress.frame <= len(frames):
        room = min(len(arena.tokens) - progress.tokens, len(arena.rivals) - progress.rivals)
        if room <= len(arena.candidates) + len(arena.waiting):
            return False
        if progress.frame == len(frames):  # whatever can reach the end may, however far behind it is
            progress.limit = np.inf
        count = _follow_arcs(nodes, arcs, costs, limits, arena)
        if progress.frame == len(frames) or count == 0:
            break
        if block != progress.frame // LANES:
            block = progress.frame // LANES
            load_block(scorer, frames, block * LANES)
        best = _score(arena.candidates[:count], scorer, scored, costs, progress.frame)
        _keep(arena.candidates[:count], best, limits, arena)
        progress.frame += 1
    return True


@inner
def _follow_arcs(nodes: np.ndarray, arcs: np.ndarray, costs: Costs, limits: Limits, arena: Arena) -> int:
    """Pass the last frame's tokens on, through any junctions, to emitting nodes. Returns the number of candidates."""
    progress, slots, candidates, waiting = arena.progress[0], arena.slots, arena.candidates, arena.waiting
    token, limit = progress.first_token, progress.limit
    count = waiting_count = arrival_count = level = 0
    while True:
        if token == progress.tokens:  # Lowest level first, so that every arrival at a junction is in before it leaves.
            while level < MOST_LEVELS and arena.levels[level] < 0:
                level += 1
            if level == MOST_LEVELS:
                return count
            _release(arena, level, limits.lattice_beam)
        here, cost = np.uint32(arena.tokens[token].node), arena.tokens[token].cost
        node = nodes[here]
        if node.state != JUNCTION:
            count = _offer(slots, candidates, count, here, node.state, token, cost)
            cost += costs.leave[np.uint32(node.state)]
        for arc in range(np.uint32(node.first_arc), np.uint32(node.end_arc)):
            there, arrival_cost = np.uint32(arcs[arc].target), cost + arcs[arc].cost
            if arrival_cost > limit:
                continue
            target = nodes[there]
            if target.state != JUNCTION:
                count = _offer(slots, candidates, count, there, target.state, token, arrival_cost)
            elif arrival_count < len(arena.arrivals):
                if target.label >= 0:
                    arrival_cost += costs.word
                slot = slots[there]
                if slot >= waiting_count or waiting[slot].node != there:
                    slot = slots[there] = np.uint32(waiting_count)
                    waiting[slot].node, waiting[slot].cost, waiting[slot].arrivals = there, np.inf, -1
                    waiting[slot].next, arena.levels[target.level] = arena.levels[target.level], slot
                    waiting_count += 1
                junction, arrival = waiting[slot], arena.arrivals[arrival_count]
                arrival.source, arrival.cost, arrival.next = token, arrival_cost, junction.arrivals
                junction.arrivals = arrival_count
                arrival_count += 1
                if arrival_cost < junction.cost:
                    junction.source, junction.cost = token, arrival_cost
        token += 1


@inner
def _offer(
    slots: np.ndarray, candidates: np.ndarray, count: int, node: int, state: int, source: int, cost: float
) -> int:
    """The Viterbi step: a node keeps only the cheapest way into it. Returns the new number of candidates."""
    slot = slots[node]
    if slot < count and candidates[slot].node == node:
        rival = candidates[slot]
        is_better = cost < rival.cost
        rival.source, rival.cost = source if is_better else rival.source, cost if is_better else rival.cost
        return count
    if count == len(candidates):
        return count
    slots[node], new = count, candidates[np.uint32(count)]
    new.node, new.state, new.source, new.cost = node, state, source, cost
    return count + 1


@inner
def _release(arena: Arena, level: int, lattice_beam: float) -> None:
    """Turn the first junction waiting at a level into a token, and its other arrivals into rivals."""
    progress, junction = arena.progress[0], arena.waiting[arena.levels[level]]
    arena.levels[level] = junction.next
    index = junction.arrivals
    while index >= 0:
        arrival = arena.arrivals[index]
        if arrival.source != junction.source and arrival.cost - junction.cost < lattice_beam:
            rival = arena.rivals[progress.rivals]
            rival.token, rival.source, rival.excess = progress.tokens, arrival.source, arrival.cost - junction.cost
            progress.rivals += 1
        index = arrival.next
    token = arena.tokens[progress.tokens]
    token.node, token.frame, token.back = junction.node, progress.frame, junction.source
    token.cost, token.emission = junction.cost, 0.0
    progress.tokens += 1


@inner
def _score(candidates: np.ndarray, scorer: Scorer, scored: np.ndarray, costs: Costs, frame: int) -> float:
    """Add the frame's cost to each candidate, and return the lowest."""
    best, block, lane = np.float32(np.inf), frame // LANES, np.uint32(frame % LANES)
    for candidate in candidates:
        state = np.uint32(candidate.state)
        if scored[state] != block:
            score_state(scorer, np.int64(state))
            scored[state] = block
        candidate.emission = costs.stay[state] - costs.scale * scorer.scores[state, lane]
        candidate.cost += candidate.emission
        best = candidate.cost if candidate.cost < best else best
    return best  # type: ignore[return-value]


@inner
def _keep(candidates: np.ndarray, best: float, limits: Limits, arena: Arena) -> None:
    """Make tokens of the candidates within the beam, which narrows if they are too many."""
    progress, limit = arena.progress[0], limits.beam
    if len(candidates) > limits.max_active:
        limit = _narrowed_beam(candidates, best, limits, arena.histogram)
    count = progress.first_token = progress.tokens
    for candidate in candidates:
        token = arena.tokens[np.uint32(count)]  # Written either way: that is cheaper than a branch.
        token.node, token.frame, token.back = candidate.node, progress.frame, candidate.source
        token.cost, token.emission = candidate.cost - best, candidate.emission - best
        count += token.cost <= limit
    progress.tokens, progress.limit = count, limit
    progress.offset += best


@inner
def _narrowed_beam(candidates: np.ndarray, best: float, limits: Limits, histogram: np.ndarray) -> np.float32:
    for index in range(BINS + 1):
        histogram[index] = 0
    bins_per_cost = np.float32(BINS) / limits.beam
    for candidate in candidates:
        position = (candidate.cost - best) * bins_per_cost
        histogram[np.uint32(position if position < BINS else np.float32(BINS))] += 1
    kept = 0
    for index in range(BINS):
        kept += histogram[index]
        if kept >= limits.max_active:
            return np.float32(index + 1) / bins_per_cost
    return limits.beam


@kernel
def close_trellis(nodes: np.ndarray, frame_count: int, arena: Arena) -> bool:
    """Make the last token one at the end of the graph. False if it had to be made up from the best path so far."""
    progress = arena.progress[0]
    last = arena.tokens[progress.tokens - 1]
    if last.node == END and last.frame == frame_count:
        return True
    best = min(progress.first_token, progress.tokens - 1)  # A frame whose scores overflow leaves no token.
    for token in range(best, progress.tokens):
        if nodes[arena.tokens[token].node].state != JUNCTION and arena.tokens[token].cost <= 0:
            best = token
    last = arena.tokens[progress.tokens]
    last.node, last.frame, last.back, last.cost, last.emission = END, frame_count, best, 0.0, 0.0
    progress.tokens += 1
    return False
