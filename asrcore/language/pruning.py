"""Shrink an n-gram model by relative entropy (Stolcke), and restore its back-off weights."""

from dataclasses import replace

import numpy as np

from asrcore.errors import UserError
from asrcore.language.ngram import END, START, NGramModel

_LEAST_MASS = 1e-7  # below the precision of the stored costs


def prune(model: NGramModel, size: int) -> NGramModel:
    """Keep every word, and the longer n-grams that matter most, `size` in all."""
    if size >= len(model):
        return model
    if size < len(model.words):
        cause = f"the words alone take {len(model.words)} n-grams, which is more than {size}"
        raise UserError(cause, "Allow more n-grams, or limit the words.")
    worth = _entropy_increase(model)
    for level in reversed(model.levels[1:]):  # a history is worth as much as the best n-gram that needs it
        np.maximum.at(worth, model.parent[level], worth[level].copy())
    worth[: model.levels[0].stop] = np.inf
    kept = np.sort(np.argsort(-worth, kind="stable")[: 1 + size])
    parent = np.concatenate([[-1], np.searchsorted(kept, model.parent[kept[1:]])], dtype=np.int32)
    return normalised(NGramModel(model.words, parent, model.word[kept], model.cost[kept], model.backoff_cost[kept]))


def normalised(model: NGramModel) -> NGramModel:
    """With alpha(h) = (1 - sum p(w | h)) / (1 - sum p(w | h')), summed over the words that follow h in the model.

    h' is h less its first word. These back-off weights make each history's probabilities sum to 1.
    """
    result = replace(model, backoff_cost=np.zeros_like(model.backoff_cost))
    for histories, level in zip(model.levels, model.levels[1:], strict=False):
        left, left_below = _unclaimed(result, level, _backed_off(result, level))
        result.backoff_cost[histories] = np.log(left_below[histories] / left[histories])
    return result


def _backed_off(model: NGramModel, level: slice) -> np.ndarray:
    """p(w | h') for each n-gram hw."""
    return np.exp(-model.follow(model.suffix[model.parent[level]], model.word[level])[1])


def _unclaimed(model: NGramModel, level: slice, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numerator and the denominator of alpha, by node."""
    left, left_below = (
        np.maximum(1 - np.bincount(model.parent[level], probability, level.start), _LEAST_MASS)
        for probability in (np.exp(-model.cost[level], dtype=np.float64), below)
    )
    return left, left_below


def _entropy_increase(model: NGramModel) -> np.ndarray:
    """By node, the relative entropy of dropping hw, which changes alpha(h) to alpha':

    P(h) [p(w | h) ln(p(w | h) / (alpha' p(w | h'))) + (1 - sum p(v | h)) ln(alpha / alpha')]
    """
    increase, joint = np.zeros(len(model.cost)), np.exp(-model.cost, dtype=np.float64)
    joint[1 + START] = joint[1 + END]  # sentences start as often as they end
    for level in model.levels[1:]:
        history, p, below = model.parent[level], joint[level].copy(), _backed_off(model, level) + 1e-300
        left, left_below = (mass[history] for mass in _unclaimed(model, level, below))
        new_alpha = (left + p) / (left_below + below)
        change = p * (np.log(p / new_alpha) - np.log(below)) + left * np.log(left / left_below / new_alpha)
        increase[level] = joint[history] * change
        joint[level] *= joint[history]
    return increase
