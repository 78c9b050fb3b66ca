"""Words that a model's lexicon lacks."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from asrcore.corpus.model import some_of
from asrcore.recognizer.model import Model

log = logging.getLogger(__name__)


def with_new_words(model: Model, words: Iterable[str]) -> Model:
    """The model with a guess at the pronunciation of each of these words that it lacks."""
    missing = sorted({word for word in words if word not in model.lexicon})
    if not missing:
        return model
    from asrcore.language.pronounce import pronounce

    guessed = pronounce(missing, model.lexicon)
    if guessed.entries:
        entries = some_of(guessed.to_text().splitlines(), 30)
        log.info("Guessed these pronunciations; --lexicon can give better ones: %s", entries)
    return replace(model, lexicon=model.lexicon.merged(guessed))
