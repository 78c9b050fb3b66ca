"""The compiled graph against a plain enumeration of words, pronunciations, pauses and contexts."""

import itertools
from math import inf, log

import numpy as np
import pytest

from asrcore.acoustic.tree import LEAF
from asrcore.language.lexicon import Pronunciation
from asrcore.phones import GARBAGE_NAME, MOST_STATES, ONLY, POSITIONS, SILENCE
from asrcore.search.alignment import transcript_graph
from asrcore.search.graph import END, JUNCTION
from asrcore.textbook.hmm import ways_on


def paths_of(graph, start=0, longest=100):
    """The cheapest cost of each (words, HMM states) that the graph accepts in at most `longest` states."""
    ways = {node: list(ways_on(graph, node)) for node in range(len(graph.nodes))}
    names = graph.nodes[["label", "state"]].tolist()
    found, stack = {}, [(graph.starts[start], (), (), 0.0)]
    while stack:
        node, words, states, cost = stack.pop()
        for target, passed, price in ways[node]:
            if target == END:
                found[words + passed, states] = min(cost + price, found.get((words + passed, states), inf))
            elif len(states) < longest:
                stack.append((target, words + passed, (*states, names[target]), cost + price))
    return found


def hmm_states(tree, units):
    phones = [SILENCE, *(unit // POSITIONS for unit in units), SILENCE]
    for place, unit in enumerate(units):
        context = (*phones[place : place + 3], unit % POSITIONS)
        for index, node in enumerate(root for root in tree.roots[context[1]] if root >= 0):
            while tree.nodes[node, 0] != LEAF:
                asks, question, yes, no = tree.nodes[node]
                node = yes if tree.questions[question, context[asks]] else no
            yield unit * MOST_STATES + index, int(tree.nodes[node, 1])


def spelt_out(toy, strings, longest=100):
    """The same from the definition, given the cost of each string of words."""
    units, found = toy.tree.phones.units, {}
    pause = [SILENCE * POSITIONS + ONLY]
    for words, cost in strings.items():
        choices = [[([], log(2)), (pause, log(2))]]
        for place, word in enumerate(words):
            ways = toy.lexicon.entries.get(word, [Pronunciation((GARBAGE_NAME,))])
            choices.append([(units(way.phones), -log(way.probability)) for way in ways])
            chance = toy.pauses.get(word, toy.pauses[""])
            choices.append([(pause, -log(chance)), ([], -log(1 - chance) if place < len(words) - 1 else 0)])
        for choice in itertools.product(*choices):
            spoken = [unit for some, _ in choice for unit in some]
            if 0 < 2 * len(spoken) <= longest and len(states := tuple(hmm_states(toy.tree, spoken))) <= longest:
                found[words, states] = cost + sum(price for _, price in choice)
    return found


def cheapest_route(grammar, words):
    """A string's cost in a word graph, if it may back off anywhere."""
    reached = {0: 0.0}
    for word in words:
        after = {}
        for state, cost in reached.items():
            while state >= 0:
                for arc in range(grammar.first_arc[state], grammar.first_arc[state + 1]):
                    if grammar.words[grammar.word[arc]] == word:
                        target = grammar.target[arc]
                        after[target] = min(after.get(target, inf), cost + grammar.cost[arc])
                state, cost = grammar.backoff[state], cost + grammar.backoff_cost[state]
        reached = after
    return min(float(cost + grammar.final_cost[state]) for state, cost in reached.items())


def short_strings(toy):
    return [words for length in range(4) for words in itertools.product(toy.lexicon.entries, repeat=length)]


def test_a_name_list(toy):
    costs = {tuple(name.split()): -log(prior) for name, prior in zip(toy.names.names, toy.names.priors, strict=True)}
    assert paths_of(toy.graph(toy.names)) == pytest.approx(spelt_out(toy, costs), abs=1e-4)


def test_transcripts_in_one_graph_stay_apart(toy):
    transcripts = [(), ("a",), ("a", "a", "eh"), (), ("ba", "c", "abc"), ("c", "unheard", "of", "ab"), ("unheard",), ()]
    graph = toy.graph(*transcript_graph(transcripts))
    for start, words in enumerate(transcripts):
        assert paths_of(graph, start) == pytest.approx(spelt_out(toy, {words: 0.0}), abs=1e-4)


def test_nothing_but_an_empty_transcript_is_one_silence(one_toy):
    assert paths_of(one_toy.graph(*transcript_graph([()]))) == pytest.approx(spelt_out(one_toy, {(): 0.0}))


@pytest.mark.parametrize("order", [1, 2])
def test_ngrams_cost_what_the_language_model_says(toy, order):
    model = toy.ngrams(order)
    costs = {words: float(model.costs(model.encode([words])).sum()) for words in short_strings(toy)}
    assert paths_of(toy.graph(model), longest=7) == pytest.approx(spelt_out(toy, costs, 7), abs=1e-4)


def test_a_trigram_may_back_off_anywhere(toy):
    grammar = toy.ngrams(3).word_graph(toy.lexicon)
    costs = {words: cheapest_route(grammar, words) for words in short_strings(toy)}
    assert paths_of(toy.graph(grammar), longest=7) == pytest.approx(spelt_out(toy, costs, 7), abs=1e-4)


def test_arcs_between_junctions_lead_upward(toy):
    graph = toy.graph(toy.ngrams(4))
    for node in graph.nodes[graph.nodes["state"] == JUNCTION]:
        targets = graph.nodes[graph.arcs["target"][node["first_arc"] : node["end_arc"]]]
        assert np.all(targets["level"][targets["state"] == JUNCTION] > node["level"])
