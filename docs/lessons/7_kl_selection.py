# %% [markdown]
# # 7. Selection by distribution matching
#
# We can afford to transcribe 40 of the pool's 600 queries. Which? Wu, He and Lv, in *An Active Learning Approach to
# Task Adaptation*, choose a set whose names are distributed like those that the task needs most.
#
# Without transcripts, all we know of utterance $u$ is the posterior $PP(w \mid u)$ of each name $w$ in its 3-best list.

# %%
import numpy as np

from asrcore.report.style import new_figure
from asrcore.selection import matching
from asrcore.selection.greedy import Bags
from asrcore.textbook import selection as plain
from asrcore.textbook.classroom import agree, demo_corpus, demo_model, demo_pool, show

pool, names = demo_pool("pool"), demo_model().grammar.names
posteriors = np.zeros((len(pool.ids), len(names)))
for row, result in zip(posteriors, pool.results.values(), strict=True):
    for hypothesis in result.hypotheses[:3]:
        row[names.index(hypothesis.text)] = hypothesis.posterior
posteriors /= posteriors.sum(axis=1, keepdims=True)
is_doubtful = posteriors.max(axis=1) <= 0.9
print(f"{is_doubtful.mean():.0%} of the pool is doubtful")

# %% [markdown]
# ## The target
#
# The mean of $PP$ over the pool, $P_\text{occ}$, says which names are asked for. Its mean over the doubtful utterances,
# $P_\text{con}$, says which are confused. The target leans toward the second, with $\alpha = 0.2$:
#
# $$P_\text{task} = \alpha P_\text{occ} + (1 - \alpha) P_\text{con}.$$
#
# A set $S$ has the distribution $P_S$, the mean of its $PP$, and should lie close to the target by the divergence
#
# $$\mathrm{KL}(P_S \| P_\text{task}) = \sum_w P_S(w) \log \frac{P_S(w)}{P_\text{task}(w)}.$$

# %%
show(plain.task_distribution, plain.kl_divergence)
task = plain.task_distribution(posteriors)

# %% [markdown]
# ## Stage one: for the person
#
# Again and again, add the doubtful utterance that leaves the divergence lowest.

# %%
show(plain.greedy_kl)
doubtful, nothing = np.flatnonzero(is_doubtful), np.zeros(len(names))
chosen, objective = plain.greedy_kl(posteriors, task, nothing, list(doubtful), budget=40)

# %% [markdown]
# That tries every name of every candidate at every step. For $n$ utterances with the summed posteriors $c$,
#
# $$\mathrm{KL} = \frac1n \sum_w c_w \log \frac{c_w}{P_\text{task}(w)} - \log n.$$
#
# Every candidate adds 1 to $n$ and changes only three terms of the sum, so the library looks at only those. It takes
# the same steps.

# %%
bags = Bags.of(({w: row[w] for w in np.flatnonzero(row)} for row in posteriors), {w: w for w in range(len(names))})
agree(matching.task_distribution(bags, is_doubtful, 0.2, len(names)), task, within=1e-9)
agree(matching.match(bags, task, nothing, doubtful, limit=40).objective, objective, within=1e-6)

# %% [markdown]
# ## Stage two: for the machine
#
# The person's answers replace the posteriors, and the match gets worse. Confident utterances, labelled with their top
# hypotheses at no cost, are then added for as long as one brings $P_S$ closer. An answer may be a name that no list
# held, so the target is smoothed first.

# %%
truth = demo_corpus("pool").transcripts()
counts = np.bincount([names.index(truth[pool.ids[row]]) for row in chosen], minlength=len(names)).astype(float)
target, guesses = matching.smoothed(task, counts, len(posteriors)), np.eye(len(names))[posteriors.argmax(axis=1)]
added, later = plain.greedy_kl(guesses, target, counts, list(np.flatnonzero(~is_doubtful)))
print(f"stage two adds {len(added)} utterances")

# %%
figure = new_figure()
left, right = figure.subplots(1, 2)
shuffled = np.random.default_rng(0).permutation(doubtful)[:40]
left.plot(range(1, 41), objective, label="stage one")
left.plot(range(40, 41 + len(later)), [plain.kl_divergence(counts, target), *later], label="stage two")
left.plot(range(1, 41), [plain.kl_divergence(c, task) for c in posteriors[shuffled].cumsum(axis=0)], label="random")
left.set(xlabel="utterances", ylabel="KL divergence (nats)")
left.legend()
top, both = np.argsort(-target)[:12], counts + guesses[added].sum(axis=0)
right.barh([names[w] for w in top], target[top], color="silver", label="target")
right.plot(both[top] / both.sum(), range(12), "o", label="both stages")
right.set(xlabel="share of the utterances", ylim=(11.6, -0.6))
right.legend()
figure

# %% [markdown]
# ## Exercise
#
# A lower divergence is only a means. Does it give a better model? Run this, and read the intervals in
# `kl/report.html` before you answer.
#
# ```python
# from asrcore import simulate
#
# corpora = demo_corpus("pool"), demo_corpus("test")
# simulate(demo_model(), *corpora, methods=["kl", "kl-random"], budgets=[40], seeds=3, out="kl")
# ```
