"""Adapt the language side: how often each name is asked for, or which words follow each other."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from asrcore.adaptation.pool import Labels
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon
from asrcore.language.mixing import held_out_weight, interpolate
from asrcore.language.names import NameList
from asrcore.language.ngram import NGramModel
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.results import Result

Guesses = list[tuple[int, float]]  # the names that an utterance may say, each with its likelihood

_PRIOR_COUNTS = 2.0 ** np.arange(4, 21)
_EM_STEPS = 5
_NEW_SHARE = 0.4
_FEWEST_SENTENCES = 20  # distinct ones, to judge the mixing weight by
_WEIGHTS = (0.02, 0.8)


def with_grammar(model: Model, original: Grammar, adapted: Grammar) -> Model:
    """The model that uses `adapted` whenever it is asked to decode with `original`."""
    if adapted is original:
        return model
    return replace(
        model, grammar=model.grammar if original is model.adapted_grammar else original, adapted_grammar=adapted
    )


def name_likelihoods(result: Result, names: NameList, priors: np.ndarray, scale: float) -> Guesses:
    """The posteriors of a result, with the (N,) priors that it was decoded under divided out."""
    found = ((names.name_of(each.words), each.posterior) for each in result.hypotheses)
    return [(name, posterior / priors[name] ** scale) for name, posterior in found if name is not None and posterior]


def adapted_names(names: NameList, labels: Labels, guesses: Mapping[str, Guesses]) -> NameList:
    """p(w) is proportional to c(w) + a p0(w), where c counts the labels and the posteriors of all the other utterances.

    Labels alone would not do: they were chosen for being hard. An utterance's posteriors use the counts of the others
    only, or every error would vote for itself. The weight a of the old priors p0 is the one that predicts best so.
    """
    known = [names.name_of(label.words) for label in labels.values()]
    lists = [[(name, 1.0)] for name in known if name is not None] + [each for each in guesses.values() if each]
    if not lists:
        return names
    utterance = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
    name, likelihood = (np.array(column) for column in zip(*(pair for each in lists for pair in each), strict=True))

    def fit(weight: float) -> tuple[float, np.ndarray]:
        prior_counts = weight * names.priors
        joint = likelihood * prior_counts[name]
        for _ in range(_EM_STEPS):
            posterior = joint / np.bincount(utterance, joint)[utterance]
            counts = np.bincount(name, posterior, len(names))
            joint = likelihood * ((counts[name] - posterior).clip(0) + prior_counts[name])
        return np.log(np.bincount(utterance, joint) / (len(lists) - 1 + weight)).sum(), counts + prior_counts

    return names.with_weights(max(map(fit, _PRIOR_COUNTS), key=lambda scored: scored[0])[1])


def hedged(old: NameList, new: NameList) -> NameList:
    """(1 - k) p0 + k p. New speakers ask for names that the pool did not, so none may become much rarer than it was."""
    return old.with_weights((1 - _NEW_SHARE) * old.priors + _NEW_SHARE * new.priors)


def adapted_ngram(general: NGramModel, labels: Labels, lexicon: Lexicon) -> NGramModel:
    """`general`, mixed with a model of the labels. Only the human ones can say how much that one is worth."""
    human = [label.words for label in labels.values() if label.human and any(w in lexicon for w in label.words)]
    if not human:
        return general
    order = min(general.order, 3)
    weight = held_out_weight(general, human, order) if len(set(human)) >= _FEWEST_SENTENCES else 0.0
    sentences = [label.words for label in labels.values()]
    counts = [1.0 if label.human else np.mean(label.word_weights or 0.0) for label in labels.values()]
    own = estimate(sentences, order, np.array(counts), known=lexicon)
    return interpolate(general, own, float(np.clip(weight, *_WEIGHTS)))
