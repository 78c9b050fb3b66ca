"""EM for the Gaussians on a given tree: grow the mixtures, re-estimate them, and realign now and then."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.covariances import full_update
from asrcore.estimation.ml import mixture_sizes, ml_update, split
from asrcore.recognizer.model import GaussianSets, Model
from asrcore.training.data import Data
from asrcore.training.passes import aligned, gather, normalised, stay_probabilities
from asrcore.training.settings import TrainSettings

_VARIANCE_PRIOR_FRAMES = 10.0
_COVARIANCE_PRIOR_FRAMES = 150.0


def with_gaussians(model: Model, gaussians: Gaussians) -> Model:
    """During training a model has one set of Gaussians, which describes the frames after any fMLLR."""
    return replace(model, base=GaussianSets(gaussians))


def reestimated(model: Model, data: Data, *, full: bool, plain: bool = False) -> Gaussians:
    """One iteration of EM along the stored alignments. `plain` gives the Gaussians of the frames before fMLLR."""
    statistics = gather(model, data, full=full, plain=plain)
    if full:
        return full_update(model.base.plain, statistics, model.tree.root_of_state, _COVARIANCE_PRIOR_FRAMES)
    return ml_update(model.base.plain, statistics, _VARIANCE_PRIOR_FRAMES).gaussians


def fit_mixtures(
    model: Model,
    data: Data,
    settings: TrainSettings,
    *,
    stage: str,
    gaussians: int,
    iterations: int,
    realign: Container[int],
    renormalise: Container[int] = (),
) -> tuple[Model, Data]:
    """The model grows geometrically to about `gaussians` in the first two thirds of the iterations.

    The alignments are made anew before each iteration in `realign`, and the transforms before each in `renormalise`.
    """
    totals = np.geomspace(len(model.base.plain), gaussians, 2 * iterations // 3 + 1)[1:]
    curve = []
    for iteration in range(iterations):
        if iteration in realign:
            data = aligned(model, data)
            model = replace(model, stay=stay_probabilities(data, model.tree.state_count))
        if iteration in renormalise:
            data = normalised(model, data)
        statistics = gather(model, data, soft=settings.algorithm == "baum-welch" and iteration > 0)
        curve.append(round(statistics.log_likelihood / float(statistics.occupancy.sum()), 3))
        updated = ml_update(model.base.plain, statistics, _VARIANCE_PRIOR_FRAMES).gaussians
        if iteration < len(totals):
            updated = split(updated, mixture_sizes(updated.sum_by_state(statistics.occupancy), totals[iteration]))
        model = with_gaussians(model, updated)
    sizes = {"states": model.tree.state_count, "gaussians": len(model.base.plain)}
    return model.noting(step=stage, **sizes, log_likelihoods=curve), data
