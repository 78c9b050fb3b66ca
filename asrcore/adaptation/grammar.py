"""Adapt the language side: how often each name is asked for, or which words follow each other."""

from dataclasses import replace

import numpy as np

from asrcore.adaptation.pool import Labels
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon
from asrcore.language.mixing import held_out_weight, interpolate
from asrcore.language.names import NameList
from asrcore.language.ngram import NGramModel
from asrcore.recognizer.model import Grammar, Model

_PRIOR_COUNTS = 2.0 ** np.arange(4, 21)
_NEW_SHARE = 0.4
_FEWEST_SENTENCES = 20  # to be worth mixing in; and of distinct ones, to judge the mixing weight by
_WEIGHTS = (0.02, 0.8)


def with_grammar(model: Model, original: Grammar, adapted: Grammar) -> Model:
    """The model that uses `adapted` whenever it is asked to decode with `original`."""
    if adapted is original:
        return model
    return replace(
        model, grammar=model.grammar if original is model.adapted_grammar else original, adapted_grammar=adapted
    )


def adapted_names(names: NameList, labels: Labels) -> NameList:
    """p(w) is proportional to c(w) + a p0(w), where c counts human and machine labels, each by its trust.

    The human ones alone would not do: they were chosen for being hard. The weight a of the old priors p0 is the one
    under which each label is best predicted by all the others.
    """
    found = [(row, each.trust) for each in labels.values() if (row := names.name_of(each.words)) is not None]
    if not found:
        return names
    name, trust = (np.array(column) for column in zip(*found, strict=True))
    counts = np.bincount(name, trust, len(names))

    def fit(weight: float) -> float:
        others = (counts[name] - trust).clip(0)
        return trust @ np.log((others + weight * names.priors[name]) / (trust.sum() - trust + weight))

    return names.with_weights(counts + max(_PRIOR_COUNTS, key=fit) * names.priors)


def hedged(old: NameList, new: NameList) -> NameList:
    """(1 - k) p0 + k p. New speakers ask for names that the pool did not, so none may become much rarer than it was."""
    return old.with_weights((1 - _NEW_SHARE) * old.priors + _NEW_SHARE * new.priors)


def adapted_ngram(general: NGramModel, labels: Labels, lexicon: Lexicon) -> NGramModel:
    """`general`, mixed with a model of the labels. Only the human ones can say how much that one is worth."""
    human = [label.words for label in labels.values() if label.human and any(w in lexicon for w in label.words)]
    brings_words = any(word in lexicon and word not in general.ids for words in human for word in words)
    if len(human) < _FEWEST_SENTENCES and not brings_words:
        return general
    order = min(general.order, 3)
    weight = held_out_weight(general, human, order) if len(set(human)) >= _FEWEST_SENTENCES else 0.0
    sentences = [label.words for label in labels.values()]
    own = estimate(sentences, order, np.array([label.trust for label in labels.values()]), known=lexicon)
    return interpolate(general, own, float(np.clip(weight, *_WEIGHTS)))
