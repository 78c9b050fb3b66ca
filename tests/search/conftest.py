"""A recogniser small enough for brute force, with every awkward kind of word."""

import numpy as np
import pytest

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.acoustic.model import AcousticModel
from asrcore.acoustic.tree import LEAF, LEFT, POSITION, RIGHT, Tree
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon
from asrcore.language.names import NameList
from asrcore.language.word_graph import WordGraph
from asrcore.phones import SILENCE, PhoneSet
from asrcore.search.alignment import transcript_graph
from asrcore.search.compile import compile_graph
from asrcore.search.graph import END
from asrcore.textbook.hmm import ways_on

# One-phone words, homophones of one and of two phones, prefixes, variants and a repeated phone.
LEXICON = """a 1 A
eh 1 A
ab 1 A B
abb 1 A B
abc 1 A B C
ba 1 B A
ba 0.25 C A
c 1 C
c 0.5 C C
"""
NAMES = {"a": 3, "eh": 1, "ab": 2, "abb": 5, "abc": 1, "a c": 2, "ab c": 1, "ba a": 4, "ba a c": 1, "c ba": 2}
SENTENCES = ["a ab c", "a ab", "c a eh", "ba", "abb c c", "abc a", "c a ab", "a ab c"]


class Toy:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.lexicon = Lexicon.from_text(LEXICON)
        self.pauses = {"": 0.3, "a": 0.1, "ba": 0.6}
        self.tree = self._random_tree()
        count = self.tree.state_count
        means = self.rng.normal(size=(count, 3))
        self.stay = self.rng.uniform(0.2, 0.7, count).astype(np.float32)
        gaussians = Gaussians(np.arange(count + 1), np.ones(count), means, np.ones_like(means))
        self.acoustics = AcousticModel(self.tree, gaussians, self.stay)
        self.names = NameList(list(NAMES), list(NAMES.values()))

    def _random_tree(self):
        stumps = Tree.monophones(PhoneSet.of("ABC"), [2, 2, 2, 3, 2])
        nodes, questions = stumps.nodes.tolist(), self.rng.random((20, 5)) < 0.5
        leaves = [node for node in range(len(nodes)) if node not in stumps.roots[SILENCE]]
        for question in range(len(questions)):
            asks = self.rng.choice([LEFT, RIGHT, POSITION])
            nodes[leaves.pop(self.rng.integers(len(leaves)))] = [asks, question, len(nodes), len(nodes) + 1]
            leaves += [len(nodes), len(nodes) + 1]
            nodes += [[LEAF, 0, -1, -1], [LEAF, 0, -1, -1]]
        nodes = np.array(nodes, np.int32)
        nodes[nodes[:, 0] == LEAF, 1] = np.arange((nodes[:, 0] == LEAF).sum())
        return Tree(stumps.phones, stumps.roots, nodes, questions)

    def ngrams(self, order):
        return estimate([sentence.split() for sentence in SENTENCES], order)

    def graph(self, grammar, starts=None):
        """Of a name list, an n-gram model, a word graph or a transcript."""
        if isinstance(grammar, str):
            grammar = transcript_graph([grammar.split()])[0]
        words = grammar if isinstance(grammar, WordGraph) else grammar.word_graph(self.lexicon)
        return compile_graph(words, self.lexicon, self.tree, self.pauses, starts)

    def noise(self, count):
        """Frames that favour no path, and their scores."""
        frames = self.rng.normal(size=(count, 3)).astype(np.float32)
        return frames, log_likelihoods(self.acoustics.gaussians, frames).astype(float)

    def speak(self, graph, frames_per_state=3):
        """Frames at the means along a random path, and the path's nodes."""
        node, nodes = graph.starts[0], []
        while True:
            ways = list(ways_on(graph, node))
            node = ways[self.rng.integers(len(ways))][0]
            if node == END:
                nodes = np.repeat(nodes, frames_per_state)
                return self.acoustics.gaussians.means[graph.nodes["state"][nodes]], nodes
            nodes.append(node)


@pytest.fixture(params=range(4))
def toy(request):
    return Toy(request.param)


@pytest.fixture
def one_toy():
    return Toy(0)
