"""Estimate an n-gram model from text by interpolated modified Kneser-Ney smoothing (Chen and Goodman)."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from asrcore.errors import UserError
from asrcore.language.ngram import MARKERS, MAX_ORDER, NEVER, START, NGramModel, encode

_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


class _Counts(NamedTuple):
    """The G distinct n-grams of one order. `history` and `suffix` index the order below. All are (G,)."""

    history: np.ndarray
    word: np.ndarray
    suffix: np.ndarray
    times: np.ndarray


def estimate(
    sentences: Sequence[Sequence[str]],
    order: int = 3,
    weights: Sequence[float] | np.ndarray | None = None,
    *,
    known: Container[str] | None = None,
    max_words: int | None = None,
) -> NGramModel:
    """A model of sentences of word keys, each of which counts as often as its weight says.

    Words outside `known`, or beyond the `max_words` commonest, become <unk>.
    """
    if not 1 <= order <= MAX_ORDER:
        raise UserError(f"cannot estimate a model of order {order}", f"Choose an order from 1 to {MAX_ORDER}.")
    weights = np.ones(len(sentences)) if weights is None else np.asarray(weights, np.float64)
    if weights.shape != (len(sentences),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError("the sentences' weights are not one number of 0 or more each")
    counted = weights > 1e-9
    sentences = [sentence for sentence, kept in zip(sentences, counted, strict=True) if kept]
    words = MARKERS + _commonest(sentences, known, max_words)
    tokens = encode(sentences, {word: index for index, word in enumerate(words)})
    token_weights = np.repeat(weights[counted], [len(sentence) + 2 for sentence in sentences])
    return _smoothed(words, _count(tokens, token_weights, len(words), order))


def _commonest(sentences: Sequence[Sequence[str]], known: Container[str] | None, limit: int | None) -> tuple[str, ...]:
    counts = Counter(word for sentence in sentences for word in sentence)
    words = sorted(word for word in counts if word not in MARKERS and (known is None or word in known))
    if not words:
        cause = "the text has no words" + ("" if known is None else " that the lexicon knows")
        raise UserError(cause, "Write one sentence a line.")
    return tuple(sorted(sorted(words, key=counts.__getitem__, reverse=True)[:limit]))


def _count(tokens: np.ndarray, weights: np.ndarray, size: int, order: int) -> list[_Counts]:
    """The n-grams of each order that occurs. None crosses a sentence's start."""
    root, ends = np.zeros(size, np.int64), np.flatnonzero(tokens != START)
    levels = [_Counts(root, np.arange(size), root, np.bincount(tokens[ends], weights[ends], size))]
    ngram_at = tokens.astype(np.int64)  # the n-gram of the last order that ends at each token, or -1
    while len(levels) < order and len(ends := ends[ngram_at[ends - 1] >= 0]):
        keys, which = np.unique(ngram_at[ends - 1] * size + tokens[ends], return_inverse=True)
        suffix = np.empty(len(keys), np.int64)
        suffix[which] = ngram_at[ends]
        levels.append(_Counts(keys // size, keys % size, suffix, np.bincount(which, weights[ends])))
        ngram_at.fill(-1)
        ngram_at[ends] = which
    return levels


def _continuation_counts(level: _Counts, above: _Counts) -> np.ndarray:
    """How many distinct words precede each n-gram. One that starts a sentence has none, and keeps its own count."""
    preceding = np.bincount(above.suffix, np.minimum(above.times, 1.0), len(level.times))
    return np.where(preceding > 0, preceding, level.times)


def discounts(counts: np.ndarray) -> np.ndarray:
    """D(c) = c - (c + 1) Y n[c + 1] / n[c] for c = 0 to 3, where n[c] n-grams occur c times and Y = n1 / (n1 + 2 n2).

    A fractional count is shared between the two whole ones beside it. A text too small for this gets fixed values.
    """
    n = np.array([np.maximum(1 - abs(counts - count), 0).sum() for count in range(1, 5)])
    if n.min() < 1:
        return _FALLBACK_DISCOUNTS
    c = np.arange(1, 4)
    estimated = c - (c + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.concatenate([[0.0], estimated]) if estimated.min() > 0 else _FALLBACK_DISCOUNTS


def _smoothed(words: tuple[str, ...], levels: list[_Counts]) -> NGramModel:
    """p(w | h) = (c(hw) - D(c(hw))) / c(h) + gamma(h) p(w | h less its first word).

    gamma(h) = sum_w D(c(hw)) / c(h) is the share that the discounts free, and serves as the back-off weight.
    """
    probability = np.array([1 / (len(words) - 1)])  # below the unigrams lies a uniform choice of any word but <s>
    parents, probabilities, gammas, first = [np.array([-1])], [np.ones(1)], [], 0
    for level, above in zip(levels, [*levels[1:], None], strict=True):
        count = level.times if above is None else _continuation_counts(level, above)
        discount = np.interp(count, np.arange(4), discounts(count))
        total = np.bincount(level.history, count, len(probability))
        freed = np.bincount(level.history, discount, len(probability))
        gammas.append(np.divide(freed, total, out=np.ones(len(total)), where=total > 0))
        parents.append(first + level.history)
        first += len(probability)
        probability = (count - discount) / total[level.history] + gammas[-1][level.history] * probability[level.suffix]
        probabilities.append(probability)
    cost = -np.log(np.concatenate(probabilities), dtype=np.float32)
    cost[1 + START] = NEVER
    backoff_cost = -np.log(np.concatenate([[1.0], *gammas[1:], np.ones(len(probability))]), dtype=np.float32)
    word = np.concatenate([[0], *(level.word for level in levels)], dtype=np.int32)
    return NGramModel(words, np.concatenate(parents, dtype=np.int32), word, cost, backoff_cost)
