"""The best distinct word strings in a lattice."""

from typing import NamedTuple

import numpy as np

from asrcore.errors import UserError
from asrcore.jit import kernel
from asrcore.search.lattice import Lattice

MOST_HYPOTHESES = 1000

_ENTRY = np.dtype([("cost", "f8"), ("wording", "i8"), ("link", "i4"), ("rank", "i4")], True)


class Path(NamedTuple):
    links: list[int]
    cost: float


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_HYPOTHESES:
        raise UserError(f"cannot list the {count} best", f"Ask for 1 to {MOST_HYPOTHESES}.")


def best_paths(lattice: Lattice, costs: np.ndarray, count: int) -> list[Path]:
    """The cheapest path for each of the `count` cheapest word strings, in order. Pauses and times do not count."""
    check_count(count)
    table, sizes = np.empty((len(lattice.frames), count), _ENTRY), np.zeros(len(lattice.frames), np.int32)
    _rank_strings(lattice.links, costs, table, sizes)
    sources, links, ranks = lattice.links["source"], table["link"], table["rank"]
    paths = []
    for place in range(sizes[-1]):
        node, rank, path = len(table) - 1, place, []
        while node > 0:
            path.append(links.item(node, rank))
            node, rank = sources.item(path[-1]), ranks.item(node, rank)
        paths.append(Path(path[::-1], table["cost"].item(-1, place)))
    return paths


@kernel
def _rank_strings(links: np.ndarray, costs: np.ndarray, table: np.ndarray, sizes: np.ndarray) -> None:
    """Fill each node's row with the best distinct strings that reach it. Each extends one in an earlier node's row."""
    table[0, 0].cost, table[0, 0].wording, sizes[0] = 0.0, 0, 1
    for index in range(len(links)):
        link = links[index]
        row = table[link.target]
        for rank in range(sizes[link.source]):
            before, size = table[link.source, rank], sizes[link.target]
            cost, wording = before.cost + costs[index], before.wording
            if link.word >= 0:  # a 64-bit hash stands for the string
                wording = (wording ^ (wording >> 29)) * 6364136223846793005 + link.word + 1
            slot = 0
            while slot < size and row[slot].wording != wording:
                slot += 1
            slot = min(slot, len(row) - 1)
            if slot < size and row[slot].cost <= cost:
                continue
            sizes[link.target] = max(size, slot + 1)
            while slot > 0 and row[slot - 1].cost > cost:
                row[slot] = row[slot - 1]
                slot -= 1
            row[slot].cost, row[slot].wording, row[slot].link, row[slot].rank = cost, wording, index, rank
