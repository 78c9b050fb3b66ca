"""The one graph format that every search runs on.

An emitting node is an HMM state: it consumes a frame, and may consume more through a self-loop that is not stored. A
junction consumes none. Paths with different words meet only at junctions, which also carry the words.
"""

from dataclasses import dataclass

import numpy as np

from asrcore.jit import kernel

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
        nodes = self.nodes.take(kept)
        arcs = _arcs_within(nodes, self.arcs, kept)
        starts = [kept.searchsorted(start) for start in self.starts if start in kept]
        return Graph(nodes, arcs, np.array(starts), self.words)


@kernel
def _arcs_within(nodes: np.ndarray, arcs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The arcs from these nodes to those that are `kept`, with both renumbered in place."""
    count = 0
    for node in nodes:
        count += node.end_arc - node.first_arc
    within, count = np.empty(count, ARC), 0
    for node in nodes:
        first = count
        for arc in arcs[node.first_arc : node.end_arc]:
            place, span = 0, len(kept)
            while span > 1:  # a binary search
                place += span // 2 * (kept[place + span // 2] <= arc.target)
                span -= span // 2
            within[count].target, within[count].cost = place, arc.cost
            count += kept[place] == arc.target
        node.first_arc, node.end_arc = first, count
    return within[:count]
