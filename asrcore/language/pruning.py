"""Shrink an n-gram model by relative entropy (Stolcke)."""

import numpy as np

from asrcore.errors import UserError
from asrcore.language.backoff import backed_off, unclaimed, with_backoff_weights
from asrcore.language.ngram import END, START, NGramModel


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
    return with_backoff_weights(
        NGramModel(model.words, parent, model.word[kept], model.cost[kept], model.backoff_cost[kept])
    )


def _entropy_increase(model: NGramModel) -> np.ndarray:
    """By node, the relative entropy of dropping hw, which changes alpha(h) to alpha':

    P(h) [p(w | h) ln(p(w | h) / (alpha' p(w | h'))) + (1 - sum p(v | h)) ln(alpha / alpha')]
    """
    increase, joint = np.zeros(len(model.cost)), np.exp(-model.cost, dtype=np.float64)
    joint[1 + START] = joint[1 + END]  # sentences start as often as they end
    for level in model.levels[1:]:
        history, p, below = model.parent[level], joint[level].copy(), backed_off(model, level) + 1e-300
        left, left_below = (mass[history] for mass in unclaimed(model, level, below))
        new_alpha = (left + p) / (left_below + below)
        change = p * (np.log(p / new_alpha) - np.log(below)) + left * np.log(left / left_below / new_alpha)
        increase[level] = joint[history] * change
        joint[level] *= joint[history]
    return increase
