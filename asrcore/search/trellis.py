"""What a search leaves behind: a token for each node at each time that the beam kept, and the ways into it."""

from dataclasses import dataclass

import numpy as np

from asrcore.jit import kernel
from asrcore.search.graph import Graph

TOKEN = np.dtype(
    [
        ("node", np.int32),
        ("frame", np.int32),  # the frame that it consumes; at a junction, the next frame
        ("back", np.int32),  # the token before it on the best path, or -1
        ("cost", np.float32),  # of that path, above the best one of the same frame
        ("emission", np.float32),  # this frame's share of that cost
    ],
    align=True,
)
# Another way into a junction's token than the best, and how much more it costs. Lattices are made of these.
RIVAL = np.dtype([("token", np.int32), ("source", np.int32), ("excess", np.float32)], align=True)


@dataclass(frozen=True, eq=False)
class Trellis:
    """Tokens come after those that lead to them, and the last one is at the end of the graph."""

    graph: Graph
    tokens: np.ndarray
    rivals: np.ndarray  # in the order of their tokens
    leave_costs: np.ndarray  # (S,) what leaving each tied state costs more than staying in it
    cost: float  # of the best path
    complete: bool  # if not, no path reached the end, and the last token merely follows the best one that was left

    @property
    def frame_count(self) -> int:
        return int(self.tokens[-1]["frame"])

    def best_path(self) -> np.ndarray:
        """The nodes along the Viterbi path, junctions included."""
        return self.graph.nodes[self.tokens["node"][trace_back(self.tokens)]]

    def visited(self) -> Graph:
        """The part of the graph that the tokens are in."""
        return self.graph.part(distinct(self.tokens["node"]))


def distinct(indices: np.ndarray) -> np.ndarray:
    """In order, and without -1. Sorting is many times as quick as the hashing of `np.unique`."""
    ordered = np.sort(indices)
    return ordered[np.diff(ordered, prepend=-1) > 0]


@kernel
def trace_back(tokens: np.ndarray) -> np.ndarray:
    """The indices of the tokens on the best path to the last one, in time order."""
    length, token = 0, len(tokens) - 1
    while token >= 0:
        length, token = length + 1, tokens[token].back
    path, token = np.empty(length, np.intp), len(tokens) - 1
    while token >= 0:
        length -= 1
        path[length], token = token, tokens[token].back
    return path


@kernel
def prune(tokens: np.ndarray, rivals: np.ndarray, live: np.ndarray, beam: float) -> tuple[int, int]:
    """Keep the tokens and rivals on paths that reach a `live` token within `beam` of the best path to it.

    Works in place, renumbers `live` too, and returns how many tokens and rivals are left.
    """
    slack = np.empty(len(tokens), np.float32)  # how much of the beam the best path through each token leaves
    for token in range(len(tokens)):
        slack[token] = -1.0
    for token in live:
        slack[token] = beam
    rival = len(rivals) - 1
    for token in range(len(tokens) - 1, 0, -1):
        if slack[token] >= 0:
            slack[tokens[token].back] = max(slack[tokens[token].back], slack[token])
            while rival >= 0 and rivals[rival].token >= token:
                if rivals[rival].token == token:
                    source = rivals[rival].source
                    slack[source] = max(slack[source], slack[token] - rivals[rival].excess)
                rival -= 1

    number, token_count, rival_count = np.empty(len(tokens), np.int32), 0, 0
    for token in range(len(tokens)):
        if slack[token] >= 0:
            tokens[token_count] = tokens[token]
            tokens[token_count].back = number[tokens[token].back] if token > 0 else -1
            number[token] = token_count
            token_count += 1
    for kept in rivals:
        if slack[kept.token] >= kept.excess:
            kept.token, kept.source = number[kept.token], number[kept.source]
            rivals[rival_count] = kept
            rival_count += 1
    for index in range(len(live)):
        live[index] = number[live[index]]
    return token_count, rival_count
