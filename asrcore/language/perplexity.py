"""How well an n-gram model predicts a text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrcore.errors import UserError
from asrcore.language.ngram import START, UNKNOWN, NGramModel


class Perplexity(NamedTuple):
    value: float  # per known word and sentence end
    words: int
    unknown: int


def measure_perplexity(model: NGramModel, sentences: Sequence[Sequence[str]]) -> Perplexity:
    """exp of the mean cost. Unknown words are counted but not scored, as their cost says little."""
    if not sentences:
        raise UserError("there is no text to measure perplexity on", "Write one sentence a line.")
    tokens = model.encode(sentences)
    value = np.exp(model.costs(tokens)[(tokens != START) & (tokens != UNKNOWN)].mean())
    return Perplexity(float(value), len(tokens) - 2 * len(sentences), int((tokens == UNKNOWN).sum()))
