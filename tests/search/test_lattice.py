"""Lattices, N-best lists and link posteriors against brute force."""

from math import inf

import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.search.alignment import Alignment
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import MOST_HYPOTHESES, best_paths
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.textbook.search import beam_search


def searched(toy, graph, frames, lattice_beam, penalty=0.0):
    settings = SearchSettings(2.0, penalty, 1e4, 10**6, lattice_beam)
    trellis = Search(toy.acoustics, settings).run(graph, frames)
    lattice = Lattice.of(trellis, settings)
    return trellis, lattice, lattice.costs(settings)


def words_of(lattice, links):
    return tuple(lattice.words[word] for word in lattice.links["word"][links] if word >= 0)


def nbest(trellis, lattice, costs, count):
    paths = best_paths(lattice, costs, count)
    assert len({words_of(lattice, path.links) for path in paths}) == len(paths)
    return {words_of(lattice, path.links): trellis.cost + path.cost - paths[0].cost for path in paths}


def every_path(lattice, node=0):
    if node == len(lattice.frames) - 1:
        yield []
    for link in np.flatnonzero(lattice.links["source"] == node):
        yield from ([link, *rest] for rest in every_path(lattice, lattice.links["target"][link]))


@pytest.mark.parametrize("penalty", [0.0, 0.7])
@pytest.mark.parametrize("count", [12, 40])
def test_every_name_gets_its_exact_cost(toy, count, penalty):
    graph, (frames, scores) = toy.graph(toy.names), toy.noise(count)
    expected = {words: cost + penalty * len(words) for words, cost in beam_search(graph, toy.stay, scores, 2.0).items()}
    assert nbest(*searched(toy, graph, frames, 1e3, penalty), 50) == pytest.approx(expected, abs=2e-3)


def test_the_lattice_beam_keeps_exactly_the_names_within_it(toy):
    graph, (frames, scores) = toy.graph(toy.names), toy.noise(30)
    exact = beam_search(graph, toy.stay, scores, 2.0)
    costs = list(exact.values())
    found = nbest(*searched(toy, graph, frames, (costs[3] + costs[4]) / 2 - costs[0]), 50)
    assert found == pytest.approx(dict(list(exact.items())[:4]), abs=2e-3)


def test_homophones_differ_by_their_priors_alone(toy):
    found = nbest(*searched(toy, toy.graph(toy.names), toy.noise(25)[0], 1e3), 50)
    assert found["ab",] - found["abb",] == pytest.approx(np.log(5 / 2), abs=1e-3)


@pytest.mark.parametrize("order", [1, 3])
def test_sentences_never_cost_less_than_they_truly_do(toy, order):
    """Between words the lattice keeps only the best start time, so a rival's cost is an upper bound."""
    graph, (frames, scores) = toy.graph(toy.ngrams(order)), toy.noise(9)
    exact, found = beam_search(graph, toy.stay, scores, 2.0), nbest(*searched(toy, graph, frames, 8.0), 20)
    assert min(found.values()) == pytest.approx(min(exact.values()), abs=2e-3)
    assert len(found) == 20 and all(cost >= exact[words] - 2e-3 for words, cost in found.items())
    assert sum(found.get(words, inf) < exact[words] + 2e-3 for words in list(exact)[:10]) >= 8


def test_a_paths_language_cost_is_its_names_prior_pronunciations_and_pauses(toy):
    graph, (frames, _) = toy.graph(toy.names), toy.noise(30)
    _, lattice, costs = searched(toy, graph, frames, 1e3)
    paths = best_paths(lattice, costs, 50)
    path = next(path for path in paths if words_of(lattice, path.links) == ("abc",))
    ends_in_pause = lattice.links["word"][path.links[-1]] < 0
    expected = -np.log(toy.names.priors[toy.names.names.index("abc")] * 0.5 * toy.pauses[""] ** ends_in_pause)
    assert lattice.links["language"][path.links].sum() == pytest.approx(expected, abs=2e-3)


def test_the_best_paths_word_times_are_the_alignments(toy):
    trellis, lattice, costs = searched(toy, toy.graph(toy.ngrams(3)), toy.speak(toy.graph("ba abc c ba"))[0], 0.0)
    alignment, links = Alignment.of(trellis), best_paths(lattice, costs, 1)[0].links
    spoken, spans = lattice.links[links][lattice.links["word"][links] >= 0], alignment.word_spans()
    assert words_of(lattice, links) == alignment.words and len(alignment.words) > 1
    assert lattice.frames[spoken["source"]].tolist() == spans.starts.tolist()
    assert lattice.frames[spoken["target"]].tolist() == spans.ends.tolist()


def test_nbest_and_posteriors_match_walking_every_path(toy):
    _, lattice, costs = searched(toy, toy.graph(toy.ngrams(2)), toy.noise(12)[0], 7.0)
    strings, mass, total = {}, np.zeros(len(costs)), 0.0
    for path in every_path(lattice):
        cost, words = float(costs[path].sum()), words_of(lattice, path)
        strings[words] = min(strings.get(words, inf), cost)
        mass[path] += np.exp(-cost)
        total += np.exp(-cost)
    assert len(strings) > 5
    np.testing.assert_allclose(lattice.posteriors(costs), mass / total, atol=1e-4)
    for count in (1, 5, MOST_HYPOTHESES):
        paths = best_paths(lattice, costs, count)
        assert [path.cost for path in paths] == pytest.approx(sorted(strings.values())[:count], abs=1e-3)
        assert all(strings[words_of(lattice, path.links)] == pytest.approx(path.cost, abs=1e-3) for path in paths)


@pytest.mark.parametrize("count", [0, MOST_HYPOTHESES + 1])
def test_an_absurd_list_is_refused(one_toy, count):
    _, lattice, costs = searched(one_toy, one_toy.graph("a"), one_toy.noise(9)[0], 1.0)
    with pytest.raises(UserError, match="cannot list"):
        best_paths(lattice, costs, count)
