"""The second step in compiling a graph: replace each phone with the HMM that the tree gives it in its context.

A phone's HMM depends on the next phone, so it is laid down one arc late. A junction therefore stands for a state of the
phone graph, the unit that is still pending, and the phone before that one. HMMs that leave one junction share their
first states for as long as the tree ties them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.tree import Tree, tied_state
from asrcore.jit import inner, kernel
from asrcore.language.lexicon import Lexicon
from asrcore.language.word_graph import WordGraph
from asrcore.phones import MOST_STATES, POSITIONS, SILENCE
from asrcore.search.graph import ARC, END, JUNCTION, MOST_LEVELS, NO_WORD, NODE, Graph
from asrcore.search.phone_graph import EDGE, EPSILON, PhoneGraph, spell

_NOTHING = -1  # in place of a pending unit
_CONTEXT = np.dtype([("place", "i4"), ("left", "i4"), ("pending", "i4"), ("node", "i4"), ("arrivals", "i4")])
_BRANCH = np.dtype([("parent", "i4"), ("node", "i4"), ("state", "i4"), ("paid", "f4")])
_SIZES = np.dtype([("nodes", "i4"), ("arcs", "i4"), ("contexts", "i4"), ("waiting", "i4"), ("branches", "i4")])


class _Site(NamedTuple):
    """The graph under construction."""

    nodes: np.ndarray
    arcs: np.ndarray
    contexts: np.ndarray  # what each junction stands for
    table: np.ndarray  # a hash table of indices into contexts, plus one
    waiting: np.ndarray  # a stack of the contexts that have no arcs yet
    branches: np.ndarray  # the tree of HMM states that leaves the junction in hand
    sizes: np.ndarray


def compile_graph(
    grammar: WordGraph, lexicon: Lexicon, tree: Tree, pauses: Mapping[str, float], starts: np.ndarray | None = None
) -> Graph:
    """The search graph for a word graph, with optional silence between words. `starts` are states of the word graph."""
    phone_graph = spell(grammar, np.zeros(1, int) if starts is None else starts, lexicon, tree.phones, pauses)
    widest = int(np.diff(phone_graph.first_arc).max()) * (MOST_STATES + 1) + 1
    junctions = 1 << (len(phone_graph.unit) + widest + 4096).bit_length()
    while True:
        site = _empty_site(junctions, widest)
        if _expand(phone_graph, tree.roots, tree.nodes, tree.questions, site, int(phone_graph.rank.max()) + 1):
            break
        junctions *= 2
    sizes = site.sizes[0]
    nodes, arcs, contexts = site.nodes[: sizes["nodes"]], site.arcs[: sizes["arcs"]], site.contexts[: sizes["contexts"]]
    _bypass_plain_junctions(nodes, arcs, contexts)
    return Graph(nodes, arcs, END + 1 + np.arange(len(phone_graph.starts)), grammar.words)


def _empty_site(junctions: int, widest: int) -> _Site:
    """Generous room: memory that is never written to costs nothing."""
    return _Site(
        nodes=np.empty(6 * junctions, NODE),
        arcs=np.empty(8 * junctions, ARC),
        contexts=np.empty(junctions, _CONTEXT),
        table=np.zeros(2 * junctions, np.int32),
        waiting=np.empty(junctions, np.int32),
        branches=np.empty(widest, _BRANCH),
        sizes=np.zeros(1, _SIZES),
    )


@kernel
def _expand(
    graph: PhoneGraph, roots: np.ndarray, tree_nodes: np.ndarray, questions: np.ndarray, site: _Site, ranks: int
) -> bool:
    """Lay down everything that can be reached from the starts. False if the site is too small."""
    sizes = site.sizes[0]
    for start in range(-1, len(graph.starts)):
        _junction(graph, site, graph.starts[start] if start >= 0 else 0, np.int64(SILENCE), np.int64(_NOTHING), ranks)
    site.nodes[END].level = MOST_LEVELS - 1
    while sizes.waiting > 0:
        room = min(len(site.nodes) - sizes.nodes, len(site.arcs) - sizes.arcs, len(site.contexts) - sizes.contexts)
        if room < len(site.branches):
            return False
        sizes.waiting -= 1
        context = site.contexts[site.waiting[sizes.waiting]]
        sizes.branches = 0
        _add_branch(site, np.int64(-1), np.int64(context.node), np.int64(JUNCTION), np.float32(0))
        for arc in range(graph.first_arc[context.place], graph.first_arc[context.place + 1]):
            unit, cost = np.int64(graph.unit[arc]), graph.cost[arc]
            left, pending, branch = np.int64(context.left), np.int64(context.pending), np.int64(0)
            if unit != EPSILON:
                if pending != _NOTHING:
                    right = SILENCE if unit == EDGE else unit // POSITIONS
                    branch = _add_hmm(roots, tree_nodes, questions, site, left, pending, right, cost)
                ignores_left = pending == _NOTHING or unit == EDGE or unit // POSITIONS == SILENCE
                left = SILENCE if ignores_left else pending // POSITIONS
                pending = _NOTHING if unit == EDGE else unit
            target = _junction(graph, site, np.int64(graph.target[arc]), left, pending, ranks)
            _add_branch(site, branch, target, np.int64(JUNCTION), cost)
        _write_arcs(site)
    return True


@inner
def _junction(graph: PhoneGraph, site: _Site, place: int, left: int, pending: int, ranks: int) -> int:
    """The node for a state of the phone graph in a context, made on first use."""
    sizes, mask = site.sizes[0], len(site.table) - 1
    slot = ((place * 1_000_003 + left * 7_919 + pending) * 2_654_435_761 >> 11) & mask
    while site.table[slot] > 0:
        context = site.contexts[site.table[slot] - 1]
        if context.place == place and context.left == left and context.pending == pending:
            context.arrivals += 1
            return np.int64(context.node)  # type: ignore[return-value]
        slot = (slot + 1) & mask
    context = site.contexts[sizes.contexts]
    context.place, context.left, context.pending, context.node, context.arrivals = place, left, pending, sizes.nodes, 1
    site.waiting[sizes.waiting] = sizes.contexts
    sizes.waiting += 1
    sizes.contexts += 1
    site.table[slot] = sizes.contexts
    # With nothing pending, a phone arc has no HMM, and so leads straight to a junction with a pending unit.
    level = graph.rank[place] + (0 if pending == _NOTHING else ranks)
    return _add_node(site, np.int64(graph.word[place]), np.int64(JUNCTION), level, graph.starts_word[place])


@inner
def _add_hmm(
    roots: np.ndarray,
    tree_nodes: np.ndarray,
    questions: np.ndarray,
    site: _Site,
    left: int,
    unit: int,
    right: int,
    cost: float,
) -> int:
    """Extend the tree of branches with one HMM, and return its last branch.

    Arcs come cheapest first, so the first HMM to use a branch sets the cost that is paid on entering it.
    """
    phone, branch = unit // POSITIONS, np.int64(0)
    for index in range(MOST_STATES):
        if roots[phone, index] < 0:
            break
        state = tied_state(tree_nodes, questions, roots[phone, index], (left, phone, right, unit % POSITIONS))
        child = branch + 1
        while child < site.sizes[0].branches:
            if site.branches[child].parent == branch and site.branches[child].state == state:
                break
            child += 1
        else:
            node = _add_node(site, unit * MOST_STATES + index, np.int64(state), np.int64(0), np.bool_(False))
            _add_branch(site, branch, node, np.int64(state), cost)
        branch = child
    return branch  # type: ignore[return-value]


@inner
def _add_node(site: _Site, label: int, state: int, level: int, starts_word: bool) -> int:
    node = site.nodes[site.sizes[0].nodes]
    node.label, node.state, node.level, node.starts_word = label, state, level, starts_word
    site.sizes[0].nodes += 1
    return site.sizes[0].nodes - 1


@inner
def _add_branch(site: _Site, parent: int, node: int, state: int, paid: float) -> None:
    branch = site.branches[site.sizes[0].branches]
    branch.parent, branch.node, branch.state, branch.paid = parent, node, state, paid
    site.sizes[0].branches += 1


@inner
def _write_arcs(site: _Site) -> None:
    """Give the junction in hand, and each of its HMM states, an arc to each of its children."""
    sizes = site.sizes[0]
    for parent in range(sizes.branches):
        source = site.branches[parent]
        if parent > 0 and source.state == JUNCTION:
            continue
        site.nodes[source.node].first_arc = sizes.arcs
        for child in site.branches[parent + 1 : sizes.branches]:
            if child.parent == parent:
                site.arcs[sizes.arcs].target, site.arcs[sizes.arcs].cost = child.node, child.paid - source.paid
                sizes.arcs += 1
        site.nodes[source.node].end_arc = sizes.arcs


@kernel
def _bypass_plain_junctions(nodes: np.ndarray, arcs: np.ndarray, contexts: np.ndarray) -> None:
    """A junction with one way in and nothing to mark is only work for the search: its arcs go to the state before."""
    is_plain = np.zeros(len(nodes), np.bool_)
    for context in contexts[END + 1 :]:
        junction = nodes[context.node]
        is_plain[context.node] = context.arrivals == 1 and junction.label == NO_WORD and not junction.starts_word
    for node in nodes:
        if node.state != JUNCTION and node.end_arc == node.first_arc + 1 and is_plain[arcs[node.first_arc].target]:
            junction = nodes[arcs[node.first_arc].target]
            node.first_arc, node.end_arc = junction.first_arc, junction.end_arc
