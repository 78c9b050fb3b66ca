# %% [markdown]
# # 8. Selection by model change
#
# Wu, Ng, Saz Torralba and Hain, in *Analysing Acoustic Model Changes for Active Learning in Automatic Speech
# Recognition*, let the model say what it cannot learn alone. Adapt it on its own guesses. A state that hardly moves has
# learnt little from them, so the segments that are full of such states go to a person.

# %%
import numpy as np

from asrcore.adaptation.published import Map
from asrcore.report.model_plots import plot_gsd
from asrcore.report.style import new_figure
from asrcore.selection.budget import Budget
from asrcore.selection.evidence import Evidence
from asrcore.selection.gsd import GSD, model_change
from asrcore.textbook import selection as plain
from asrcore.textbook.classroom import agree, demo_corpus, demo_model, demo_pool, show

model, pool = demo_model(), demo_pool("pool")
before, after = model.base.plain, Map(prior_weight=10)(pool, pool.machine_labels()).gaussian_sets().plain

# %% [markdown]
# ## How far a state moved
#
# Join the means of a state's Gaussians into one supervector. The Gaussian supervector distance is how far that moved:
#
# $$\mathrm{GSD}(s) = \sqrt{\sum_{g \in s} \| m'_g - m_g \|^2}.$$

# %%
show(plain.supervector_distance)
supervectors = (np.split(gaussians.means, gaussians.first[1:-1]) for gaussians in (before, after))
gsd = np.array([plain.supervector_distance(*pair) for pair in zip(*supervectors, strict=True)])

evidence = Evidence(pool)
change = model_change(evidence)
agree(change.gsd, gsd, within=1e-4)
plot_gsd(model, gsd)

# %% [markdown]
# ## From states to segments
#
# Let $M$ be the 40% of states with the lowest GSD. Align a segment $u$ with its top hypothesis, which puts frame $t$ in
# state $s_t$, and count the share of its frames in $M$:
#
# $$\mathrm{share}(u) = \frac1T \sum_{t=1}^T [s_t \in M].$$
#
# The largest shares go to the person first. The library's selector ranks the segments in that order.

# %%
show(plain.unmoved_share)
shares = np.array([plain.unmoved_share(change.gsd, evidence.guessed_states[id]) for id in pool.ids])
order = GSD().rank(evidence, Budget.parse(len(shares)))
agree(shares[order], np.sort(shares)[::-1], within=1e-9)

# %% [markdown]
# ## What GSD measures
#
# By lesson 6, MAP moves a mean toward the mean $\bar x$ of its $n$ frames:
#
# $$m' - m = \frac{n}{n + \tau} (\bar x - m).$$
#
# So a state may stay put because it fits already, because wrong guesses gave it frames that it likes, or merely because
# $n$ is small. Only the second is a reason to ask a person. The paper had hours of each speaker, and so few small $n$;
# this pool has minutes. On the right we peek at the truth, which a selector never may.

# %%
truth = demo_corpus("pool").transcripts()
is_wrong = np.array([pool.results[id].text != truth[id] for id in pool.ids])
figure = new_figure()
left, right = figure.subplots(1, 2)
left.plot(change.occupancy + 1, gsd, ".")
left.set(xscale="log", xlabel="a state's frames, plus 1", ylabel="GSD")
left.xaxis.set_major_formatter("{x:,.0f}")
for name, rows in (("GSD", order), ("lowest confidence", np.argsort(evidence.confidences))):
    right.plot(is_wrong[rows].cumsum(), label=name)
right.plot([0, len(order)], [0, is_wrong.sum()], "--", color="grey", label="random")
right.set(xlabel="segments transcribed", ylabel="wrong guesses corrected")
right.legend()
figure

# %% [markdown]
# ## Exercise
#
# Take the counts out of the measure: mark a state only if its GSD is low among states that were seen about as often.
# Does that find more wrong guesses? Compare yours with `asrcore.selection.gsd.CorrectedGSD`. And is finding wrong
# guesses the same as improving the model?
