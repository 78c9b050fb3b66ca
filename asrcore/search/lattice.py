"""Word lattices: the word strings that came close to the best one, with their times and costs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrcore.jit import inner, kernel
from asrcore.search.forward_backward import link_posteriors
from asrcore.search.graph import JUNCTION, NO_WORD, PAUSE
from asrcore.search.trellis import Trellis
from asrcore.search.viterbi import SearchSettings

LINK = np.dtype([("source", "i4"), ("target", "i4"), ("word", "i4"), ("acoustic", "f4"), ("language", "f4")], True)


@dataclass(frozen=True, eq=False)
class Lattice:
    """Nodes are in time order from the start, 0, to the end, and links in the order of their targets.

    A link's `word` indexes `words`, or is PAUSE. Its costs are -log p(speech | word), less an amount for each frame
    that is the same on every path, and -log p(word), of which the search may have paid a part one link early.
    """

    frames: np.ndarray  # (N,) the time of each node
    links: np.ndarray  # of LINK
    words: tuple[str, ...]

    @classmethod
    def of(cls, trellis: Trellis, settings: SearchSettings) -> "Lattice":
        """The lattice in a trellis that was made with these settings."""
        nodes, tokens, room = trellis.graph.nodes, trellis.tokens, len(trellis.tokens)
        frames = np.zeros(len(tokens) + 1, np.int32)
        while True:
            work = _Work(np.empty(room, LINK), np.empty(4 * room, _PARTIAL), np.empty(len(tokens), _PLACE), frames)
            count = _collect(nodes, tokens, trellis.rivals, trellis.leave_costs, settings.lattice_beam, work)
            if count >= 0:
                break
            room *= 4
        links = work.links[:count].copy()
        links["acoustic"] *= settings.lm_weight
        if settings.word_penalty:
            links["language"] -= settings.word_penalty * (links["word"] >= 0)
        return cls(frames[: links[-1]["target"] + 1].copy(), links, trellis.graph.words)

    def costs(self, settings: SearchSettings) -> np.ndarray:
        """(L,) each link's cost under a language weight and a word penalty."""
        links = self.links
        penalties = np.float32(settings.word_penalty) * (links["word"] >= 0)
        return links["acoustic"] / np.float32(settings.lm_weight) + links["language"] + penalties

    def posteriors(self, costs: np.ndarray) -> np.ndarray:
        """(L,) the probability that each link is on the true path."""
        return link_posteriors(self.links["source"].copy(), self.links["target"].copy(), costs)[0]


# A way from a lattice node to a junction's token: the word met so far, its costs, and the best path's cost through it.
_PARTIAL = np.dtype([("origin", "i4"), ("word", "i4"), ("acoustic", "f4"), ("cost", "f4"), ("total", "f4")], True)
# For a token: the last junction token on its best path, the acoustic cost since, and a junction token's partials.
_PLACE = np.dtype([("anchor", "i4"), ("acoustic", "f4"), ("first", "i4"), ("end", "i4")], True)


class _Work(NamedTuple):
    links: np.ndarray
    partials: np.ndarray
    places: np.ndarray
    frames: np.ndarray


@kernel
def _collect(
    nodes: np.ndarray, tokens: np.ndarray, rivals: np.ndarray, leave: np.ndarray, beam: float, work: _Work
) -> int:
    """Carry partial words forward through the junctions, and make links of them where the next word starts.

    Returns the number of links, or -1 for lack of room.
    """
    start = work.partials[0]
    start.origin, start.word, start.acoustic, start.cost, start.total = 0, NO_WORD, 0.0, 0.0, 0.0
    work.places[0].anchor, work.places[0].acoustic, work.places[0].first, work.places[0].end = 0, 0.0, 0, 1
    used, link_count, node_count, rival = 1, 0, 1, 0
    for index in range(1, len(tokens)):
        token, place = tokens[index], work.places[index]
        node = nodes[token.node]
        if node.state != JUNCTION:
            place.anchor = work.places[token.back].anchor
            place.acoustic = _acoustic_cost(nodes, tokens, leave, work, token.back, token.node) + token.emission
            continue
        place.anchor, place.acoustic, place.first, place.end = index, 0.0, used, used
        source, excess = token.back, np.float32(0)
        while True:
            acoustic = _acoustic_cost(nodes, tokens, leave, work, source, token.node)
            if not _extend(tokens, work, source, index, acoustic, excess, beam):
                return -1
            if rival == len(rivals) or rivals[rival].token != index:
                break
            source, excess, rival = rivals[rival].source, rivals[rival].excess, rival + 1
        if node.starts_word or index == len(tokens) - 1:
            if link_count + place.end - place.first > len(work.links):
                return -1
            closed = _close_words(work, index, token.cost, node_count, link_count, index == len(tokens) - 1)
            work.frames[node_count] = token.frame
            link_count, node_count = link_count + closed, node_count + (closed > 0)
        if node.label != NO_WORD:
            for partial in work.partials[place.first : place.end]:
                partial.word = node.label
        used = place.end
    return link_count


@inner
def _acoustic_cost(
    nodes: np.ndarray, tokens: np.ndarray, leave: np.ndarray, work: _Work, source: int, node: int
) -> float:
    """The acoustic cost from the anchor of the token `source`, up to entering `node` from it."""
    here = tokens[source].node
    leaves_state = here != node and nodes[here].state != JUNCTION
    return work.places[source].acoustic + (leave[nodes[here].state] if leaves_state else np.float32(0))


@inner
def _extend(
    tokens: np.ndarray, work: _Work, source: int, index: int, acoustic: float, excess: float, beam: float
) -> bool:
    """Bring the partials behind the token `source` to the token `index`, keeping the best for each origin and word."""
    place, anchor = work.places[index], work.places[source].anchor
    step = tokens[index].cost + excess - tokens[anchor].cost
    for old in work.partials[work.places[anchor].first : work.places[anchor].end]:
        if old.total + step > tokens[index].cost + beam + 1e-3:
            continue
        slot = place.first
        while slot < place.end and (work.partials[slot].origin != old.origin or work.partials[slot].word != old.word):
            slot += 1
        if slot == len(work.partials):
            return False
        new = work.partials[slot]
        if slot == place.end or old.cost + step < new.cost:
            new.origin, new.word, new.acoustic = old.origin, old.word, old.acoustic + acoustic
            new.cost, new.total = old.cost + step, old.total + step
            place.end = max(place.end, slot + 1)
    return True


@inner
def _close_words(work: _Work, index: int, cost: float, node: int, link_count: int, is_end: bool) -> int:
    """Make links into `node` of the token's partials that have a word, and start anew. Returns how many."""
    place, closed = work.places[index], 0
    end, place.end = place.end, place.first
    for partial in work.partials[place.first : end]:
        if partial.word == NO_WORD and not is_end:
            work.partials[place.end] = partial
            place.end += 1
            continue
        link = work.links[link_count + closed]
        link.source, link.target, link.word = partial.origin, node, PAUSE if partial.word == NO_WORD else partial.word
        link.acoustic, link.language = partial.acoustic, partial.cost - partial.acoustic
        closed += 1
    if closed > 0:
        fresh = work.partials[place.end]
        fresh.origin, fresh.word, fresh.acoustic, fresh.cost, fresh.total = node, NO_WORD, 0.0, 0.0, cost
        place.end += 1
    return closed
