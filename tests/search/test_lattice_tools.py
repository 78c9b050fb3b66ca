"""Every operation on a lattice, against the list of all its paths."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from asrcore.language.kneser_ney import estimate
from asrcore.search.confusion import confusion_network
from asrcore.search.graph import PAUSE
from asrcore.search.lattice import LINK, Lattice
from asrcore.search.nbest import best_paths
from asrcore.search.pruning import oracle_errors, pruned
from asrcore.search.rescoring import Rescorer
from asrcore.search.viterbi import SearchSettings

WORDS = ("a", "b", "c", "d")
SETTINGS = SearchSettings(lm_weight=2.0, word_penalty=0.3, lattice_beam=1000.0)
seeds = pytest.mark.parametrize("seed", range(12))


def lattice_of(links, words=WORDS):
    links = np.array(sorted(links, key=lambda link: link[1]), LINK)
    return Lattice(10 * np.arange(links["target"].max() + 1, dtype=np.int32), links, words)


def random_lattice(seed, nodes=7):
    rng = np.random.default_rng(seed)
    sources = [(s, t) for t in range(1, nodes) for s in [t - 1, *rng.integers(max(t - 3, 0), t, 2)]]
    return lattice_of((s, t, rng.choice([PAUSE, 0, 1, 2, 3]), *rng.uniform(0, 2 * (t - s), 2)) for s, t in sources)


def all_paths(lattice, node=0):
    """Each path's links."""
    if node == len(lattice.frames) - 1:
        return [[]]
    leaving = np.flatnonzero(lattice.links["source"] == node)
    return [[link, *rest] for link in leaving for rest in all_paths(lattice, lattice.links["target"][link])]


def spoken(lattice, path):
    return tuple(lattice.words[word] for word in lattice.links["word"][path] if word >= 0)


def scored_paths(lattice):
    costs = lattice.costs(SETTINGS)
    return sorted((float(costs[path].sum()), spoken(lattice, path)) for path in all_paths(lattice))


def string_posteriors(lattice):
    found = Counter()
    for cost, words in scored_paths(lattice):
        found[words] += math.exp(-cost)
    return {words: weight / found.total() for words, weight in found.items()}


def network_of(lattice):
    costs = lattice.costs(SETTINGS)
    return confusion_network(lattice, lattice.posteriors(costs), best_paths(lattice, costs, 1)[0].links)


@seeds
def test_pruning_keeps_exactly_the_links_of_paths_within_the_beam(seed):
    lattice = random_lattice(seed)
    costs, paths = lattice.costs(SETTINGS), all_paths(lattice)
    best = min(costs[path].sum() for path in paths)
    wanted = sorted({link for path in paths if costs[path].sum() <= best + 1.5 for link in path})
    small = pruned(lattice, costs, 1.5)
    assert 0 < len(wanted) < len(costs)
    assert small.links["acoustic"].tolist() == lattice.links["acoustic"][wanted].tolist()
    for end in ("source", "target"):
        assert small.frames[small.links[end]].tolist() == lattice.frames[lattice.links[end][wanted]].tolist()


@seeds
def test_oracle_is_the_least_distance_of_any_path(seed):
    lattice, rng = random_lattice(seed), np.random.default_rng(seed)
    strings = string_posteriors(lattice)
    for length in range(9):
        said = rng.choice([*WORDS, "unheard"], length).tolist()
        assert oracle_errors(lattice, said) == min(Levenshtein.distance(said, words) for words in strings)


@seeds
def test_a_winner_has_the_posterior_of_the_paths_through_it(seed):
    links = random_lattice(seed).links
    links["word"], links["language"][::3] = np.arange(len(links)), -1.0
    lattice = Lattice(10 * np.arange(7, dtype=np.int32), links, tuple(range(len(links))))
    network, strings = network_of(lattice), string_posteriors(lattice)
    best = network.winners()
    expected = [sum(share for words, share in strings.items() if word in words) for word in best.word]
    assert expected
    assert best.posterior == pytest.approx(expected, abs=0.02)
    assert np.bincount(network.slot, network.posterior).max() <= 1 + 1e-6


def test_minimum_risk_comes_close_to_that_of_the_best_of_all_strings():
    every = [words for length in range(6) for words in itertools.product(WORDS, repeat=length)]
    totals = np.zeros(3)
    for seed in range(20):
        lattice = random_lattice(seed, nodes=6)
        strings = string_posteriors(lattice)

        def risk(words, strings=strings):
            return sum(posterior * Levenshtein.distance(words, other) for other, posterior in strings.items())

        ours = tuple(WORDS[word] for word in network_of(lattice).winners().word)
        totals += min(map(risk, every)), risk(ours), risk(scored_paths(lattice)[0][1])
    least, ours, likeliest = totals
    assert least <= ours < least + 0.5 * (likeliest - least)


def test_the_string_of_least_risk_need_not_be_a_path():
    """a b c has 0.4, and a d a and c d c have 0.3 each, so a d c has the fewest expected errors."""
    links = []
    for number, (words, share) in enumerate([((0, 1, 2), 0.4), ((0, 3, 0), 0.3), ((2, 3, 2), 0.3)]):
        nodes = itertools.pairwise([0, 1 + number, 4 + number, 7])
        links += [(*pair, word, 0.0, -math.log(share) / 3) for pair, word in zip(nodes, words, strict=True)]
    best = network_of(lattice_of(links)).winners()
    assert best.word.tolist() == [0, 3, 2]
    assert best.posterior == pytest.approx([0.7, 0.6, 0.7])


def test_a_long_lattice_is_aligned_within_its_bands():
    rng = np.random.default_rng(0)
    shares, pairs = rng.uniform(0.55, 0.95, 3000), np.arange(6000).reshape(-1, 2)
    links = [(n, n + 1, pairs[n, k], 0, -math.log(abs(k - shares[n]))) for n in range(3000) for k in (0, 1)]
    best = network_of(lattice_of(links)).winners()
    assert best.word.tolist() == pairs[:, 0].tolist()
    assert best.posterior == pytest.approx(shares, abs=1e-4)
    assert best.start == pytest.approx(10 * np.arange(3000))


def random_model(seed, order, words=WORDS):
    rng = np.random.default_rng(seed)
    return estimate([list(words)] + [rng.choice(words, rng.integers(1, 6)).tolist() for _ in range(15)], order)


@seeds
def test_rescoring_changes_each_path_by_the_difference_between_the_models(seed):
    lattice, old, new = random_lattice(seed), random_model(seed, 2), random_model(seed + 100, 4)
    rescored = Rescorer(old.word_graph(WORDS), new.word_graph(WORDS))(lattice, SETTINGS)
    expected, found = defaultdict(list), defaultdict(list)
    for cost, words in scored_paths(lattice):
        expected[words].append(cost + new.costs(new.encode([words])).sum() - old.costs(old.encode([words])).sum())
    for cost, words in scored_paths(rescored):
        found[words].append(cost)
    assert found == {words: pytest.approx(costs, abs=1e-3) for words, costs in expected.items()}


def test_a_word_that_the_new_model_lacks_keeps_its_cost():
    old, new = random_model(0, 1), random_model(1, 1, WORDS[:3])
    lattice = lattice_of([(0, 1, 3, 1.0, 2.0), (1, 2, 0, 1.0, 2.0)])
    rescored = Rescorer(old.word_graph(WORDS), new.word_graph(WORDS))(lattice, SETTINGS)
    change = new.costs(new.encode([["a"]])).sum() - old.costs(old.encode([["a"]])).sum()
    assert rescored.links["language"] == pytest.approx([2.0, 2.0 + change], abs=1e-5)
