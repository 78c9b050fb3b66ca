"""Fitting a model and a speaker to each other, from an alignment of the speaker's frames."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from asrcore.estimation.fmllr import best_transform, fmllr_statistics, model_statistics
from asrcore.estimation.statistics import Posteriors, accumulate, gaussian_shares
from asrcore.estimation.structural import shrunk_shifts
from asrcore.features.batches import Batch, Frames
from asrcore.recognizer.groups import Group, hear
from asrcore.recognizer.model import Model

FEWEST_FRAMES = 150  # of speech; with fewer, the plain Gaussians do better than any transform
_PRIOR_FRAMES = 200
_ACCENT_PRIOR_FRAMES = 30
MOST_FRAMES = 8000  # more would only take longer

_prior = lru_cache(maxsize=8)(model_statistics)


def with_transforms(model: Model, batch: Batch, states: np.ndarray, plain: Frames | None = None) -> Batch:
    """The batch with new transforms. `states`, (T,), is each frame's tied state, or negative if that is unknown."""
    speech_states, groups = model.tree.speech_only(states), hear(model, batch, plain)
    return replace(batch, transforms=tuple(_transform(model, group, speech_states[group.rows]) for group in groups))


def _transform(model: Model, group: Group, states: np.ndarray) -> np.ndarray | None:
    posteriors = Posteriors.hard(states)
    if len(posteriors.frames) < FEWEST_FRAMES:
        return None
    if len(posteriors.frames) > MOST_FRAMES:
        posteriors = posteriors.where(np.linspace(0, len(posteriors.frames) - 1, MOST_FRAMES).astype(int))
    target = model.acoustics(group.speaker, normalised=True).gaussians.diagonal
    frames = group.frames.values[group.rows]
    # The two sets are twins, Gaussian for Gaussian, so shares in the one that fits the frames now hold for the other.
    shares = gaussian_shares(group.acoustics.gaussians.diagonal, frames, posteriors)
    statistics = fmllr_statistics(target, group.plain.values[group.rows], shares)
    return best_transform(statistics.plus(_prior(target), _PRIOR_FRAMES))


def with_accent(group: Group, states: np.ndarray) -> Group:
    """The group with its means shifted to how this speaker says each phone, which one transform of all frames misses.

    The Gaussians under one root of the tree share a shift. A root has so many states, and so few parameters, that
    wrong words in the alignment are not learnt by heart.
    """
    if not group.is_normalised:
        return group
    gaussians, tree = group.acoustics.gaussians, group.acoustics.tree
    statistics = accumulate(gaussians.diagonal, group.frames.values[group.rows], Posteriors.hard(states))
    shifted = shrunk_shifts(gaussians, statistics, tree.root_of_state[gaussians.state_of], _ACCENT_PRIOR_FRAMES)
    return group._replace(acoustics=replace(group.acoustics, gaussians=shifted))
