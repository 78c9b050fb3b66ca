# %% [markdown]
# # 3. Viterbi and forward-backward
#
# A phone is three states in a row. At each frame a path stays in its state or moves on, and the state's mixture scores
# the frame. Chaining the phones of a transcript, with optional silence, gives a hidden Markov model. A path $s$ has
#
# $$p(x, s) = \prod_t a(s_{t-1}, s_t) \, p(x_t \mid s_t),$$
#
# where $a(i, j)$ is the probability of going from state $i$ to state $j$. We use a small model of the demo corpus.

# %%
import numpy as np

from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.phones import MOST_STATES, POSITIONS
from asrcore.report.style import new_figure
from asrcore.search.alignment import Alignment, transcript_graph
from asrcore.search.compile import compile_graph
from asrcore.search.forward_backward import state_posteriors
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.textbook import hmm as plain
from asrcore.textbook.classroom import agree, aligned_speech, demo_model, show

model = demo_model()
model

# %%
frames, truth = aligned_speech("test")["test01_02"]
graph = compile_graph(transcript_graph([truth.words])[0], model.lexicon, model.tree, model.pauses)
hmm, nodes = plain.hmm_of(graph, model.stay)
states = graph.nodes["state"][nodes]
scores = log_likelihoods(model.base.plain, frames)[:, states].astype(float)
print(truth.words, f"{len(frames)} frames, {len(states)} states")

# %% [markdown]
# ## The best path
#
# There are far too many paths to try. But the future depends only on the present state, so of all the paths that are
# in state $j$ at time $t$, only the best can go on to win. Its probability is
#
# $$\delta_t(j) = \max_i \delta_{t-1}(i) \, a(i, j) \, p(x_t \mid j).$$
#
# We note the best $i$ each time, and trace back from the end. Logarithms keep the products from underflowing.

# %%
show(plain.viterbi)
path, best = plain.viterbi(hmm, scores)

# %% [markdown]
# ## All paths
#
# A sum in place of the maximum gives $\alpha_t(j) = p(x_1 \dots x_t, s_t = j)$. The same from the other end gives
# $\beta_t(i) = p(x_{t+1} \dots x_T \mid s_t = i)$:
#
# $$\alpha_t(j) = \sum_i \alpha_{t-1}(i) \, a(i, j) \, p(x_t \mid j), \qquad
# \beta_t(i) = \sum_j a(i, j) \, p(x_{t+1} \mid j) \, \beta_{t+1}(j).$$
#
# A path through $j$ at $t$ is any way there and any way on, so $\gamma_t(j) = \alpha_t(j) \beta_t(j) / p(x)$. These
# are the shares that EM needs. Training with them is Baum-Welch; training with the best path alone is Viterbi training.

# %%
show(plain.forward_backward)
gamma, total = plain.forward_backward(hmm, scores)
print(f"the best path holds {np.exp(best - total):.1%} of the probability")

# %% [markdown]
# The library's search visits only the arcs that exist. With no pruning it gives the same numbers.

# %%
exact = SearchSettings(lm_weight=1.0, word_penalty=0.0, beam=1e5)
trellis = Search(model.acoustics(), exact).run(graph, frames, keep_all=True)
assert Alignment.of(trellis).states.tolist() == states[path].tolist()
agree(-trellis.cost, best, within=0.1)

posteriors, found = state_posteriors(trellis, beam=30.0), np.zeros((len(frames), model.tree.state_count))
found[posteriors.frames, posteriors.states] = posteriors.weights
agree(found, gamma @ np.eye(model.tree.state_count)[states], within=0.01)
Alignment.of(trellis)

# %% [markdown]
# The posteriors are very sharp, because the model wrongly takes overlapping frames for independent evidence. Dividing
# the scores by 10 shows where the boundaries are really in doubt. The red line is the best path.

# %%
figure, rows = new_figure(height=5), list(dict.fromkeys(path))
steps = graph.nodes["label"][nodes[rows]]
firsts = np.flatnonzero(steps % MOST_STATES == 0)
for axes, divisor in zip(figure.subplots(1, 2), (1, 10), strict=True):
    axes.imshow(plain.forward_backward(hmm, scores / divisor)[0][:, rows].T, aspect="auto", cmap="Blues")
    axes.plot([rows.index(state) for state in path], color="orangered", linewidth=1)
    axes.set_yticks(firsts, [model.tree.phones.names[step // MOST_STATES // POSITIONS] for step in steps[firsts]])
    axes.set(title=f"posteriors with scores / {divisor}", xlabel="frame")
figure

# %% [markdown]
# ## Exercise
#
# Align the same frames with a wrong transcript, such as `("south", "beach")`. A path is still found. Invent a measure
# that tells the two cases apart, and compare it with `asrcore.training.screening`.
