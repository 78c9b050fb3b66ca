"""Mix two n-gram models into one, and find the weight to mix them with."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from asrcore.errors import UserError
from asrcore.language.backoff import with_backoff_weights
from asrcore.language.kneser_ney import estimate
from asrcore.language.ngram import MARKERS, NEVER, ROOT, START, UNKNOWN, NGramModel, Table

_HELD_OUT_EVERY = 5
_LEAST_WEIGHT = 0.001  # so that neither model's own words become impossible


def interpolate(a: NGramModel, b: NGramModel, weight: float) -> NGramModel:
    """p = (1 - weight) p_a + weight p_b on the n-grams of either model; the rest back off.

    A model gives nothing to a word that only the other one has.
    """
    if not 0 <= weight <= 1:
        raise UserError(f"cannot mix with weight {weight}", "Give a weight from 0 to 1.")
    union = _union(a, b)
    mixed = (1 - weight) * _probabilities(a, union) + weight * _probabilities(b, union)
    cost = -np.log(mixed.clip(np.exp(-NEVER), 1.0)).astype(np.float32)
    return with_backoff_weights(replace(union, cost=cost))


def best_weight(a: NGramModel, b: NGramModel, sentences: Sequence[Sequence[str]]) -> float:
    """The weight of `b` under which held-out sentences are likeliest. With no sentences it is a half."""
    p_a, p_b = _token_probabilities(a, sentences), _token_probabilities(b, sentences)
    scored = p_a + p_b > 0
    p_a, p_b = p_a[scored], p_b[scored]
    low, high = _LEAST_WEIGHT, 1 - _LEAST_WEIGHT
    for _ in range(20):  # the log likelihood is concave, so bisect on its slope
        weight = (low + high) / 2
        slope = ((p_b - p_a) / ((1 - weight) * p_a + weight * p_b)).sum()
        low, high = weight if slope >= 0 else low, weight if slope <= 0 else high
    return weight


def held_out_weight(general: NGramModel, sentences: Sequence[Sequence[str]], order: int = 3) -> float:
    """The best weight for a model of these sentences beside `general`, judged on every fifth distinct one.

    Copies of a sentence stay on one side of the split, or a prompt that two people read would predict itself.
    """
    distinct = list(dict.fromkeys(tuple(sentence) for sentence in sentences if set(sentence).difference(MARKERS)))
    if len(distinct) < 2 * _HELD_OUT_EVERY:
        return 0.5
    held_out = distinct[::_HELD_OUT_EVERY]
    excluded = set(held_out)
    rest = [sentence for sentence in sentences if tuple(sentence) not in excluded]
    return best_weight(general, estimate(rest, order), held_out)


def _token_probabilities(model: NGramModel, sentences: Sequence[Sequence[str]]) -> np.ndarray:
    tokens = model.encode(sentences)
    return np.where((tokens == START) | (tokens == UNKNOWN), 0.0, np.exp(-model.costs(tokens)))


def _union(a: NGramModel, b: NGramModel) -> NGramModel:
    """The n-grams of both. Their costs mean nothing yet."""
    words = a.words + tuple(word for word in b.words if word not in a.ids)
    ids = {word: index for index, word in enumerate(words)}
    renumbered = np.array([ids[word] for word in b.words], np.int32)
    from_b = [table._replace(words=renumbered[table.words]) for table in b.tables()]
    tables: list[Table] = [x.joined(y) if x and y else x or y for x, y in zip_longest(a.tables(), from_b)]
    return NGramModel.from_tables(words, tables)


def _probabilities(model: NGramModel, union: NGramModel) -> np.ndarray:
    """What `model` gives each n-gram of `union`."""
    own = np.array([model.ids.get(word, UNKNOWN) for word in union.words])[union.word]
    history, cost = np.full(len(own), ROOT), np.zeros(len(own))
    for level in union.levels:
        history[level], cost[level] = model.follow(history[union.parent[level]], own[level])
    return np.where((own == UNKNOWN) & (union.word >= len(MARKERS)), 0.0, np.exp(-cost))
