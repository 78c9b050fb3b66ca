"""LDA, MLLT and fMLLR each undo a distortion that the test made."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.estimation.fmllr import best_transform, fmllr_statistics, model_statistics, objective
from asrcore.estimation.projection import lda, mllt
from asrcore.estimation.statistics import Posteriors, class_statistics, gaussian_shares

CLASSES, DIMENSION = 12, 4


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gaussians(rng):
    shape = CLASSES, DIMENSION
    return Gaussians(np.arange(CLASSES + 1), np.ones(CLASSES), 2 * rng.normal(size=shape), rng.uniform(0.1, 3, shape))


def drawn(gaussians, rng, count):
    states = rng.integers(CLASSES, size=count)
    return rng.normal(gaussians.means[states], np.sqrt(gaussians.variances[states])).astype(np.float32), states


def test_lda_finds_the_dimensions_that_were_hidden_in_noise(gaussians, rng):
    signal, states = drawn(gaussians, rng, 20_000)
    mixing = np.eye(9) + 0.12 * rng.normal(size=(9, 9))
    frames = np.hstack([signal, 3 * rng.normal(size=(len(signal), 5))]) @ mixing.T + 5
    projection = lda(class_statistics(frames, states, CLASSES + 1), frames.T @ frames, DIMENSION)
    assert subspace_angles(projection.T, np.linalg.inv(mixing)[:DIMENSION].T).max() < 0.1
    peer = LinearDiscriminantAnalysis(solver="eigen").fit(frames, states).scalings_[:, :DIMENSION].T
    np.testing.assert_allclose(abs(projection), abs(peer), atol=0.02)


def test_mllt_undoes_a_mixing_and_its_objective_never_falls(gaussians, rng):
    signal, states = drawn(gaussians, rng, 20_000)
    mixing = np.eye(DIMENSION) + 0.4 * rng.normal(size=(DIMENSION, DIMENSION))
    frames = signal @ mixing.T
    classes = class_statistics(frames, states, CLASSES, full=True)

    def fit(transform):
        spread = [np.log((frames[states == s] @ transform.T).var(axis=0)).sum() for s in range(CLASSES)]
        return np.linalg.slogdet(transform)[1] - np.average(spread, weights=np.bincount(states)) / 2

    assert np.diff([fit(mllt(classes, rounds)) for rounds in (0, 1, 2, 4, 30)]).min() > -1e-5
    undone = abs(mllt(classes, 30) @ mixing)  # a permutation, with each row scaled
    assert np.sort(undone / undone.max(axis=1, keepdims=True), axis=1)[:, -2].max() < 0.05


@pytest.fixture
def speaker(gaussians, rng):
    """Distorted frames, their states, and the transform that restores them."""
    signal, states = drawn(gaussians, rng, 20_000)
    truth = np.column_stack([rng.normal(size=DIMENSION), np.eye(DIMENSION) + 0.2 * rng.normal(size=(DIMENSION,) * 2)])
    return ((signal - truth[:, 0]) @ np.linalg.inv(truth[:, 1:]).T).astype(np.float32), states, truth


def transform_statistics(gaussians, frames, states):
    return fmllr_statistics(gaussians, frames, gaussian_shares(gaussians, frames, Posteriors.hard(states)))


def test_fmllr_recovers_the_speakers_transform(gaussians, speaker):
    frames, states, truth = speaker
    np.testing.assert_allclose(best_transform(transform_statistics(gaussians, frames, states)), truth, atol=0.03)


def test_fmllrs_objective_is_the_likelihood_and_never_falls(gaussians, speaker):
    frames, states = speaker[0][:2000], speaker[1][:2000]
    statistics = transform_statistics(gaussians, frames, states)
    transforms = [best_transform(statistics, sweeps=sweeps) for sweeps in (0, 1, 2, 5, 50)]

    def likelihood(transform):
        scores = log_likelihoods(gaussians, frames @ transform[:, 1:].T + transform[:, 0])[np.arange(2000), states]
        return scores.sum(dtype=float) + len(frames) * np.linalg.slogdet(transform[:, 1:])[1]

    gains = np.diff([objective(statistics, transform) for transform in transforms])
    assert gains.min() > -1e-2
    np.testing.assert_allclose(gains, np.diff([likelihood(transform) for transform in transforms]), atol=0.2)


@pytest.mark.parametrize("count", [0, 2])
def test_with_too_few_frames_the_prior_keeps_the_identity(gaussians, speaker, count):
    statistics = transform_statistics(gaussians, speaker[0][:count], speaker[1][:count])
    transform = best_transform(statistics.plus(model_statistics(gaussians), 500))
    np.testing.assert_allclose(transform, np.eye(DIMENSION, DIMENSION + 1, 1), atol=0.05 * count + 1e-4)
