"""Viterbi and forward-backward against the textbook's, and those against every path and hmmlearn."""

import itertools
from typing import ClassVar

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.stats import norm

from asrcore.phones import FIRST, ONLY, POSITIONS, SILENCE
from asrcore.search import viterbi as library
from asrcore.search.alignment import Alignment, transcript_graph
from asrcore.search.forward_backward import state_posteriors
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import best_paths
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.textbook.hmm import Hmm, forward_backward, hmm_of, viterbi
from asrcore.textbook.search import beam_search

EXACT = SearchSettings(lm_weight=1.0, word_penalty=0.0, beam=1e4, max_active=10**6, lattice_beam=4.0)


def test_the_textbook_agrees_with_trying_every_path():
    rng = np.random.default_rng(0)
    hmm, scores = Hmm(rng.normal(size=3), rng.normal(size=(3, 3)), rng.normal(size=3)), rng.normal(size=(6, 3))
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    moves = hmm.move[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    each = hmm.start[paths[:, 0]] + moves + scores[np.arange(6), paths].sum(axis=1) + hmm.end[paths[:, -1]]
    path, best = viterbi(hmm, scores)
    assert path.tolist() == paths[each.argmax()].tolist() and best == pytest.approx(each.max())
    gamma, total = forward_backward(hmm, scores)
    assert total == pytest.approx(np.log(np.exp(each).sum()))
    np.testing.assert_allclose(gamma, np.tensordot(np.exp(each - total), np.eye(3)[paths], 1))


def test_the_textbook_agrees_with_hmmlearn():
    rng = np.random.default_rng(1)
    peer, frames = GaussianHMM(4), rng.normal(size=(50, 1))
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4)
    peer.means_, peer.covars_ = rng.normal(size=(4, 1)), np.ones((4, 1))
    hmm, scores = Hmm(np.log(peer.startprob_), np.log(peer.transmat_), np.zeros(4)), norm.logpdf(frames, peer.means_.T)
    gamma, total = forward_backward(hmm, scores)
    np.testing.assert_allclose(gamma, peer.predict_proba(frames), atol=1e-9)
    assert total == pytest.approx(peer.score(frames))
    assert viterbi(hmm, scores)[0].tolist() == peer.predict(frames).tolist()


@pytest.mark.parametrize("transcript", ["", "a", "ba c abc", "c c unheard a"])
@pytest.mark.parametrize("count", [16, 32, 33, 100])
def test_alignment_and_posteriors_match_the_textbook(toy, transcript, count):
    graph, (frames, scores) = toy.graph(transcript), toy.noise(count)
    hmm, nodes = hmm_of(graph, toy.stay)
    states = graph.nodes["state"][nodes]
    trellis = Search(toy.acoustics, EXACT).run(graph, frames, keep_all=True)
    path, best = viterbi(hmm, scores[:, states])
    assert trellis.complete and -trellis.cost == pytest.approx(best, abs=2e-3)
    alignment = Alignment.of(trellis)
    assert alignment.states.tolist() == states[path].tolist() and alignment.words == tuple(transcript.split())

    found, posteriors = np.zeros(scores.shape), state_posteriors(trellis, beam=30.0)
    found[posteriors.frames, posteriors.states] = posteriors.weights
    expected = forward_backward(hmm, scores[:, states])[0] @ np.eye(toy.tree.state_count)[states]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_many_utterances_at_once_get_the_paths_that_each_gets_alone(toy):
    graph, (frames, _) = toy.graph(*transcript_graph([["a", "ba"], ["abc"] * 9, ["c"]])), toy.noise(70)
    offsets, starts = np.array([0, 30, 35, 35, 50, 70]), np.array([0, 1, 2, -1, 2])  # too short, empty, unwanted
    search = Search(toy.acoustics, EXACT)
    paths, costs = search.run_many(graph, frames, offsets, starts)
    assert np.isnan(costs[1:4]).all() and (paths[30:50] == -1).all()
    for u in (0, 4):
        trellis = search.run(graph, frames[offsets[u] : offsets[u + 1]], starts[u])
        alone = Alignment.of(trellis)
        assert paths[offsets[u] : offsets[u + 1]].T.tolist() == [alone.states.tolist(), alone.steps.tolist()]
        assert costs[u] == pytest.approx(trellis.cost)


def test_phones_and_words_get_their_true_times(toy):
    graph = toy.graph("c c ba a abc")
    frames, nodes = toy.speak(graph)
    alignment = Alignment.of(Search(toy.acoustics, EXACT).run(graph, frames))
    sharp = Alignment(graph.nodes["state"][nodes], graph.nodes["label"][nodes], alignment.words)
    units, words = sharp.unit_spans(), sharp.word_spans()
    spoken = units.labels // POSITIONS != SILENCE
    assert words.starts.tolist() == units.starts[spoken & np.isin(units.labels % POSITIONS, (FIRST, ONLY))].tolist()
    assert len(words.starts) == 5 and (words.ends - words.starts).sum() == (sharp.phones != SILENCE).sum()
    assert (alignment.phones == sharp.phones).mean() > 0.7


@pytest.mark.parametrize("penalty", [0.0, 1.5, -0.5])
def test_the_best_sentence_under_a_weight_and_a_penalty(toy, penalty):
    graph, (frames, scores) = toy.graph(toy.ngrams(3)), toy.noise(8)
    costs = {words: cost + penalty * len(words) for words, cost in beam_search(graph, toy.stay, scores, 0.3).items()}
    trellis = Search(toy.acoustics, SearchSettings(0.3, penalty, 1e4, 10**6, 0.0)).run(graph, frames)
    assert trellis.cost == pytest.approx(min(costs.values()), abs=2e-3)
    assert costs[Alignment.of(trellis).words] == pytest.approx(trellis.cost, abs=2e-3)


@pytest.mark.parametrize("limit", [{"beam": 5.0}, {"beam": 50.0, "max_active": 20}])
def test_pruning_saves_work_and_never_beats_the_exact_search(toy, limit):
    graph, (frames, _) = toy.graph(toy.ngrams(3)), toy.noise(60)
    exact = Search(toy.acoustics, EXACT).run(graph, frames, keep_all=True)
    settings = SearchSettings(lm_weight=1.0, word_penalty=0.0, **limit)
    pruned = Search(toy.acoustics, settings).run(graph, frames, keep_all=True)
    assert len(pruned.tokens) < len(exact.tokens) / 2 and pruned.cost >= exact.cost - 1e-3


class LookingAhead(SearchSettings, frozen=True):
    look_ahead: ClassVar[float] = 2.0


def test_looking_ahead_keeps_the_tokens_whose_outlook_is_within_the_beam(toy):
    graph, (frames, scores) = toy.graph(toy.ngrams(3)), toy.noise(2)
    exact, pruned = (
        Search(toy.acoustics, settings).run(graph, frames, keep_all=True, insist=False).tokens
        for settings in (EXACT, LookingAhead(lm_weight=1.0, word_penalty=0.0, beam=4.0))
    )
    first, kept = (each[(each["frame"] == 0) & (graph.nodes["state"][each["node"]] >= 0)] for each in (exact, pruned))
    outlook = first["cost"] - 2 * scores[1, graph.nodes["state"][first["node"]]]
    expected = first["node"][(outlook <= outlook.min() + 4) | (first["cost"] == 0)]
    assert sorted(kept["node"]) == sorted(expected) and len(expected) < len(first)


def test_the_visited_part_of_a_graph_holds_the_lattices_paths_at_their_costs(toy):
    graph, (frames, _) = toy.graph(toy.ngrams(3)), toy.noise(12)
    search = Search(toy.acoustics, EXACT)
    whole = search.run(graph, frames)
    part = search.run(whole.visited(), frames)
    assert len(part.graph.nodes) < len(graph.nodes) and part.cost == pytest.approx(whole.cost, abs=1e-4)
    lattices = Lattice.of(whole, EXACT), Lattice.of(part, EXACT)
    before, after = ([path.cost for path in best_paths(each, each.costs(EXACT), 20)] for each in lattices)
    assert np.diff(after) == pytest.approx(np.diff(before), abs=1e-3)


@pytest.mark.parametrize("count", [0, 1, 9])
def test_too_few_frames_give_a_partial_path_that_is_flagged(toy, count):
    trellis = Search(toy.acoustics, EXACT).run(toy.graph("a abc abc abc"), toy.noise(count)[0])
    alignment = Alignment.of(trellis)
    assert not trellis.complete and np.isfinite(trellis.cost) and len(alignment.states) == count
    assert alignment.words in ((), ("a",), ("a", "abc"))
    lattice = Lattice.of(trellis, EXACT)
    assert lattice.frames[-1] == count
    labels = lattice.links["word"][best_paths(lattice, lattice.costs(EXACT), 3)[0].links]
    assert tuple(lattice.words[word] for word in labels if word >= 0) == alignment.words


def test_a_beam_that_lets_nothing_start_is_flagged(one_toy):
    settings = SearchSettings(beam=1e-3)
    trellis = Search(one_toy.acoustics, settings).run(one_toy.graph(one_toy.names), one_toy.noise(20)[0])
    lattice = Lattice.of(trellis, settings)
    assert not trellis.complete and len(best_paths(lattice, lattice.costs(settings), 3)) == 1


def test_an_input_that_overflows_the_arena_loses_nothing(one_toy):
    graph = one_toy.graph(one_toy.ngrams(2))
    room = len(library._arena(len(graph.nodes)).tokens)
    frames, _ = one_toy.noise(2 * room // len(graph.nodes))
    search = Search(one_toy.acoustics, EXACT)
    compacted, whole = search.run(graph, frames), search.run(graph, frames, keep_all=True)
    assert len(whole.tokens) > room > 2 * len(compacted.tokens)
    assert compacted.cost == whole.cost and np.array_equal(compacted.best_path(), whole.best_path())
    lattices = Lattice.of(compacted, EXACT), Lattice.of(whole, EXACT)
    small, large = ([path.cost for path in best_paths(each, each.costs(EXACT), 20)] for each in lattices)
    assert small == pytest.approx(large, abs=0.02)


@pytest.mark.parametrize("frames", [np.zeros((5, 4)), np.zeros(3), np.full((5, 3), np.nan)])
def test_frames_that_a_kernel_must_not_see_are_refused(one_toy, frames):
    with pytest.raises(ValueError, match="frames"):
        Search(one_toy.acoustics, EXACT).run(one_toy.graph("a"), frames)


def test_scores_that_overflow_end_the_path_where_it_was(one_toy):
    frames, _ = one_toy.noise(20)
    frames[10] = 1e25
    trellis = Search(one_toy.acoustics, EXACT).run(one_toy.graph("abc"), frames, keep_all=True)
    assert not trellis.complete and (trellis.tokens["back"] < np.arange(len(trellis.tokens))).all()
