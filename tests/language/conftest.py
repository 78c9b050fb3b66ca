import math
import random

import pytest

from asrcore.jit import kernel
from asrcore.language.word_graph import advance

_advance = kernel(advance.py_func)


@pytest.fixture(scope="session")
def graph_cost():
    """The cost of a whole sentence in a word graph."""

    def cost(graph, sentence):
        state, total = 0, 0.0
        for word in sentence:
            state, step = _advance(*graph.arrays, state, graph.words.index(word))
            if state < 0:
                return math.inf
            total += step
        return total + graph.final_cost[state]

    return cost


@pytest.fixture(scope="session")
def random_text():
    """Sentences in which common words are far commoner than rare ones, and each word depends on the last."""

    def text(seed, sentences, words="abcdefghijklmnopqrstuvwxyz"):
        generator = random.Random(seed)

        def sentence():
            index = 0
            for _ in range(generator.randint(1, 7)):
                index = (index * 3 + int(generator.paretovariate(0.9))) % len(words)
                yield words[index]

        return [list(sentence()) for _ in range(sentences)]

    return text
