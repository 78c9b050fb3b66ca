import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.mmi import mmi_update
from asrcore.estimation.statistics import class_statistics

PAIR = Gaussians([0, 2], [0.5, 0.5], [[0.0], [10.0]], [[1.0], [1.0]])


def statistics(first, second):
    """Of the frames that each Gaussian of the pair is given."""
    owners = np.repeat([0, 1], [len(first), len(second)])
    return class_statistics(np.array([*first, *second], np.float32).reshape(-1, 1), owners, 2)


def test_the_update_on_a_worked_example():
    """The first Gaussian has N = 4 + 2 * 2 + 2 = 10, and a pull of 8 - -2. The second has N = 8, and a pull of -6."""
    new = mmi_update(PAIR, statistics([1, 2, 2, 3], []), statistics([-1, -1], [11, 12, 13]), smoothing=2)
    np.testing.assert_allclose(new.means[:, 0], [10 / 10, 10 - 6 / 8])
    weights = np.array([1 + 2 / 10, 1 - 3 / 8])
    np.testing.assert_allclose(new.weights, weights / weights.sum(), rtol=1e-6)
    np.testing.assert_array_equal(new.covariances, PAIR.covariances)


def test_nothing_moves_where_the_rivals_agree_with_the_truth():
    both = statistics([1, 2, 3], [7])
    new = mmi_update(PAIR, both, both)
    np.testing.assert_array_equal(new.means, PAIR.means)
    np.testing.assert_array_equal(new.weights, PAIR.weights)
