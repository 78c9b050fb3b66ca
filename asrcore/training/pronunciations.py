"""How often each pronunciation is used, and how often a pause follows each word, counted in the alignments."""

from collections import Counter
from dataclasses import replace

import numpy as np

from asrcore.language.lexicon import Lexicon, Pronunciation
from asrcore.phones import POSITIONS, SILENCE
from asrcore.recognizer.model import Model
from asrcore.search.phone_graph import ANY_WORD
from asrcore.training.data import Data

_PAUSE_PRIOR_COUNT = 4


def with_learnt_pronunciations(model: Model, data: Data) -> Model:
    said: Counter[tuple[str, tuple[str, ...]]] = Counter()
    followed: Counter[str] = Counter()  # by another word, sooner or later
    paused: Counter[str] = Counter()
    for part in data:
        for index, utterance in enumerate(part.batch.utterances):
            alignment = part.alignment.of(index, part.transcripts.get(utterance.id, ()))
            if alignment is None:
                continue
            units, words = alignment.unit_spans(), alignment.word_spans()
            phones = (units.labels // POSITIONS).tolist()
            firsts, ends = (np.searchsorted(units.starts, times).tolist() for times in (words.starts, words.ends))
            for word, first, end in zip(alignment.words, firsts, ends, strict=True):
                said[word, tuple(model.tree.phones.names[phone] for phone in phones[first:end])] += 1
                if end < ends[-1]:
                    followed[word] += 1
                    paused[word] += phones[end] == SILENCE
    overall = (paused.total() + 1) / (followed.total() + 2)
    pauses = {
        word: (paused[word] + _PAUSE_PRIOR_COUNT * overall) / (count + _PAUSE_PRIOR_COUNT)
        for word, count in followed.items()
    }
    pauses = {
        word: float(np.clip(round(pause, 3), 0.01, 0.99)) for word, pause in (pauses | {ANY_WORD: overall}).items()
    }
    return replace(model, lexicon=_reweighted(model.lexicon, said), pauses=pauses)


def _reweighted(lexicon: Lexicon, said: Counter[tuple[str, tuple[str, ...]]]) -> Lexicon:
    """p = (count + the lexicon's p), scaled so that each word's commonest pronunciation costs nothing."""
    entries = dict(lexicon.entries)
    for word in {word for word, _ in said if len(entries.get(word, ())) > 1}:
        counts = {way.phones: said[word, way.phones] + way.probability for way in entries[word]}
        most = max(counts.values())
        entries[word] = tuple(
            Pronunciation(phones, max(round(count / most, 3), 0.001)) for phones, count in counts.items()
        )
    return Lexicon(entries, lexicon.spellings)
