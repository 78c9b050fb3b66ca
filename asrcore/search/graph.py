"""The one graph format that every search runs on.

An emitting node is an HMM state: it consumes a frame, and may consume more through a self-loop that is not stored. A
junction consumes none. Paths with different words meet only at junctions, which also carry the words.
"""

from dataclasses import dataclass

import numpy as np

NODE = np.dtype(
    [
        ("first_arc", np.int32),
        ("end_arc", np.int32),
        ("label", np.int32),  # of an emitting node, its step (see `phones`); of a junction, its word
        ("state", np.int16),  # the tied state, or JUNCTION
        ("level", np.int8),  # an arc between two junctions always leads to a higher level
        ("starts_word", np.bool_),
    ],
    align=True,
)
ARC = np.dtype([("target", np.int32), ("cost", np.float32)], align=True)

JUNCTION = -1
END = 0  # the junction where every complete path ends
NO_WORD, PAUSE = -1, -2  # labels besides the indices of words
MOST_LEVELS = 64
MOST_TIED_STATES = np.iinfo(np.int16).max


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes, and arcs with costs of -ln p. From one `starts_word` junction to the next lies one word or PAUSE."""

    nodes: np.ndarray  # of NODE
    arcs: np.ndarray  # of ARC
    starts: np.ndarray  # the junctions where a search may begin: one for a grammar, one each for a set of transcripts
    words: tuple[str, ...]

    def part(self, kept: np.ndarray) -> "Graph":
        """Only these nodes, which ascend and include END and a start, with the arcs between them."""
        nodes = self.nodes[kept]
        leaving = [self.arcs[first:end] for first, end in nodes[["first_arc", "end_arc"]].tolist()]
        arcs = np.concatenate(leaving, dtype=ARC)
        is_kept, edges = np.isin(arcs["target"], kept), np.cumsum([0, *map(len, leaving)])
        edges, arcs = np.append(0, is_kept.cumsum())[edges], arcs[is_kept]
        nodes["first_arc"], nodes["end_arc"], arcs["target"] = edges[:-1], edges[1:], kept.searchsorted(arcs["target"])
        return Graph(nodes, arcs, kept.searchsorted(self.starts[np.isin(self.starts, kept)]), self.words)
