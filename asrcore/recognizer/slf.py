"""Lattices in HTK's Standard Lattice Format."""

from asrcore.corpus.timed import htk_word
from asrcore.recognizer.model import Model
from asrcore.search.lattice import Lattice


def slf_text(id: str, lattice: Lattice, model: Model) -> str:
    """A path scores the sum of a + lmscale l, in natural logarithms, and wdpenalty for each word. A pause is !NULL."""
    settings, shift, spellings = model.decoding, model.front_end.settings.frame_shift, model.lexicon.spellings
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={htk_word(id)}",
        f"lmscale={settings.lm_weight:g} wdpenalty={0.0 - settings.word_penalty * settings.lm_weight:g}",
        f"N={len(lattice.frames)} L={len(lattice.links)}",
    ]
    lines += (f"I={node} t={frame * shift:.3f}" for node, frame in enumerate(lattice.frames.tolist()))
    for number, (source, target, word, acoustic, language) in enumerate(lattice.links.tolist()):
        label = htk_word(spellings[lattice.words[word]]) if word >= 0 else "!NULL"
        lines.append(f"J={number} S={source} E={target} W={label} a={-acoustic:.3f} l={-language:.3f}")
    return "\n".join(lines) + "\n"
