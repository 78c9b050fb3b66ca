"""The Viterbi beam search's inner loop.

    cost[t, j] = min over arcs i -> j of (cost[t - 1, i] + the arc's cost) - scale * log p(x[t] | state of j)

Each frame has three steps. Tokens pass along arcs into candidates, of which each node keeps its best. The candidates
are scored against the frame. Those whose outlook is within the beam become the next tokens:

    outlook[t, j] = cost[t, j] - look_ahead * scale * log p(x[t + 1] | state of j)

A state that fits the next frame badly is about to fall behind, and that score is already there, in the same block.

The work is split into short loops, so that each can prefetch what the next will read from a graph far larger than the
cache. Where a test is too unpredictable to branch on, an entry is written either way and counted only if it passes.
Indices are cast to unsigned, which spares numba's test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from asrcore.acoustic.likelihood import Scorer, load_block, score_state
from asrcore.jit import inner, kernel
from asrcore.lanes import LANES, prefetch
from asrcore.search.graph import END, JUNCTION, MOST_LEVELS

# `source` is a token. A junction keeps its other arrivals in a linked list, and waits in another for its level's turn.
MOVE = np.dtype([("node", "i4"), ("state", "i4"), ("source", "i4"), ("cost", "f4")], True)
CANDIDATE = np.dtype([*MOVE.descr, ("emission", "f4"), ("outlook", "f4")], True)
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
    to_states: np.ndarray  # moves along arcs
    to_junctions: np.ndarray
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
    look_ahead: np.float32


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
        best, best_outlook = _score(arena.candidates[:count], scorer, scored, costs, limits, progress.frame)
        _keep(arena.candidates[:count], best, best_outlook, limits, arena)
        progress.frame += 1
    return True


@inner
def _follow_arcs(nodes: np.ndarray, arcs: np.ndarray, costs: Costs, limits: Limits, arena: Arena) -> int:
    """Pass the last frame's tokens on, through any junctions, to emitting nodes. Returns the number of candidates."""
    progress, first = arena.progress[0], arena.progress[0].first_token
    count = _stay(nodes, arcs, arena)
    waiting = arrivals = level = 0
    while True:
        to_states, to_junctions = _list_moves(nodes, arcs, costs, arena, first)
        count = _enter_states(arena, to_states, count)
        to_junctions = min(to_junctions, len(arena.arrivals) - arrivals)
        waiting = _enter_junctions(nodes, costs, arena, to_junctions, waiting, arrivals)
        arrivals += to_junctions
        # Lowest level first, so that every arrival at a junction is in before anything leaves it.
        while level < MOST_LEVELS and arena.levels[level] < 0:
            level += 1
        if level == MOST_LEVELS:
            return count
        first = progress.tokens
        _release(arena, level, limits.lattice_beam)


@inner
def _stay(nodes: np.ndarray, arcs: np.ndarray, arena: Arena) -> int:
    """Each of the last frame's tokens takes its self-loop, and is the first candidate at its node."""
    progress = arena.progress[0]
    first, count = progress.first_token, (progress.tokens - progress.first_token) * (progress.frame > 0)
    for slot in range(np.uint32(count)):
        token, candidate = arena.tokens[np.uint32(first + slot)], arena.candidates[slot]
        node = np.uint32(token.node)
        candidate.node, candidate.state = node, nodes[node].state
        candidate.source, candidate.cost = first + slot, token.cost
        arena.slots[node] = slot
        prefetch(arcs, nodes[node].first_arc)
    return count


@inner
def _list_moves(nodes: np.ndarray, arcs: np.ndarray, costs: Costs, arena: Arena, first: int) -> tuple[int, int]:
    """The arcs within the beam that leave the tokens from `first` on, in two lists. Returns their lengths."""
    limit, moves, count = arena.progress[0].limit, arena.to_states, np.uint64(0)
    for token in range(np.uint32(first), np.uint32(arena.progress[0].tokens)):
        node, cost = nodes[np.uint32(arena.tokens[token].node)], arena.tokens[token].cost
        cost += costs.leave[np.uint32(max(node.state, 0))] * np.float32(node.state != JUNCTION)
        for arc in range(np.uint32(node.first_arc), np.uint32(node.end_arc)):
            total = cost + arcs[arc].cost
            if total <= limit and count < len(moves):
                moves[count].node, moves[count].source, moves[count].cost = arcs[arc].target, token, total
                prefetch(nodes, arcs[arc].target)
                prefetch(arena.slots, arcs[arc].target)
                count += np.uint64(1)
    for move in moves[:count]:
        node = nodes[np.uint32(move.node)]
        move.state = node.state
        prefetch(arcs, node.first_arc)
    to_states = to_junctions = 0
    for index in range(count):
        target, state, source, cost = moves[index].node, moves[index].state, moves[index].source, moves[index].cost
        move, other = moves[np.uint32(to_states)], arena.to_junctions[np.uint32(to_junctions)]
        move.node, move.state, move.source, move.cost = target, state, source, cost
        other.node, other.source, other.cost = target, source, cost
        to_states += state != JUNCTION
        to_junctions += state == JUNCTION
    return to_states, to_junctions


@inner
def _enter_states(arena: Arena, moves: int, count: int) -> int:
    """The Viterbi step: a node keeps only the cheapest way into it. Returns the new number of candidates."""
    for move in arena.to_states[: min(moves, len(arena.candidates) - 1 - count)]:
        node = np.uint32(move.node)
        slot = np.uint32(min(arena.slots[node], count))
        is_new = (slot == count) | (arena.candidates[slot].node != move.node)
        slot = np.uint32(slot + is_new * (count - slot))
        held = arena.candidates[slot]
        is_better = is_new | (move.cost < held.cost)
        held.source += is_better * (move.source - held.source)
        held.node, held.state, held.cost = move.node, move.state, move.cost if is_better else held.cost
        arena.slots[node] = slot
        count += is_new
    return count


@inner
def _enter_junctions(nodes: np.ndarray, costs: Costs, arena: Arena, moves: int, count: int, first_arrival: int) -> int:
    """A junction keeps every way into it. Returns the new number of junctions that are waiting."""
    for index in range(np.uint32(moves)):
        move, arrival = arena.to_junctions[index], arena.arrivals[np.uint32(first_arrival + index)]
        node, slot = nodes[np.uint32(move.node)], arena.slots[np.uint32(move.node)]
        cost = move.cost + costs.word * np.float32(node.label >= 0)
        if slot >= count or arena.waiting[slot].node != move.node:
            slot = arena.slots[np.uint32(move.node)] = np.uint32(count)
            junction = arena.waiting[slot]
            junction.node, junction.source, junction.cost, junction.arrivals = move.node, move.source, cost, -1
            junction.next, arena.levels[np.uint32(node.level)] = arena.levels[np.uint32(node.level)], slot
            count += 1
            continue
        junction = arena.waiting[slot]
        arrival.source, arrival.cost, arrival.next = move.source, cost, junction.arrivals
        junction.arrivals = first_arrival + index
        if cost < junction.cost:
            arrival.source, arrival.cost = junction.source, junction.cost
            junction.source, junction.cost = move.source, cost
    return count


@inner
def _release(arena: Arena, level: int, lattice_beam: float) -> None:
    """Turn the junctions that wait at a level into tokens, and their other arrivals into rivals."""
    progress, slot, arena.levels[level] = arena.progress[0], arena.levels[level], -1
    tokens, rivals = np.uint32(progress.tokens), np.uint32(progress.rivals)
    while slot >= 0:
        junction, token = arena.waiting[np.uint32(slot)], arena.tokens[np.uint32(tokens)]
        token.node, token.frame, token.back = junction.node, progress.frame, junction.source
        token.cost, token.emission = junction.cost, 0.0
        index = junction.arrivals if lattice_beam > 0 else np.int32(-1)
        while index >= 0:
            arrival, rival = arena.arrivals[np.uint32(index)], arena.rivals[np.uint32(rivals)]
            rival.token, rival.source, rival.excess = tokens, arrival.source, arrival.cost - junction.cost
            rivals += (rival.excess < lattice_beam) & (arrival.source != junction.source)
            index = arrival.next
        tokens, slot = tokens + 1, junction.next
    progress.tokens, progress.rivals = tokens, rivals


@inner
def _score(
    candidates: np.ndarray, scorer: Scorer, scored: np.ndarray, costs: Costs, limits: Limits, frame: int
) -> tuple[np.float32, np.float32]:
    """Add the frame's cost to each candidate, and return the lowest cost and the lowest outlook."""
    block, lane, next_lane = frame // LANES, np.uint32(frame % LANES), np.uint32(min(frame % LANES + 1, LANES - 1))
    best = best_outlook = np.float32(np.inf)
    ahead = limits.look_ahead * costs.scale
    for candidate in candidates:
        state = np.uint32(candidate.state)
        if scored[state] != block:
            score_state(scorer, np.int64(state))
            scored[state] = block
        candidate.emission = costs.stay[state] - costs.scale * scorer.scores[state, lane]
        candidate.cost += candidate.emission
        candidate.outlook = candidate.cost - (ahead * scorer.scores[state, next_lane] if ahead else np.float32(0))
        best = candidate.cost if candidate.cost < best else best
        best_outlook = candidate.outlook if candidate.outlook < best_outlook else best_outlook
    return best, best_outlook


@inner
def _keep(candidates: np.ndarray, best: np.float32, best_outlook: np.float32, limits: Limits, arena: Arena) -> None:
    """Make tokens of the cheapest candidate and of those within the beam, which narrows if they are too many."""
    progress, limit = arena.progress[0], limits.beam
    if len(candidates) > limits.max_active:
        limit = _narrowed_beam(candidates, best_outlook, limits, arena.histogram)
    count = progress.first_token = progress.tokens
    for candidate in candidates:
        token = arena.tokens[np.uint32(count)]
        token.node, token.frame, token.back = candidate.node, progress.frame, candidate.source
        token.cost, token.emission = candidate.cost - best, candidate.emission - best
        count += (candidate.outlook - best_outlook <= limit) | (token.cost == 0)
    progress.tokens, progress.limit = count, limit
    progress.offset += best


@inner
def _narrowed_beam(candidates: np.ndarray, best: np.float32, limits: Limits, histogram: np.ndarray) -> np.float32:
    for index in range(BINS + 1):
        histogram[index] = 0
    bins_per_cost = np.float32(BINS) / limits.beam
    for candidate in candidates:
        position = (candidate.outlook - best) * bins_per_cost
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
