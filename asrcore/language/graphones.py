"""Align spellings with pronunciations. A graphone is one letter and the 0, 1 or 2 phones that it stands for."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

Symbols = tuple[str, ...]

_ROUNDS = 8
_FIRST_GUESS = np.array([0.3, 1.0, 0.03])  # by the number of phones: most letters stand for one
_MOST = len(_FIRST_GUESS) - 1


def align(pairs: Sequence[tuple[Symbols, Symbols]]) -> list[list[str]]:
    """Each (letters, phones) as graphones such as "x K S", whose probabilities are learnt by EM.

    A pair with too many phones for its letters, such as an abbreviation, is left out.
    """
    groups: dict[tuple[int, int], list[tuple[Symbols, Symbols]]] = defaultdict(list)
    for letters, phones in pairs:
        if 0 < len(phones) <= _MOST * len(letters):
            groups[len(letters), len(phones)].append((letters, phones))
    if not groups:
        return []
    lattices, sizes = _lattices(list(groups.values()))
    probability = _FIRST_GUESS[sizes]
    for _ in range(_ROUNDS):
        counts = sum(_expected_counts(lattice, probability) for lattice in lattices)
        probability = (counts + 1e-9) / np.sum(counts)
    return [
        [" ".join((letter, *phones[start:end])) for letter, start, end in zip(letters, cuts, cuts[1:], strict=False)]
        for group, lattice in zip(groups.values(), lattices, strict=True)
        for (letters, phones), cuts in zip(group, _best_cuts(np.log(probability)[lattice]).tolist(), strict=True)
    ]


def _lattices(groups: list[list[tuple[Symbols, Symbols]]]) -> tuple[list[np.ndarray], np.ndarray]:
    """For each group of B pairs with L letters and P phones, graphone ids (L, 3, P + 1, B); and each id's size.

    Entry [i, k, j] is letter i with the k phones that end before phone j.
    """
    letters, phones = (_numbered(groups, side) for side in (0, 1))
    base = 1 + max(each.max() for each in phones)
    padded = [np.pad(each, ((2, 0), (0, 0))) for each in phones]
    chunks, codes = _ranked([np.stack([0 * each[1:], each[1:], each[:-1] * base + each[1:]]) for each in padded])
    lattices, distinct = _ranked([a[:, None, None] * len(codes) + b for a, b in zip(letters, chunks, strict=True)])
    chunk = codes[distinct % len(codes)]
    return lattices, (chunk > 0).astype(int) + (chunk >= base)


def _numbered(groups: list[list[tuple[Symbols, Symbols]]], side: int) -> list[np.ndarray]:
    """For each group, the (length, B) ids of its letters or of its phones, from 1 up."""
    ids: dict[str, int] = defaultdict(lambda: len(ids) + 1)
    return [np.array([[ids[symbol] for symbol in pair[side]] for pair in group]).T.copy() for group in groups]


def _ranked(codes: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each code's rank among the distinct ones, and those. A table is ten times as quick as sorting."""
    seen = np.zeros(1 + max(each.max() for each in codes), bool)
    for each in codes:
        seen[each] = True
    rank = seen.cumsum(dtype=np.int32) - 1
    return [rank[each] for each in codes], np.flatnonzero(seen)


def _expected_counts(lattice: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Forward-backward. forward[i, j] is the probability that the first i letters give the first j phones."""
    step = probability[lattice]
    length, _, ends, batch = step.shape
    forward, backward = np.zeros((2, length + 1, ends, batch))
    forward[0, 0] = backward[-1, -1] = 1.0
    posterior = np.zeros_like(step)
    for i, k in np.ndindex(length, _MOST + 1):
        posterior[i, k, k:] = forward[i, : ends - k] * step[i, k, k:]
        forward[i + 1] += posterior[i, k]
    for i, k in reversed(list(np.ndindex(length, _MOST + 1))):
        backward[i, : ends - k] += backward[i + 1, k:] * step[i, k, k:]
    posterior *= backward[1:, None] / np.maximum(forward[-1, -1], 1e-300)
    return np.bincount(lattice.ravel(), posterior.ravel(), len(probability))


def _best_cuts(score: np.ndarray) -> np.ndarray:
    """Viterbi. (B, L + 1): how many phones lie before each letter, and after the last."""
    length, _, ends, batch = score.shape
    best = np.full((ends, batch), -np.inf)
    best[0] = 0.0
    taken = np.zeros((length, ends, batch), int)
    for i in range(length):
        options = np.full((_MOST + 1, ends, batch), -np.inf)
        for k in range(_MOST + 1):
            options[k, k:] = best[: ends - k] + score[i, k, k:]
        best, taken[i] = options.max(0), options.round(6).argmax(0)  # rounded, so that ties always fall one way
    cuts = np.full((length + 1, batch), ends - 1)
    for i in reversed(range(length)):
        cuts[i] = cuts[i + 1] - taken[i, cuts[i + 1], np.arange(batch)]
    return cuts.T
