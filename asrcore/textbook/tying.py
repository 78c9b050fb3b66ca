"""Choosing the question that splits a leaf of the tying tree."""

import numpy as np


def leaf_likelihood(frames: np.ndarray) -> float:
    """The log-likelihood of (n, D) frames under the diagonal Gaussian that fits them best."""
    return -len(frames) / 2 * (np.log(2 * np.pi * frames.var(axis=0, dtype=float)) + 1).sum()


def split_gain(frames: np.ndarray, yes: np.ndarray) -> float:
    """What two Gaussians gain over one, given each frame's answer. A side of few frames would only fit noise."""
    if min(yes.sum(), (~yes).sum()) < 50:
        return -np.inf
    return leaf_likelihood(frames[yes]) + leaf_likelihood(frames[~yes]) - leaf_likelihood(frames)


def best_question(frames: np.ndarray, neighbours: np.ndarray, questions: np.ndarray) -> tuple[int, float]:
    """The question that gains most, and its gain. neighbours: (n,) phones. questions: (Q, P) sets of phones."""
    gains = [split_gain(frames, question[neighbours]) for question in questions]
    return int(np.argmax(gains)), max(gains)
