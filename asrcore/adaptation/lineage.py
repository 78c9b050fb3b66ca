"""Which speech a model has been adapted to, so that none of it is counted twice.

Each adaptation leaves a record in the model's history, with a sample of its utterances as hashes of their features.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from asrcore.cache import fingerprint
from asrcore.corpus.audio import read_many
from asrcore.corpus.model import Problem
from asrcore.errors import UserError
from asrcore.features.batches import Batch, Speech
from asrcore.features.extract import static_features
from asrcore.recognizer.model import Model

log = logging.getLogger(__name__)

STEP = "adapted"
_SAMPLE = 64
_SAME, _OTHER = 0.8, 0.05  # shares of a sample that is met again


def utterance_hashes(speech: Speech) -> set[str]:
    """They do not depend on ids or paths. A few rounded values go in, as the last digits vary between machines."""
    return {
        fingerprint(len(frames), frames[:: 1 + len(frames) // 8, :4].round().astype(int).tolist())[:10]
        for batch in speech.batches
        for frames in _whole_features(batch)
        if len(frames)
    }


def _whole_features(batch: Batch) -> Iterator[np.ndarray]:
    """With their digital silence, since stored hashes must not depend on what a model is spared."""
    static = batch.static()
    yield from (static.of(index) for index, each in enumerate(batch.utterances) if each.id not in batch.gaps)
    for _, samples in read_many(
        [each for each in batch.utterances if each.id in batch.gaps], batch.settings.sample_rate
    ):
        if not isinstance(samples, Problem):
            yield static_features(samples, batch.settings)


def with_record(model: Model, hashes: set[str], new_words: Iterable[str], **facts: Any) -> Model:
    return model.noting(step=STEP, **facts, new_words=sorted(new_words), sample=" ".join(sorted(hashes)[:_SAMPLE]))


def adaptations(model: Model) -> list[dict[str, Any]]:
    """Their records. One may have left the Gaussians as they were."""
    return [record for record in model.history if record.get("step") == STEP]


def starting_point(model: Model, hashes: set[str]) -> Model:
    """The model to adapt to this speech: itself if the speech is new to it, and its base for a second round."""
    records = adaptations(model)
    samples = [str(record.get("sample", "")).split() for record in records]
    met = [len(hashes.intersection(sample)) / len(sample) for sample in samples if sample]
    if all(share <= _OTHER for share in met):
        return model
    if min(met) < _SAME:
        raise UserError(
            "the model is already adapted to some of this speech, which would count twice, and to other speech too",
            "Give the model from before it was adapted to this corpus.",
        )
    log.info("The model is already adapted to this corpus, so this round starts again from its base.")
    # The labels' new words go too, or a typing error would outlive its correction.
    guessed = {str(word) for each in records if isinstance(words := each.get("new_words"), list) for word in words}
    lexicon = model.lexicon.subset(word for word in model.lexicon.entries if word not in guessed)
    return replace(model.unadapted(), lexicon=lexicon, history=tuple(r for r in model.history if r not in records))
