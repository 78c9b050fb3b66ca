"""Words that a model's lexicon lacks."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.model import Model

log = logging.getLogger(__name__)

_MOST_SHOWN = 30


def with_new_words(model: Model, words: Iterable[str], quietly: bool = False) -> Model:
    """The model with a guess at the pronunciation of each of these words that it lacks."""
    missing = sorted({word for word in words if word not in model.lexicon})
    if not missing:
        return model
    from asrcore.language.pronounce import pronounce

    guessed = pronounce(missing, model.lexicon)
    if guessed.entries and not quietly:
        log.info("%s", describe_guesses(guessed))
    return replace(model, lexicon=model.lexicon.merged(guessed))


def describe_guesses(guessed: Lexicon) -> str:
    """A line for each, as in a lexicon file, so that a wrong one can be copied and corrected."""
    lines = guessed.to_text().splitlines()
    shown = [*lines[:_MOST_SHOWN], *[f"and {len(lines) - _MOST_SHOWN:,} more"] * (len(lines) > _MOST_SHOWN)]
    return "\n  ".join(
        ["Guessed the pronunciations of new words. Check their spelling; --lexicon can give better ones:", *shown]
    )
