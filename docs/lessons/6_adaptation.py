# %% [markdown]
# # 6. MLLR and MAP
#
# The model was trained on clean sentences, and the task is names on a noisy telephone. A little transcribed speech from
# the task is too little to train on, but enough to move the means. As in EM, we align it and share each frame among its
# state's Gaussians.

# %%
from dataclasses import replace

import numpy as np

import asrcore
from asrcore.estimation.map import map_update
from asrcore.estimation.mllr import tree_mllr
from asrcore.estimation.regression_tree import regression_tree
from asrcore.estimation.statistics import Posteriors, accumulate, gaussian_shares
from asrcore.recognizer.model import GaussianSets
from asrcore.report.model_plots import plot_regression_tree
from asrcore.report.style import new_figure
from asrcore.textbook import adaptation as plain
from asrcore.textbook.classroom import accuracy, agree, aligned_speech, demo_corpus, demo_model, recognised, show

model, speech = demo_model(), list(aligned_speech("pool").values())
old = model.base.plain


def labelled(count):
    """The frames and states of some of the pool's utterances."""
    some = [speech[index] for index in np.random.default_rng(0).permutation(len(speech))[:count]]
    return np.vstack([x for x, _ in some]), Posteriors.hard(np.concatenate([each.states for _, each in some]))


frames, states = labelled(40)
rows, owners, shares, _ = gaussian_shares(old, frames, states)
statistics = accumulate(old, frames, states)
print(f"{(statistics.occupancy < 1).mean():.0%} of the Gaussians have less than one frame")

# %% [markdown]
# ## MAP
#
# Take the old mean $m$ as a prior, $m' \sim \mathcal N(m, v / \tau)$. The new mean then minimises
# $\tau (m' - m)^2 + \sum_t \gamma_t (x_t - m')^2$, so
#
# $$m' = \frac{\tau m + \sum_t \gamma_t x_t}{\tau + \sum_t \gamma_t}.$$
#
# With many frames this is the maximum-likelihood mean. With none, the Gaussian stays where it was.

# %%
show(plain.map_means)
means = plain.map_means(old.means, frames[rows], owners, 12.0, shares)
agree(map_update(old, statistics, 12.0).means, means, within=0.01)

# %% [markdown]
# ## MLLR
#
# A new channel moves all the Gaussians in much the same way, so those with frames can speak for those without. Let
# $m'_g = W e_g$ with $e_g = [1, m_g]$. With diagonal variances, each row $w_i$ of $W$ minimises
#
# $$\sum_t \sum_g \frac{\gamma_{tg}}{v_{gi}} (x_{ti} - w_i \cdot e_g)^2,$$
#
# which is weighted least squares. Its normal equations, which the library solves, need only the statistics:
#
# $$\left( \sum_g \frac{\sum_t \gamma_{tg}}{v_{gi}} e_g e_g^\top \right) w_i =
# \sum_g \frac{\sum_t \gamma_{tg} x_{ti}}{v_{gi}} e_g.$$

# %%
show(plain.mllr_means)
means, one_class = plain.mllr_means(old.means, old.variances, frames[rows], owners, shares), regression_tree(old, 1)
agree(tree_mllr(old, statistics, one_class).gaussians.means, means, within=0.01)

# %% [markdown]
# With more speech, classes of similar Gaussians can have transforms of their own. They form a tree, and a class with
# too few frames takes its parent's transform.

# %%
plot_regression_tree(model, leaves=6)

# %% [markdown]
# ## Which is better?
#
# MLLR has few parameters, so once it has the frames to fix them it learns fast, and then levels off. MAP has many, so
# it starts slowly and keeps going. With very little speech it can do harm: the few states that were heard move,
# and their rivals do not. MLLR's means can also serve as MAP's prior.

# %%
counts, curves = [2, 15, 60, 240, 600], {"MLLR": [], "MAP": [], "MLLR, then MAP": []}
for count in counts:
    statistics = accumulate(old, *labelled(count))
    moved = tree_mllr(old, statistics, one_class).gaussians
    versions = moved, map_update(old, statistics, 12.0), map_update(moved, statistics, 12.0)
    for curve, gaussians in zip(curves.values(), versions, strict=True):
        curve.append(100 * accuracy(replace(model, base=GaussianSets(gaussians))))

figure = new_figure(6)
axes = figure.add_subplot(xlabel="labelled utterances", ylabel="accuracy (%)")
for name, curve in curves.items():
    axes.plot(list(map(str, counts)), curve, "o-", label=name)
axes.axhline(100 * accuracy(model), color="grey", linestyle="--", label="unadapted")
axes.legend()
figure

# %% [markdown]
# The test set is small, so a gap may be chance. `score` gives each change an interval. Here are the models from all 600
# utterances.

# %%
systems = [recognised(replace(model, base=GaussianSets(gaussians))) for gaussians in versions]
asrcore.score(demo_corpus("test"), *systems, names=list(curves))

# %% [markdown]
# ## Exercise
#
# Give `plain.mllr_means` the frames of a single utterance, and measure the accuracy. What does `tree_mllr` do with the
# same statistics, and why? Then find the best $\tau$ for 60 utterances. Which split may you tune it on?
