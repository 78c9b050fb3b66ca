"""The extended Baum-Welch update, which raises the posterior of the true words rather than their likelihood."""

from asrcore.acoustic.gaussians import Gaussians
from asrcore.estimation.statistics import Statistics


def mmi_update(
    gaussians: Gaussians, numerator: Statistics, denominator: Statistics, smoothing: float = 50.0
) -> Gaussians:
    """Move each mean toward the frames of the true words, and away from the frames that rival words give it.

        m' = m + (sum_num gamma (x - m) - sum_den gamma (x - m)) / N,    N = n_num + 2 n_den + tau
        w' is proportional to w (1 + (n_num - n_den) / N)

    This is the update with the constant D = 3 n_den. I-smoothing adds tau = `smoothing` frames at the present mean.
    """
    gained = numerator.occupancy - denominator.occupancy
    inertia = numerator.occupancy + 2 * denominator.occupancy + smoothing
    pull = numerator.sums - denominator.sums - gained[:, None] * gaussians.means
    weights = gaussians.weights * (1 + gained / inertia)
    weights /= gaussians.sum_by_state(weights)[gaussians.state_of]
    return gaussians.changed(means=gaussians.means + pull / inertia[:, None], weights=weights)
