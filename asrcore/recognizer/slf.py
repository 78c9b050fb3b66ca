"""Lattices in HTK's Standard Lattice Format."""

import itertools

from asrcore.corpus.mlf import htk_word
from asrcore.recognizer.model import Model
from asrcore.search.graph import PAUSE
from asrcore.search.lattice import Lattice

Link = tuple[int, int, int, float, float]  # source, target, word, acoustic cost, language cost


def slf_text(id: str, lattice: Lattice, model: Model) -> str:
    """A path scores the sum of a + lmscale l, in natural logarithms, and wdpenalty for each word. A pause is !NULL."""
    settings, shift, spellings = model.decoding, model.front_end.settings.frame_shift, model.lexicon.spellings
    frames, links = _one_word_a_node(lattice)
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={htk_word(id)}",
        f"lmscale={settings.lm_weight:g} wdpenalty={0.0 - settings.word_penalty * settings.lm_weight:g}",
        f"N={len(frames)} L={len(links)}",
    ]
    lines += (f"I={node} t={frame * shift:.3f}" for node, frame in enumerate(frames))
    for number, (source, target, word, acoustic, language) in enumerate(links):
        label = htk_word(spellings[lattice.words[word]]) if word >= 0 else "!NULL"
        lines.append(f"J={number} S={source} E={target} W={label} a={0 - acoustic:.3f} l={0 - language:.3f}")
    return "\n".join(lines) + "\n"


def _one_word_a_node(lattice: Lattice) -> tuple[list[int], list[Link]]:
    """The nodes' frames and the links, in time order, such that all links into a node have one word, as HTK demands.

    Where several words end at a node, each gets a node of its own, and a free link without a word joins them.
    """
    frames, links, renumbered = [int(lattice.frames[0])], [], {0: 0}
    for target, arriving in itertools.groupby(lattice.links.tolist(), lambda link: link[1]):
        ends: dict[int, int] = {}
        for source, _, word, acoustic, language in arriving:
            end = ends.setdefault(word, len(frames) + len(ends))
            links.append((renumbered[source], end, word, acoustic, language))
        frame = int(lattice.frames[target])
        frames += [frame] * len(ends)
        if len(ends) > 1:
            links += [(end, len(frames), PAUSE, 0.0, 0.0) for end in ends.values()]
            frames.append(frame)
        renumbered[target] = len(frames) - 1
    return frames, links
