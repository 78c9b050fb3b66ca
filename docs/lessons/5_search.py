# %% [markdown]
# # 5. Beam search and lattices
#
# Recognition seeks the words $w$ that maximise $p(w \mid x) \propto p(x \mid w) \, p(w)$. Every name, spelt in phones
# and then in tied states, is a path through one graph, and Viterbi finds the best. We use costs, which are negative
# logarithms, and divide the acoustic one by a weight $\kappa$, because frames are not independent:
#
# $$\text{cost}(w) = -\frac1\kappa \log p(x \mid w) - \log p(w).$$
#
# In the code, $\kappa$ is `lm_weight`.

# %%
import numpy as np

import asrcore
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.report.explain_plots import plot_lattice, plot_trellis
from asrcore.report.style import new_figure
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import best_paths
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.textbook import search as plain
from asrcore.textbook.classroom import agree, aligned_speech, demo_corpus, demo_model, demo_pool, show

model, test = demo_model(), demo_pool("test")
graph, speech = test.recognizer.graph, aligned_speech("test")
doubtful = min(list(speech)[:50], key=lambda id: abs(test.results[id].confidence - 0.5))
frames, truth = speech[doubtful]
print(truth.words, f"in a graph of {len(graph.nodes):,} nodes")

# %% [markdown]
# ## Tokens and the beam
#
# A token is a path so far: a node, its words and its cost. At each frame every token moves along every arc, and where
# two meet, the cheaper survives. A token that costs a **beam** more than the frame's best is unlikely to catch up, so
# it is dropped. This version keeps tokens with different words apart, so it ends with a list of the best strings.

# %%
show(plain.beam_search)
costs = plain.beam_search(graph, model.stay, log_likelihoods(model.base.plain, frames), lm_weight=14.0, beam=25.0)

# %% [markdown]
# The list stands in for the sum over all strings in Bayes' rule, which gives each string a posterior. The first is the
# recogniser's confidence.
#
# $$p(w \mid x) \approx \frac{e^{-\text{cost}(w)}}{\sum_{w'} e^{-\text{cost}(w')}}$$

# %%
show(plain.posteriors)
for words, posterior in list(plain.posteriors(costs).items())[:5]:
    print(f"{posterior:.3f}  {' '.join(words)}")

# %% [markdown]
# ## Lattices
#
# For sentences, strings multiply too fast to keep apart. The library keeps one token for each node, but where paths
# meet it notes the losers, and by how much they lost. From those notes it makes a **lattice**: a small graph of words
# with times and costs. The lattice's best paths are the same list.

# %%
settings = SearchSettings(lm_weight=14.0, word_penalty=0.0, beam=25.0, max_active=10**6, lattice_beam=8.0)
trellis = Search(model.acoustics(), settings).run(graph, frames)
lattice = Lattice.of(trellis, settings)
paths = best_paths(lattice, lattice.costs(settings), 3)
strings = [tuple(lattice.words[word] for word in lattice.links["word"][path.links] if word >= 0) for path in paths]
agree([trellis.cost + path.cost - paths[0].cost for path in paths], [costs[words] for words in strings], within=0.01)

# %% [markdown]
# `explain` keeps what each stage made of an utterance, under the model's own settings. Its lattice has the rivals side
# by side. Its N-best list has flatter posteriors, because the costs are scaled down to make the confidence honest.

# %%
heard = asrcore.explain(model, demo_corpus("test"), id=doubtful).heard
plot_lattice(heard)

# %%
heard.result

# %% [markdown]
# ## What the beam buys
#
# Blue are the tokens, by how far each lies behind its frame's best. The red path won in the end, though it did not
# always lead.

# %%
plot_trellis(heard)

# %% [markdown]
# Where it rises, a narrow beam would have lost it: a search error. These vanish long before the work stops growing.

# %%
beams, work, found = [2, 4, 6, 8, 12, 16, 24, 40], [], []
for beam in beams:
    search = Search(model.acoustics(), SearchSettings(lm_weight=14.0, beam=beam, max_active=10**6))
    trellises = [search.run(graph, x, keep_all=True, insist=False) for x, _ in list(speech.values())[::8]]
    work.append(np.mean([len(each.tokens) / each.frame_count for each in trellises]))
    found.append([each.cost for each in trellises])

figure = new_figure(height=3)
left, right = figure.subplots(1, 2)
left.plot(beams, work, "o-")
left.set(xlabel="beam", ylabel="tokens a frame")
right.plot(beams, 100 * (abs(np.array(found) - found[-1]) > 0.01).mean(axis=1), "o-")
right.set(xlabel="beam", ylabel="search errors (%)")
figure

# %% [markdown]
# ## Exercise
#
# Compute the posteriors with `lm_weight` 1 and 50, scaling the beam to match. All names are equally likely here, so why
# does the weight matter? Over the test set, which weight makes the mean confidence equal the accuracy?
