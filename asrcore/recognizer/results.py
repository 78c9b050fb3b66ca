"""What decoding gives, and how it is read off a lattice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asrcore.corpus.timed import Timed
from asrcore.features.gaps import Gaps, placed
from asrcore.language.names import NameList
from asrcore.recognizer.model import DecodeSettings, Grammar, Model
from asrcore.scoring.calibration import logistic, logit
from asrcore.search.confusion import ConfusionNetwork, confusion_network
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import best_paths

RIVALS = 10  # Posteriors are shares of at least this many hypotheses, however few are asked for.


class Hypothesis(NamedTuple):
    text: str  # as the lexicon or the name list writes it
    words: tuple[str, ...]  # keys
    cost: float  # above the cheapest hypothesis's
    posterior: float


@dataclass(frozen=True)
class Result:
    """Times count from the start of the utterance. Silence, and a query that is rejected, have no words."""

    id: str
    hypotheses: tuple[Hypothesis, ...]  # distinct: the answer, then the others from the likeliest down
    words: tuple[Timed, ...]  # of the answer
    confidence: float  # for a name, that it is right; for a sentence, the expected share of its words that are
    complete: bool  # False if no path reached the end of the grammar
    lattice: Lattice | None = None
    listed: float | None = None  # the probability that the query is on the name list, if that was asked
    gaps: Gaps = ()  # digital silence, which the words' times count and the lattice's frames do not

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def with_gaps(self, gaps: Gaps) -> "Result":
        return replace(self, words=tuple(placed(self.words, gaps, self.words)), gaps=gaps) if gaps else self

    def _repr_html_(self) -> str:
        from asrcore.tables import Sheet, as_html

        rows = [[each.text, f"{each.cost:.2f}", f"{each.posterior:.3f}"] for each in self.hypotheses]
        return as_html(Sheet([self.id, "cost", "posterior"], rows, f"Confidence {self.confidence:.2f}"))


class _Wording(NamedTuple):
    words: list[int]
    cost: float


def read_lattice(id: str, lattice: Lattice, complete: bool, model: Model, grammar: Grammar, nbest: int) -> Result:
    settings, costs, word_of = model.decoding, lattice.costs(model.decoding), lattice.links["word"].item
    paths = best_paths(lattice, costs, max(nbest, RIVALS))
    wordings = [_Wording([w for w in map(word_of, links) if w >= 0], cost - paths[0].cost) for links, cost in paths]
    if isinstance(grammar, NameList):
        # One more rival, at the edge of the beam, stands for all that were pruned. Without it a lone name is certain.
        posteriors = shares([*(each.cost for each in wordings), settings.beam], settings.posterior_scale)
        hypotheses = _hypotheses(wordings[:nbest], posteriors, lattice, model, grammar)
        confidence = hypotheses[0].posterior * complete
        spans = [(start, end, confidence) for start, end in _word_frames(lattice, paths[0].links)]
    else:
        best = sentence(lattice, costs, paths[0].links, settings)
        wordings = _led_by(best.word.tolist(), wordings)
        hypotheses = _hypotheses(wordings[:nbest], shares([each.cost for each in wordings]), lattice, model, grammar)
        confidences = logistic(settings.word_confidence, logit(best.posterior)).tolist()
        confidence = sum(confidences) / len(confidences) if confidences else hypotheses[0].posterior
        spans = list(zip(best.start.tolist(), best.end.tolist(), confidences, strict=True))
    shift, spellings = model.front_end.settings.frame_shift, model.lexicon.spellings
    words = tuple(
        Timed(spellings[key], round(start * shift, 3), round(end * shift, 3), sureness)
        for key, (start, end, sureness) in zip(hypotheses[0].words, spans, strict=True)
    )
    return Result(id, hypotheses, words, confidence, complete)


def sentence(lattice: Lattice, costs: np.ndarray, path: list[int], settings: DecodeSettings) -> ConfusionNetwork:
    """The answer's words, with their posteriors and times: those of least risk, or else those of the best path."""
    posteriors = lattice.posteriors(costs)
    if not settings.minimum_risk:
        return _along(lattice, posteriors, path)
    best = confusion_network(lattice, posteriors, path).winners()
    # Each word's times are its own means, so neighbours may overlap. They share the difference.
    edges = np.column_stack([best.start, best.end]).ravel()
    edges = (np.maximum.accumulate(edges) + np.minimum.accumulate(edges[::-1])[::-1]) / 2
    return best._replace(start=edges[::2].round(), end=edges[1::2].round())


def _along(lattice: Lattice, posteriors: np.ndarray, path: list[int]) -> ConfusionNetwork:
    """A word's posterior is that of all the links that have the same word at its middle."""
    word, start, end = lattice.links["word"], *(lattice.frames[lattice.links[node]] for node in ("source", "target"))
    spoken = np.array([link for link in path if word[link] >= 0], int)
    middles = (start[spoken] + end[spoken]) // 2
    agreeing = (
        (word == own) & (start <= middle) & (middle < end) for own, middle in zip(word[spoken], middles, strict=True)
    )
    posterior = np.array([posteriors[links].sum() for links in agreeing])
    return ConfusionNetwork(np.arange(len(spoken)), word[spoken], posterior, start[spoken], end[spoken])


def _word_frames(lattice: Lattice, path: list[int]) -> list[tuple[int, int]]:
    frame = lattice.frames.item
    return [(frame(link[0]), frame(link[1])) for link in map(lattice.links.item, path) if link[2] >= 0]


def _led_by(words: list[int], wordings: list[_Wording]) -> list[_Wording]:
    """If the answer is not among the likeliest strings, it is given the last one's cost, which is a lower bound."""
    cost = next((each.cost for each in wordings if each.words == words), wordings[-1].cost)
    return [_Wording(words, cost), *(each for each in wordings if each.words != words)]


def _hypotheses(
    wordings: list[_Wording], posteriors: list[float], lattice: Lattice, model: Model, grammar: Grammar
) -> tuple[Hypothesis, ...]:
    found = []
    for (words, cost), posterior in zip(wordings, posteriors, strict=False):
        keys = tuple(lattice.words[word] for word in words)
        found.append(Hypothesis(_text(keys, model, grammar), keys, cost, posterior))
    return tuple(found)


def shares(costs: Sequence[float], scale: float = 1.0) -> list[float]:
    """posterior[i] = exp(-scale costs[i]) / sum over j of exp(-scale costs[j])"""
    weights = [math.exp(-scale * cost) for cost in costs]
    total = sum(weights)
    return [weight / total for weight in weights]


def _text(keys: tuple[str, ...], model: Model, grammar: Grammar) -> str:
    if isinstance(grammar, NameList) and (name := grammar.name_of(keys)) is not None:
        return grammar.names[name]
    return " ".join(model.lexicon.spellings[key] for key in keys)


def joined(id: str, pieces: Sequence[tuple[float, Result]]) -> Result:
    """One result, with one hypothesis, from those of a recording's pieces and the times at which they start."""
    answers = [result.hypotheses[0] for _, result in pieces]
    text, keys = " ".join(each.text for each in answers if each.words), (key for each in answers for key in each.words)
    whole = Hypothesis(text, tuple(keys), 0.0, math.prod(each.posterior for each in answers))
    words = tuple(word.later(start) for start, result in pieces for word in result.words)
    confidence = sum(word.confidence or 0.0 for word in words) / len(words) if words else whole.posterior
    return Result(id, (whole,), words, confidence, all(result.complete for _, result in pieces))
