"""EM against scikit-learn and the textbook, and what it does with too little data."""

import warnings

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.estimation.covariances import full_update
from asrcore.estimation.ml import expected_log_likelihood, mixture_sizes, ml_update, split
from asrcore.estimation.statistics import Posteriors, accumulate, gaussian_shares, statistics_of
from asrcore.textbook.mixtures import Mixture, em_step


@pytest.fixture
def frames():
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(3, 4))
    return (centres[rng.integers(3, size=3000)] + rng.normal(size=(3000, 4)) @ rng.normal(size=(4, 4))).astype("f4")


def first_guess(frames):
    return Gaussians([0, 3], [0.2, 0.3, 0.5], frames[:3], np.tile(frames.var(axis=0), (3, 1)))


def all_in(frames, state=0, weights=1.0):
    return Posteriors.hard(np.full(len(frames), state), weights)


def one_step_of_sklearn(frames, start, kind):
    precisions = 1 / start.variances.astype(float)
    precisions = precisions if kind == "diag" else precisions[:, :, None] * np.eye(4)
    known = {"weights_init": [0.2, 0.3, 0.5], "means_init": start.means, "precisions_init": precisions}
    with warnings.catch_warnings(action="ignore"):  # that one step has not converged
        return GaussianMixture(3, covariance_type=kind, max_iter=1, init_params="random", **known).fit(frames * 1.0)


def test_a_step_matches_sklearn_and_the_textbook(frames):
    start = first_guess(frames)
    peer = one_step_of_sklearn(frames.astype(float), start, "diag")
    ours = ml_update(start, accumulate(start, frames, all_in(frames))).gaussians
    plain = em_step(Mixture(start.weights, start.means, start.variances), frames.astype(float))
    for mixture, tolerance in ((ours, 0.02), (plain, 1e-4)):  # the kernel drops a Gaussian's smallest shares
        np.testing.assert_allclose(mixture.weights, peer.weights_, atol=tolerance / 10)
        np.testing.assert_allclose(mixture.means, peer.means_, atol=tolerance)
        np.testing.assert_allclose(mixture.variances, peer.covariances_, rtol=tolerance)


def test_full_covariances_match_sklearn_and_raise_the_objective(frames):
    start = first_guess(frames)
    statistics = statistics_of(start, frames, gaussian_shares(start, frames, all_in(frames)), full=True)
    full, diagonal = (
        full_update(start, statistics, np.zeros(1, int), 0.0),
        ml_update(start, statistics_diagonal(frames)),
    )
    peer = one_step_of_sklearn(frames.astype(float), start, "full")
    np.testing.assert_allclose(full.covariances, peer.covariances_, rtol=0.02, atol=0.05)
    before = expected_log_likelihood(diagonal.gaussians, statistics_diagonal(frames))
    assert expected_log_likelihood(full, statistics) > before


def statistics_diagonal(frames):
    return accumulate(first_guess(frames), frames, all_in(frames))


def test_the_likelihood_never_falls_and_rises_by_at_least_the_gain(frames):
    gaussians = first_guess(frames)
    for _ in range(15):
        statistics = accumulate(gaussians, frames, all_in(frames))
        before = log_likelihoods(gaussians, frames).sum(dtype=float)
        assert statistics.log_likelihood == pytest.approx(before, abs=1e-3 * len(frames))
        gaussians, gain = ml_update(gaussians, statistics)
        assert log_likelihoods(gaussians, frames).sum(dtype=float) - before >= gain - 1 >= -1.01


def test_statistics_add_and_weigh(frames):
    gaussians, first, second = first_guess(frames), frames[:1000], frames[1000:]
    parts = accumulate(gaussians, first, all_in(first)) + accumulate(gaussians, second, all_in(second))
    np.testing.assert_allclose(parts.moments, statistics_diagonal(frames).moments, rtol=1e-9)
    halved = accumulate(gaussians, frames, all_in(frames, weights=0.5))
    np.testing.assert_allclose(halved.moments, parts.moments / 2, rtol=1e-5)
    with pytest.raises(ValueError, match="different Gaussians"):
        parts + accumulate(gaussians.changed(means=gaussians.means + 1), first, all_in(first))


@pytest.mark.parametrize(("frame", "state"), [(3000, 0), (-1, 0), (0, 1), (0, -1)])
def test_posteriors_out_of_range_are_refused(frames, frame, state):
    with pytest.raises(ValueError, match="does not exist"):
        accumulate(first_guess(frames), frames, Posteriors.of(np.array([frame]), np.array([state])))


@pytest.fixture
def three_states(frames):
    return Gaussians([0, 2, 4, 6], [0.3, 0.7] * 3, frames[:6], np.full((6, 4), 4.0))


def starved(frames):
    """State 0 gets real frames, state 1 one frame over and over, and state 2 none."""
    return np.vstack([frames, np.tile(frames[2], (500, 1))]), Posteriors.hard(np.repeat([0, 1], [len(frames), 500]))


@pytest.mark.parametrize("shrinkage", [0.0, 10.0])
def test_an_unseen_state_keeps_its_values_and_no_variance_collapses(frames, three_states, shrinkage):
    new = ml_update(three_states, accumulate(three_states, *starved(frames)), shrinkage).gaussians
    for field in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(new, field)[4:], getattr(three_states, field)[4:], rtol=1e-4)
    assert new.variances.min() > 1e-5 and np.isfinite(log_likelihoods(new, frames)).all()
    np.testing.assert_allclose(new.sum_by_state(new.weights), 1, rtol=1e-5)


def test_starved_full_covariances_stay_positive_definite(frames, three_states):
    values, posteriors = starved(frames)
    statistics = statistics_of(three_states, values, gaussian_shares(three_states, values, posteriors), full=True)
    new = full_update(three_states, statistics, np.arange(3), 50.0)
    assert np.linalg.eigvalsh(new.covariances).min() > 1e-5
    np.testing.assert_allclose(new.means[4:], three_states.means[4:], rtol=1e-4)


def test_no_frames_at_all_change_nothing(frames, three_states):
    new, gain = ml_update(three_states, accumulate(three_states, frames, all_in(frames, -1)))
    assert gain == 0
    np.testing.assert_allclose(new.natural, three_states.natural, rtol=1e-4)


def test_splitting_takes_the_heaviest_and_keeps_each_states_mean(three_states):
    grown = split(three_states, np.array([3, 1, 9]))
    assert np.diff(grown.first).tolist() == [3, 2, 4]
    np.testing.assert_allclose(grown.weights[:3], [0.3, 0.35, 0.35])
    centres = [each.sum_by_state(each.weights[:, None] * each.means) for each in (three_states, grown)]
    np.testing.assert_allclose(*centres, atol=1e-5)
    assert len(np.unique(grown.means, axis=0)) == len(grown)


def test_mixture_sizes_follow_the_frames():
    sizes = mixture_sizes(np.array([0, 5, 3_000, 30_000, 300_000.0]), 60)
    assert sizes[:2].tolist() == [1, 1] and sizes[2] < sizes[3] < sizes[4] and abs(sizes.sum() - 60) <= 3
