"""The best paths of many utterances in one kernel, so that threads which align short ones seldom wait for the GIL."""

import numpy as np

from asrcore.acoustic.likelihood import Scorer
from asrcore.jit import kernel
from asrcore.search.graph import JUNCTION, Graph
from asrcore.search.token_passing import Arena, Costs, Limits, close_trellis, pass_tokens
from asrcore.search.viterbi import Search, _arena


class PathSearch(Search):
    def best_paths(
        self, graph: Graph, frames: np.ndarray, offsets: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `run` finds for each `frames[offsets[u]:offsets[u + 1]]` from `starts[u]`, unless that is -1.

        Returns each frame's tied state and step, (T, 2), and each utterance's cost, (U,). With no path, -1 and NaN.
        """
        if frames.shape[1:] != (self._dimension,) or not np.isfinite(frames).all():
            raise ValueError(f"frames must be finite and of shape (T, {self._dimension})")
        frames, settings = np.ascontiguousarray(frames, np.float32), self._settings
        paths, costs = np.full((len(frames), 2), -1, np.int32), np.full(len(starts), np.nan)
        first_nodes = np.where((starts >= 0) & (np.diff(offsets) > 0), graph.starts[starts], -1)
        limits = Limits(np.float32(settings.beam), settings.max_active, np.float32(0), np.float32(settings.look_ahead))
        searching = self._scorer, self._costs, limits, _arena(len(graph.nodes))
        _search_each(graph.nodes, graph.arcs, frames, offsets, first_nodes, *searching, paths, costs)
        for u in np.flatnonzero((first_nodes >= 0) & np.isnan(costs)):  # it needs more room, or a wider beam
            trellis = self.run(graph, frames[offsets[u] : offsets[u + 1]], starts[u])
            if trellis.complete:
                _trace(graph.nodes, trellis.tokens, paths[offsets[u] :])
                costs[u] = trellis.cost
        return paths, costs


@kernel
def _search_each(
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
    token, progress = arena.tokens[0], arena.progress[0]
    for u in range(len(first_nodes)):
        if first_nodes[u] < 0:
            continue
        token.node, token.frame, token.back, token.cost, token.emission = first_nodes[u], 0, -1, 0.0, 0.0
        progress.frame, progress.first_token, progress.tokens, progress.rivals = 0, 0, 1, 0
        progress.offset, progress.limit = 0.0, np.inf
        own = frames[offsets[u] : offsets[u + 1]]
        if pass_tokens(nodes, arcs, own, scorer, costs, limits, arena) and close_trellis(nodes, len(own), arena):
            _trace(nodes, arena.tokens[: progress.tokens], paths[offsets[u] :])
            totals[u] = progress.offset + arena.tokens[progress.tokens - 1].cost


@kernel
def _trace(nodes: np.ndarray, tokens: np.ndarray, path: np.ndarray) -> None:
    """Write the state and the step at each frame of the best path to the last token."""
    index = len(tokens) - 1
    while index >= 0:
        token, node = tokens[index], nodes[tokens[index].node]
        if node.state != JUNCTION:
            path[token.frame, 0], path[token.frame, 1] = node.state, node.label
        index = token.back
