"""The back-off weights of an n-gram model whose n-grams have been mixed or pruned."""

from dataclasses import replace

import numpy as np

from asrcore.language.ngram import NGramModel

_LEAST_MASS = 1e-7  # below the precision of the stored costs


def with_backoff_weights(model: NGramModel) -> NGramModel:
    """With alpha(h) = (1 - sum p(w | h)) / (1 - sum p(w | h')), summed over the words that follow h in the model.

    h' is h less its first word. These back-off weights make each history's probabilities sum to 1.
    """
    result = replace(model, backoff_cost=np.zeros_like(model.backoff_cost))
    for histories, level in zip(model.levels, model.levels[1:], strict=False):
        left, left_below = unclaimed(result, level, backed_off(result, level))
        result.backoff_cost[histories] = np.log(left_below[histories] / left[histories])
    return result


def backed_off(model: NGramModel, level: slice) -> np.ndarray:
    """p(w | h') for each n-gram hw."""
    return np.exp(-model.follow(model.suffix[model.parent[level]], model.word[level])[1])


def unclaimed(model: NGramModel, level: slice, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numerator and the denominator of alpha, by node."""
    left, left_below = (
        np.maximum(1 - np.bincount(model.parent[level], probability, level.start), _LEAST_MASS)
        for probability in (np.exp(-model.cost[level], dtype=np.float64), below)
    )
    return left, left_below
