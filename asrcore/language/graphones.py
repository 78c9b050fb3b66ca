"""Align spellings with pronunciations. A graphone is one letter and the 0, 1 or 2 phones that it stands for."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asrcore.jit import kernel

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
        counts = np.zeros(len(sizes))
        for lattice in lattices:
            _add_counts(lattice, probability, np.zeros((2, lattice.shape[1] + 1, lattice.shape[2])), counts)
        probability = (counts + 1e-9) / np.sum(counts)
    scores = np.log(probability)
    return [
        [" ".join((letter, *phones[start:end])) for letter, start, end in zip(letters, cuts, cuts[1:], strict=False)]
        for group, lattice in zip(groups.values(), lattices, strict=True)
        for (letters, phones), cuts in zip(group, _best_cuts(lattice, scores).tolist(), strict=True)
    ]


def _lattices(groups: list[list[tuple[Symbols, Symbols]]]) -> tuple[list[np.ndarray], np.ndarray]:
    """For each group of B pairs with L letters and P phones, graphone ids (B, L, P + 1, 3); and each id's size.

    Entry [b, i, j, k] is letter i with the k phones that end before phone j.
    """
    letters, phones = (_numbered(groups, side) for side in (0, 1))
    base = 1 + max(each.max() for each in phones)
    padded = [np.pad(each, ((0, 0), (2, 0))) for each in phones]
    ends = [(each[:, :-1], each[:, 1:]) for each in padded]
    chunks, codes = _ranked([np.dstack([0 * last, last, before * base + last]) for before, last in ends])
    pairs = zip(letters, chunks, strict=True)
    lattices, distinct = _ranked([letter[..., None, None] * len(codes) + chunk[:, None] for letter, chunk in pairs])
    chunk = codes[distinct % len(codes)]
    return lattices, (chunk > 0).astype(int) + (chunk >= base)


def _numbered(groups: list[list[tuple[Symbols, Symbols]]], side: int) -> list[np.ndarray]:
    """For each group, the (B, length) ids of its letters or of its phones, from 1 up."""
    ids: dict[str, int] = defaultdict(lambda: len(ids) + 1)
    return [np.array([[ids[symbol] for symbol in pair[side]] for pair in group]) for group in groups]


def _ranked(codes: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each code's rank among the distinct ones, and those. A table is ten times as quick as sorting."""
    seen = np.zeros(1 + max(each.max() for each in codes), bool)
    for each in codes:
        seen[each] = True
    rank = seen.cumsum(dtype=np.uint32) - 1
    return [rank.take(each) for each in codes], np.flatnonzero(seen)


@kernel
def _add_counts(lattices: np.ndarray, probability: np.ndarray, room: np.ndarray, counts: np.ndarray) -> None:
    """Forward-backward. forward[i, j] is the probability that the first i letters give the first j phones."""
    forward, backward = room[0], room[1]
    _, length, ends, _ = lattices.shape
    forward[0, 0] = backward[length, ends - 1] = 1.0
    for b in range(len(lattices)):
        for i in range(length):
            for j in range(ends):
                total = 0.0
                for k in range(min(j, _MOST) + 1):
                    total += forward[i, j - k] * probability[lattices[b, i, j, k]]
                forward[i + 1, j] = total
        scale = 1 / max(forward[length, ends - 1], 1e-300)
        for i in range(length - 1, -1, -1):
            for j in range(ends):
                total = 0.0
                for k in range(min(ends - 1 - j, _MOST) + 1):
                    graphone = lattices[b, i, j + k, k]
                    onward = probability[graphone] * backward[i + 1, j + k]
                    counts[graphone] += forward[i, j] * onward * scale
                    total += onward
                backward[i, j] = total


def _best_cuts(lattices: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Viterbi. (B, L + 1): how many phones lie before each letter, and after the last."""
    score = scores.take(lattices.transpose(1, 3, 2, 0))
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
