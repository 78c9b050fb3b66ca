"""MLLR, MAP and their structural forms, on frames drawn from Gaussians whose distortion is known."""

import numpy as np
import pytest

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.map import map_update, scatter_about
from asrcore.estimation.ml import expected_log_likelihood
from asrcore.estimation.mllr import tree_mllr
from asrcore.estimation.regression_tree import regression_tree
from asrcore.estimation.statistics import class_statistics
from asrcore.estimation.structural import shrunk_mllr, shrunk_shifts, shrunk_stretches, with_volume_of
from asrcore.textbook import adaptation as textbook

COUNT, SIZE = 80, 4
CLOUD = np.arange(COUNT) // (COUNT // 2)  # the means lie in two clouds
both_kinds = pytest.mark.parametrize("full", [False, True], ids=["diagonal", "full"])


def some_gaussians(full):
    random = np.random.default_rng(1)
    means = 2 * random.normal(size=(COUNT, SIZE)) + 20 * CLOUD[:, None]
    roots = np.eye(SIZE) + 0.3 * random.normal(size=(COUNT, SIZE, SIZE))
    covariances = roots @ roots.mT + 0.2 * np.eye(SIZE) if full else random.uniform(0.5, 2, (COUNT, SIZE))
    return Gaussians(np.arange(0, COUNT + 1, 2), np.full(COUNT, 0.5), means, covariances)


def draw(gaussians, means, owners, stretch=1.0):
    noise = np.random.default_rng(2).normal(size=(len(owners), SIZE))
    if gaussians.is_full:
        noise = np.einsum("tij,tj->ti", np.linalg.cholesky(gaussians.covariances)[owners], noise)
    else:
        noise *= np.sqrt(gaussians.covariances[owners])
    frames = (means[owners] + stretch * noise).astype(np.float32)
    return frames, class_statistics(frames, owners, COUNT, gaussians.is_full)


def distorted(means, seed):
    random = np.random.default_rng(seed)
    return means @ (np.eye(SIZE) + 0.1 * random.normal(size=(SIZE, SIZE))) + random.normal(size=SIZE)


def each(times, members=None):
    return np.repeat(np.arange(COUNT) if members is None else members, times)


@both_kinds
def test_the_tree_recovers_a_distortion_of_each_cloud(full):
    gaussians = some_gaussians(full)
    truth = np.where(CLOUD[:, None], distorted(gaussians.means, 3), distorted(gaussians.means, 4))
    _, statistics = draw(gaussians, truth, each(300))
    one, two = (tree_mllr(gaussians, statistics, regression_tree(gaussians, leaves)) for leaves in (1, 2))
    assert abs(two.gaussians.means - truth).max() < 0.12 < abs(one.gaussians.means - truth).max()
    objectives = [expected_log_likelihood(model, statistics) for model in (gaussians, one.gaussians, two.gaussians)]
    assert objectives[0] < objectives[1] < objectives[2]


def test_mllr_and_map_agree_with_their_plain_versions():
    gaussians, owners = some_gaussians(False), each(15)
    frames, statistics = draw(gaussians, distorted(gaussians.means, 3), owners)
    shares = np.ones(len(owners))
    plain = textbook.mllr_means(gaussians.means.astype(float), gaussians.variances, frames, owners, shares)
    assert tree_mllr(gaussians, statistics, regression_tree(gaussians, 1)).gaussians.means == pytest.approx(
        plain, abs=2e-3
    )
    plain = textbook.map_means(gaussians.means, frames, owners, 12, shares)
    assert map_update(gaussians, statistics, 12).means == pytest.approx(plain, abs=1e-4)


def test_mllr_with_full_covariances_solves_the_whole_system():
    gaussians, owners = some_gaussians(True), each(15)
    frames, statistics = draw(gaussians, distorted(gaussians.means, 3), owners)
    extended = np.column_stack([np.ones(COUNT), gaussians.means])
    whitening = np.linalg.inv(np.linalg.cholesky(gaussians.covariances.astype(float)))
    design = np.concatenate([np.kron(whitening[g], extended[g]) for g in owners])
    target = np.einsum("tij,tj->ti", whitening[owners], frames).ravel()
    exact = extended @ np.linalg.lstsq(design, target)[0].reshape(SIZE, -1).T
    assert tree_mllr(gaussians, statistics, regression_tree(gaussians, 1)).gaussians.means == pytest.approx(
        exact, abs=0.01
    )


def test_a_class_with_few_frames_takes_its_parents_transform():
    gaussians = some_gaussians(False)
    owners = np.concatenate([each(50, np.flatnonzero(CLOUD)), each(2, np.flatnonzero(1 - CLOUD))])
    _, statistics = draw(gaussians, distorted(gaussians.means, 3), owners)
    one, two = (tree_mllr(gaussians, statistics, regression_tree(gaussians, leaves)) for leaves in (1, 2))
    assert (two.transforms, two.backed_off) == (2, 1)
    assert two.gaussians.means[CLOUD == 0] == pytest.approx(one.gaussians.means[CLOUD == 0])


@both_kinds
@pytest.mark.parametrize("owners", [each(2), each(1000, [0, 1, 50])], ids=["two seconds", "singular"])
def test_too_little_to_go_on_changes_nothing(full, owners):
    gaussians = some_gaussians(full)
    update = tree_mllr(gaussians, draw(gaussians, gaussians.means + 1, owners)[1], regression_tree(gaussians, 4))
    assert (update.transforms, update.backed_off) == (0, 4)
    assert np.array_equal(update.gaussians.means, gaussians.means)


@pytest.mark.parametrize(("leaves", "expected"), [(1, 1), (7, 7), (149, COUNT)])
def test_the_leaves_divide_the_gaussians(leaves, expected):
    tree = regression_tree(some_gaussians(False), leaves)
    assert len(tree.leaves) == expected
    assert sorted(np.concatenate([tree.members[leaf] for leaf in tree.leaves])) == list(range(COUNT))


@both_kinds
def test_map_goes_from_the_prior_to_the_data(full):
    gaussians, owners = some_gaussians(full), each(30, np.arange(0, COUNT - 2, 2))
    frames, statistics = draw(gaussians, gaussians.means + 1, owners, stretch=2)
    free, usual, held = (map_update(gaussians, statistics, tau, True, True) for tau in (1e-3, 10, 1e8))
    covariance = np.cov(frames[owners == 0].T, bias=True)
    assert free.means[0] == pytest.approx(frames[owners == 0].mean(axis=0), abs=1e-3)
    assert free.covariances[0] == pytest.approx(covariance if full else np.diag(covariance), abs=1e-2)
    assert usual.weights[:2] == pytest.approx([40 / 50, 10 / 50])
    assert usual.covariances[-1] == pytest.approx(gaussians.covariances[-1])  # it has no frames
    assert held.natural == pytest.approx(gaussians.natural, rel=1e-3, abs=1e-3)
    objectives = [expected_log_likelihood(model, statistics) for model in (gaussians, usual, free)]
    assert objectives[0] < objectives[1] < objectives[2]


@both_kinds
def test_a_prior_as_heavy_as_the_frames_goes_half_way(full):
    gaussians = some_gaussians(full)
    _, statistics = draw(gaussians, gaussians.means + 2, each(400), stretch=3)
    tau, halfway = 400 * COUNT / 2, pytest.approx(gaussians.means + 1, abs=0.2)
    assert shrunk_mllr(gaussians, statistics, [np.flatnonzero(CLOUD), np.flatnonzero(1 - CLOUD)], tau).means == halfway
    assert shrunk_shifts(gaussians, statistics, CLOUD, tau).means == halfway
    scatter = scatter_about(gaussians.means + 2, statistics)
    stretched = shrunk_stretches(gaussians.covariances, scatter, statistics.occupancy, CLOUD, tau)
    assert stretched == pytest.approx((1 + 9) / 2 * gaussians.covariances, rel=0.05, abs=0.4)


@both_kinds
def test_covariances_change_their_shape_and_keep_their_volume(full):
    old = some_gaussians(full)
    factors, counts = np.where(CLOUD, 0.25, 1.0).astype(np.float32), np.ones(COUNT)
    narrowed = old.changed(covariances=(old.covariances.T * factors).T.copy())
    kept = with_volume_of(old, narrowed, counts)
    assert kept.covariances == pytest.approx(narrowed.covariances * 4 ** CLOUD.mean(), rel=1e-4)
    assert with_volume_of(old, narrowed, 0 * counts).covariances == pytest.approx(narrowed.covariances)
