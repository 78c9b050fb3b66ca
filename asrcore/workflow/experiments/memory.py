"""What an experiment has worked out, kept on disk under a hash of everything that it came from."""

import contextlib
import inspect
import json
import pickle
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from asrcore.cache import code_digest, file_digest, fingerprint
from asrcore.corpus.model import Corpus, Utterance
from asrcore.features.batches import Speech
from asrcore.files import write_text


def remembered(folder: Path, key: str, make: Callable[[], Any]) -> Any:
    """The JSON that is stored under `key`, or else `make()`, which is stored."""
    path = folder / f"{key}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = make()
    write_text(path, json.dumps(value))
    return value


def audio_digests(utterances: Iterable[Utterance]) -> dict[Path, str]:
    """The digest is empty where the audio is no file: one that is missing, a pipe, or a part of an archive."""
    return {path: file_digest(path) if path.is_file() else "" for path in {each.audio for each in utterances}}


def corpus_key(corpus: Corpus) -> str:
    """It does not depend on where the audio files lie."""
    digests = audio_digests(corpus)
    return fingerprint([replace(each, audio=Path(digests[each.audio] or each.audio)) for each in corpus])


def speech_key(speech: Speech) -> str:
    batches = [(batch.key, [each.speaker for each in batch.utterances]) for batch in speech.batches]
    return fingerprint(batches, code_digest("asrcore.workflow.learning"))  # what is made of speech depends on our code


def method_key(method: Any) -> str:
    """Of a selector's or an adapter's settings and source file, so that editing one's own method runs it again."""
    code = method.func if isinstance(method, partial) else method
    try:
        source = inspect.getfile(code if inspect.isfunction(code) else type(code))
        return fingerprint(pickle.dumps(method), _digest_at_import(source))
    except (pickle.PicklingError, AttributeError, TypeError, OSError):  # a lambda, or a notebook's cell
        return uuid.uuid4().hex


_digest_at_import = cache(file_digest)  # An edit takes effect only in the next process.
