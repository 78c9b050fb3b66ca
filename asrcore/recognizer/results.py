"""What decoding gives, and how it is read off a lattice."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrcore.corpus.timed import Timed
from asrcore.language.names import NameList
from asrcore.recognizer.model import Grammar, Model
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import best_paths

_RIVALS = 10  # Posteriors are shares of at least this many hypotheses, however few are asked for.


class Hypothesis(NamedTuple):
    text: str  # as the lexicon or the name list writes it
    words: tuple[str, ...]  # keys
    cost: float  # above the best hypothesis's
    posterior: float


@dataclass(frozen=True)
class Result:
    """Times count from the start of the utterance."""

    id: str
    hypotheses: tuple[Hypothesis, ...]  # distinct, the best first
    words: tuple[Timed, ...]
    confidence: float  # for a name, that it is right; for a sentence, the expected share of its words that are
    complete: bool  # False if no path reached the end of the grammar
    lattice: Lattice | None = None

    @property
    def text(self) -> str:
        return self.hypotheses[0].text


def read_lattice(id: str, lattice: Lattice, complete: bool, model: Model, grammar: Grammar, nbest: int) -> Result:
    costs, scale = lattice.costs(model.decoding), model.decoding.posterior_scale
    paths = best_paths(lattice, costs, max(nbest, _RIVALS))
    shares = [math.exp(scale * (paths[0].cost - path.cost)) for path in paths]
    word_of = lattice.links["word"]
    hypotheses = []
    for path, share in zip(paths[:nbest], shares, strict=False):
        keys = tuple(lattice.words[word] for word in word_of[path.links].tolist() if word >= 0)
        hypotheses.append(Hypothesis(_text(keys, model, grammar), keys, path.cost - paths[0].cost, share / sum(shares)))

    spoken = [link for link in paths[0].links if word_of[link] >= 0]
    if isinstance(grammar, NameList):
        confidence = hypotheses[0].posterior * complete
        confidences = [confidence] * len(spoken)
    else:
        confidences = word_confidences(lattice, lattice.posteriors(costs * np.float32(scale)), spoken)
        confidence = sum(confidences) / len(spoken) if spoken else hypotheses[0].posterior
    shift, words = model.front_end.settings.frame_shift, []
    for link, key, sureness in zip(lattice.links[spoken].tolist(), hypotheses[0].words, confidences, strict=True):
        start, end = (round(lattice.frames.item(node) * shift, 3) for node in link[:2])
        words.append(Timed(model.lexicon.spellings[key], start, end, sureness))
    return Result(id, tuple(hypotheses), tuple(words), confidence, complete)


def word_confidences(lattice: Lattice, posteriors: np.ndarray, links: list[int]) -> list[float]:
    """For each link, the posterior of all the links that have the same word at its middle."""
    word, starts, ends = (
        lattice.links["word"],
        lattice.frames[lattice.links["source"]],
        lattice.frames[lattice.links["target"]],
    )
    middles = (starts[links] + ends[links])[:, None] // 2
    agrees = (word == word[links, None]) & (starts <= middles) & (middles < ends)
    return np.minimum(agrees @ posteriors, 1.0).tolist()


def _text(keys: tuple[str, ...], model: Model, grammar: Grammar) -> str:
    if isinstance(grammar, NameList) and (name := grammar.name_of(keys)) is not None:
        return grammar.names[name]
    return " ".join(model.lexicon.spellings[key] for key in keys)
