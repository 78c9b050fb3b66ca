# %% [markdown]
# # 4. Tying
#
# The mouth is always on its way from one phone to the next, so a phone sounds different beside different neighbours.
# But 40 phones make 64,000 triphones, most of them never heard in training. A decision tree sorts the contexts of each
# HMM state into a few groups that share one mixture. Since it asks about sets of phones, an unheard context reaches a
# leaf too.
#
# We take the frames of the first state of AX, and the phone to the left of each.

# %%
import numpy as np

from asrcore.acoustic.tree import LEFT, Tree
from asrcore.estimation.statistics import class_statistics
from asrcore.estimation.tying import Contexts, grow_tree
from asrcore.phones import MOST_STATES, POSITIONS, SILENCE
from asrcore.report.model_plots import plot_tree
from asrcore.report.style import new_figure
from asrcore.textbook import tying as plain
from asrcore.textbook.classroom import aligned_speech, demo_model, show

phones = demo_model().tree.phones
centre, frames, neighbours = phones.index["AX"], [], []
for values, alignment in aligned_speech("train").values():
    units, starts, ends = alignment.unit_spans()
    left = np.repeat(np.append(SILENCE, units[:-1] // POSITIONS), ends - starts)
    own = (alignment.phones == centre) & (alignment.steps % MOST_STATES == 0)
    frames.append(values[own])
    neighbours.append(left[own])
frames, neighbours = np.concatenate(frames), np.concatenate(neighbours)

# %% [markdown]
# ## The worth of a question
#
# Fit one Gaussian to the $n$ frames of a leaf. Its variance is $v_i = \frac1n \sum_t (x_{ti} - m_i)^2$, so the sum of
# $(x_{ti} - m_i)^2 / v_i$ over the frames is just $n$, and the log-likelihood is
#
# $$L = -\frac n2 \sum_i (\log 2 \pi v_i + 1).$$
#
# A question gains $L_\text{yes} + L_\text{no} - L$. Only counts, sums and squares are needed, so the library reads the
# speech once, and then grows the tree greedily, always making the split that gains most.

# %%
show(plain.leaf_likelihood, plain.split_gain, plain.best_question)
classes = {
    "stop": "P T K B D G",
    "sibilant": "S Z SH ZH CH JH",
    "made with the lips": "P B M F V W",
    "liquid or glide": "L R W Y",
    "voiceless": "P T K F TH S SH CH HH",
}
questions = np.array([np.isin(phones.names, members.split()) for members in classes.values()])
best, gain = plain.best_question(frames, neighbours, questions)
print(f"the best class is {list(classes)[best]!r}, which gains {gain:.0f} on {len(frames)} frames")

# %%
figure, yes = new_figure(), questions[best][neighbours]
bars, cloud = figure.subplots(1, 2)
bars.barh(list(classes), [max(plain.split_gain(frames, question[neighbours]), 0) for question in questions])
bars.set_xlabel("gain in log-likelihood")
for answer, side in (("no", ~yes), ("yes", yes)):
    cloud.plot(*frames[side][:, [13, 14]].T, ".", label=answer, alpha=0.6)
cloud.set(xlabel="slope of c0", ylabel="slope of c1", title=f"left phone: {list(classes)[best]}?")
cloud.legend()
figure

# %% [markdown]
# Given the same questions and one split to make, the library divides the contexts in the same way.

# %%
seen, context = np.unique(neighbours, return_inverse=True)
values = np.array([(left, centre, SILENCE, 0) for left in seen])
contexts = Contexts(values, np.zeros(len(seen), int), class_statistics(frames, context, len(seen)))
stumps, only_left = Tree.monophones(phones, [3] * len(phones)), np.tile(np.arange(4) == LEFT, (len(phones), 1))
_, state_of = grow_tree(stumps, contexts, questions, only_left, stumps.state_count + 1)
assert len(set(state_of)) == len(set(zip(state_of[context], yes, strict=True))) == 2
for state in np.unique(state_of):
    print(f"tied state {state} follows", *(phones.names[left] for left in seen[state_of == state]))

# %% [markdown]
# Training needs no phonetician: it makes its questions by clustering the phones that sound alike. It may also ask about
# the right phone and the position in the word. This is the tree that it grew for the same state.

# %%
plot_tree(demo_model(), "AX", 0)

# %% [markdown]
# ## Exercise
#
# Ask about the left phone for the last state of AX, and compare the gains. Then split the frames at random. The gain
# is still positive: how does its size depend on the number of dimensions, and when should a tree stop growing?
