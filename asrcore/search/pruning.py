"""How small a lattice can be made, and how good the best path in it is."""

from collections.abc import Sequence

import numpy as np

from asrcore.jit import kernel
from asrcore.search.lattice import Lattice


def pruned(lattice: Lattice, costs: np.ndarray, beam: float) -> Lattice:
    """The links that lie on a path within `beam` of the best one, given their costs, (L,)."""
    before, after = np.full((2, len(lattice.frames)), np.inf)
    _cheapest_ways(lattice.links, costs, before, after)
    through = before[lattice.links["source"]] + costs + after[lattice.links["target"]]
    links = lattice.links[np.isfinite(through) & (through <= after[0] + beam + 1e-6)]
    nodes = np.union1d(0, links["target"])
    for end in ("source", "target"):
        links[end] = np.searchsorted(nodes, links[end])
    return Lattice(lattice.frames[nodes], links, lattice.words)


@kernel
def _cheapest_ways(links: np.ndarray, costs: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Fill in, for each node, the cost of the best path to it from the start, and from it to the end."""
    before[0] = after[len(after) - 1] = 0.0
    for index in range(len(links)):
        link = links[index]
        before[link.target] = min(before[link.target], before[link.source] + costs[index])
    for index in range(len(links) - 1, -1, -1):
        link = links[index]
        after[link.source] = min(after[link.source], after[link.target] + costs[index])


def oracle_errors(lattice: Lattice, reference: Sequence[str]) -> int:
    """The fewest substitutions, deletions and insertions on any path: the most that rescoring could achieve."""
    heard = {lattice.words[word]: word for word in np.unique(lattice.links["word"]).tolist() if word >= 0}
    said = np.array([heard.get(key, -1) for key in reference], np.int32)
    errors = np.full((len(lattice.frames), len(said) + 1), 1 << 30, np.int32)
    errors[0] = np.arange(len(said) + 1)
    _fewest_errors(lattice.links, said, errors)
    return int(errors[-1, -1])


@kernel
def _fewest_errors(links: np.ndarray, said: np.ndarray, errors: np.ndarray) -> None:
    """errors[n, k] is the least edit distance between a path into node n and the first k words said."""
    for link in links:
        old, new = errors[link.source], errors[link.target]
        for k in range(len(said) + 1):
            new[k] = min(new[k], old[k] + (link.word >= 0))
            if k > 0 and link.word >= 0:
                new[k] = min(new[k], new[k - 1] + 1, old[k - 1] + (link.word != said[k - 1]))
