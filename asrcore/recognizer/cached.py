"""What a recogniser made of a batch, kept on disk so that selecting and adapting decode a pool once."""

from collections.abc import Container
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from asrcore.cache import Arrays, cached_arrays, code_digest, fingerprint
from asrcore.corpus.timed import Timed
from asrcore.features.batches import Batch
from asrcore.features.gaps import Gaps
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.results import Hypothesis, Result

NBEST = 10


def recognizer_key(recognizer: Recognizer) -> str:
    """Of everything in the recogniser that a result depends on."""
    model, front_end = recognizer.model, recognizer.model.front_end
    sets = [(None, model.base), *model.adapted.items()]
    gaussians = [(speaker, each.fingerprint) for speaker, pair in sets for each in pair if each]
    search = recognizer.grammar.fingerprint, model.lexicon.fingerprint, model.tree.fingerprint, model.decoding
    features = front_end.mean_scope, front_end.training_mean, front_end.projection
    return fingerprint(gaussians, search, sorted(model.pauses.items()), model.stay, *features)


@dataclass
class _StoredResult:
    id: str
    hypotheses: tuple[Hypothesis, ...]
    words: tuple[Timed, ...]
    confidence: float
    complete: bool
    gaps: Gaps


def _batch_key(key: str, batch: Batch) -> str:
    speakers = [utterance.speaker for utterance in batch.utterances]
    return fingerprint(key, code_digest(__name__), batch.key, batch.groups, speakers, *(batch.transforms or ()))


def cached_transforms(recognizer: Recognizer, key: str, batch: Batch) -> Batch:
    def make() -> Arrays:
        transforms = recognizer.normalise_batch(batch).transforms or ()
        return {str(group): transform for group, transform in enumerate(transforms) if transform is not None}

    if batch.transforms is not None or not recognizer.model.is_speaker_adaptive:
        return batch
    arrays = cached_arrays("transforms", _batch_key(key, batch), make)
    stored = (arrays.get(str(group)) for group in range(len(batch.groups)))
    return replace(batch, transforms=tuple(None if each is None else each.copy() for each in stored))


def cached_results(recognizer: Recognizer, key: str, ids: Container[str], batch: Batch) -> list[Result]:
    def make() -> Arrays:
        results = recognizer.decode_batch(batch, NBEST, only=set(wanted))
        return {"results": np.frombuffer(msgspec.msgpack.encode(results, enc_hook=float), np.uint8)}

    wanted = [utterance.id for utterance in batch.utterances if utterance.id in ids]
    if not wanted:
        return []
    packed = cached_arrays("results", fingerprint(_batch_key(key, batch), wanted), make)["results"].tobytes()
    return [Result(**vars(stored)) for stored in msgspec.msgpack.decode(packed, type=list[_StoredResult])]
