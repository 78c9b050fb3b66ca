import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.inversion import invert
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.textbook.mixtures import Mixture, log_likelihood

SIZES = [1, 2, 3, 4, 5, 9, 128]  # around the number that the kernel scores at once, and the largest mixture


def random_gaussians(rng, dimension, full):
    count = sum(SIZES)
    roots = rng.normal(size=(count, dimension, 3 * dimension))
    covariances = roots @ roots.mT / (3 * dimension) + 0.1 * np.eye(dimension)
    weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in SIZES])
    means = rng.normal(size=(count, dimension))
    return Gaussians(np.cumsum([0, *SIZES]), weights, means, covariances if full else np.einsum("gii->gi", covariances))


def by_scipy(gaussians, frames):
    each = [
        np.log(weight) + multivariate_normal(mean, covariance.astype(float)).logpdf(frames).reshape(-1)
        for weight, mean, covariance in zip(gaussians.weights, gaussians.means, gaussians.covariances, strict=True)
    ]
    return np.column_stack([logsumexp(part, axis=0) for part in np.split(np.array(each), gaussians.first[1:-1])])


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("dimension", "count"), [(1, 1), (3, 31), (13, 32), (40, 65)])
def test_likelihoods_match_scipy(full, dimension, count):
    rng = np.random.default_rng(dimension)
    gaussians, frames = random_gaussians(rng, dimension, full), 1.5 * rng.normal(size=(count, dimension))
    np.testing.assert_allclose(log_likelihoods(gaussians, frames), by_scipy(gaussians, frames), atol=1e-3)


def test_likelihoods_match_the_textbook_even_far_from_every_mean():
    rng = np.random.default_rng(0)
    gaussians, frames = random_gaussians(rng, 5, False), rng.normal(size=(40, 5)) * np.geomspace(1, 1e3, 40)[:, None]
    last = slice(gaussians.first[-2], None)
    mixture = Mixture(gaussians.weights[last], gaussians.means[last], gaussians.variances[last])
    np.testing.assert_allclose(log_likelihoods(gaussians, frames)[:, -1], log_likelihood(mixture, frames), rtol=1e-4)


def test_many_equal_gaussians_sum_to_one_of_them():
    gaussians = Gaussians([0, 1, 129], [1] + [1 / 128] * 128, np.zeros((129, 2)), np.ones((129, 2)))
    np.testing.assert_allclose(log_likelihoods(gaussians, np.zeros((1, 2))), -np.log(2 * np.pi), atol=1e-3)


def test_frames_of_another_width_are_refused_and_none_give_none():
    gaussians = random_gaussians(np.random.default_rng(0), 3, False)
    assert log_likelihoods(gaussians, np.zeros((0, 3))).shape == (0, len(SIZES))
    with pytest.raises(ValueError, match="columns"):
        log_likelihoods(gaussians, np.zeros((5, 4)))


def test_inversion_matches_lapack_and_marks_what_is_not_a_covariance():
    matrices = random_gaussians(np.random.default_rng(1), 7, True).covariances.copy()
    matrices[3] = np.diag([-1, -1, 1, 1, 1, 1, 1])  # its determinant is positive all the same
    inverses, log_determinants = invert(matrices)
    sound = np.arange(len(matrices)) != 3
    np.testing.assert_allclose(inverses[sound], np.linalg.inv(matrices[sound]), atol=1e-4)
    np.testing.assert_allclose(log_determinants[sound], np.linalg.slogdet(matrices[sound])[1], atol=1e-4)
    assert np.isnan(log_determinants[3])


@pytest.mark.parametrize("field", ["means", "covariances"])
def test_a_changed_copy_scores_with_its_own_parameters(field):
    rng = np.random.default_rng(2)
    gaussians, frames = random_gaussians(rng, 4, True), rng.normal(size=(8, 4))
    log_likelihoods(gaussians, frames)  # fills the caches that the copy must not inherit
    changed = gaussians.changed(**{field: 2 * getattr(gaussians, field)})
    np.testing.assert_allclose(log_likelihoods(changed, frames), by_scipy(changed, frames), atol=1e-3)
