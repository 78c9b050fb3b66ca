"""The best paths of many utterances in one kernel, so that threads which align short ones seldom wait for the GIL."""

import numpy as np

from asrcore.acoustic.likelihood import Scorer
from asrcore.jit import kernel
from asrcore.search.graph import JUNCTION
from asrcore.search.token_passing import Arena, Costs, Limits, close_trellis, pass_tokens
from asrcore.search.trellis import trace_back


@kernel
def search_each(
    nodes: np.ndarray,
    arcs: np.ndarray,
    frames: np.ndarray,
    offsets: np.ndarray,
    first_nodes: np.ndarray,
    scorer: Scorer,
    costs: Costs,
    limits: Limits,
    arena: Arena,
    paths: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill in `paths` and `totals` for each utterance whose search reaches the end before the arena is full."""
    token, progress = arena.tokens[0], arena.progress[0]
    for u in range(len(first_nodes)):
        if first_nodes[u] < 0:
            continue
        token.node, token.frame, token.back, token.cost, token.emission = first_nodes[u], 0, -1, 0.0, 0.0
        progress.frame, progress.first_token, progress.tokens, progress.rivals = 0, 0, 1, 0
        progress.offset, progress.limit = 0.0, np.inf
        own = frames[offsets[u] : offsets[u + 1]]
        if pass_tokens(nodes, arcs, own, scorer, costs, limits, arena) and close_trellis(nodes, len(own), arena):
            write_path(nodes, arena.tokens[: progress.tokens], paths[offsets[u] :])
            totals[u] = progress.offset + arena.tokens[progress.tokens - 1].cost


@kernel
def write_path(nodes: np.ndarray, tokens: np.ndarray, path: np.ndarray) -> None:
    """Write the state and the step at each frame of the best path to the last token."""
    for index in trace_back(tokens):
        token, node = tokens[index], nodes[tokens[index].node]
        if node.state != JUNCTION:
            path[token.frame, 0], path[token.frame, 1] = node.state, node.label
