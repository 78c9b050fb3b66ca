# %% [markdown]
# # 2. Gaussian mixtures and EM
#
# The recogniser needs $p(x \mid \text{sound})$ for a frame $x$. One Gaussian is too simple for many voices and
# contexts, so it uses a weighted sum:
#
# $$p(x) = \sum_g w_g \, \mathcal N(x; m_g, v_g), \qquad
# \log \mathcal N(x; m, v) = -\frac12 \sum_i \left( \log 2 \pi v_i + \frac{(x_i - m_i)^2}{v_i} \right).$$
#
# Our data are two cepstra of the frames of three phones, with the labels hidden.

# %%
import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.estimation.ml import ml_update
from asrcore.estimation.statistics import Posteriors, accumulate
from asrcore.report.style import new_figure
from asrcore.textbook import mixtures as plain
from asrcore.textbook.classroom import agree, aligned_speech, demo_model, show

phones = [demo_model().tree.phones.index[name] for name in ("S", "IY", "AA")]
frames = np.vstack([x[np.isin(alignment.phones, phones), 1:3] for x, alignment in aligned_speech("train").values()])
show(plain.log_joint, plain.log_likelihood)

# %% [markdown]
# ## EM
#
# The logarithm of a sum has no closed-form maximum. But for any shares $\gamma_{tg}$ that sum to 1 over $g$, Jensen's
# inequality gives a bound:
#
# $$\sum_t \log p(x_t) \ge \sum_t \sum_g \gamma_{tg} \log \frac{w_g \mathcal N(x_t; m_g, v_g)}{\gamma_{tg}}.$$
#
# The **E step** makes it exact, with $\gamma_{tg} = w_g \mathcal N(x_t; m_g, v_g) / p(x_t)$. The **M step** raises it
# to its maximum. With $n_g = \sum_t \gamma_{tg}$, setting its derivatives to zero gives
#
# $$w_g = \frac{n_g}{T}, \qquad m_g = \frac{\sum_t \gamma_{tg} x_t}{n_g}, \qquad
# v_g = \frac{\sum_t \gamma_{tg} x_t^2}{n_g} - m_g^2.$$
#
# The likelihood began on the bound and cannot end below it, so it never falls.

# %%
show(plain.em_step)
means = np.random.default_rng(0).choice(frames, 3)
steps = [plain.Mixture(np.full(3, 1 / 3), means, np.tile(frames.var(axis=0), (3, 1)))]
for _ in range(30):
    steps.append(plain.em_step(steps[-1], frames))
curve = [plain.log_likelihood(mixture, frames).mean() for mixture in steps]
assert np.diff(curve).min() > -1e-5

# %%
figure = new_figure(height=3)
*panels, last = figure.subplots(1, 4)
circle = np.exp(2j * np.pi * np.linspace(0, 1, 60))
for axes, step in zip(panels, (0, 3, 30), strict=True):
    axes.plot(*frames[::4].T, ".", color="silver", markersize=2)
    for mean, spread in zip(steps[step].means, 2 * np.sqrt(steps[step].variances), strict=True):
        axes.plot(mean[0] + spread[0] * circle.real, mean[1] + spread[1] * circle.imag)
    axes.set(title=f"after {step} steps", xlabel="c1", ylabel="c2", xlim=(-75, 50), ylim=(-45, 50))
last.plot(curve)
last.set(xlabel="step", ylabel="log-likelihood of a frame")
figure

# %% [markdown]
# ## In the library
#
# The M step needs only three sums for each Gaussian: $\sum \gamma$, $\sum \gamma x$ and $\sum \gamma x^2$. These are
# the `Statistics`. They add up across utterances, which is how training uses many cores. `Gaussians` holds a mixture
# for each state; here there is one state, which owns Gaussians 0 up to 3, and every frame is in it.

# %%
gaussians = Gaussians([0, 3], *steps[0])
agree(log_likelihoods(gaussians, frames)[:, 0], plain.log_likelihood(steps[0], frames), within=1e-3)

statistics = accumulate(gaussians, frames, Posteriors.hard(np.zeros(len(frames))))
updated, gain = ml_update(gaussians, statistics)
agree(updated.means, steps[1].means, within=0.1)  # It skips shares that are too small to matter.
print(f"the bound rose by {gain / len(frames):.3f} a frame, and the likelihood by {curve[1] - curve[0]:.3f}")

# %% [markdown]
# ## Exercise
#
# Fit 20 Gaussians to only 50 frames, and watch the smallest variance and the likelihood. What has gone wrong? Find the
# two guards against it in `ml_update`.
