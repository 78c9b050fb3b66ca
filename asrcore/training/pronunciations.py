"""How often each pronunciation is used, and how often a pause follows each word, counted in the alignments."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from asrcore.language.lexicon import Lexicon, Pronunciation
from asrcore.phones import POSITIONS, SILENCE_NAME, PhoneSet
from asrcore.recognizer.model import Model
from asrcore.search.alignment import Alignment
from asrcore.search.phone_graph import ANY_WORD
from asrcore.training.data import Data, Part

_PAUSE_PRIOR_COUNT = 4
_RARER_HOMOPHONE = 0.99  # decides only what the language model leaves tied

_Phones = tuple[str, ...]


class _Spoken(NamedTuple):
    word: str
    phones: _Phones
    paused: bool | None  # None for the last word of an utterance


def with_learnt_pronunciations(model: Model, data: Data) -> Model:
    spoken = Counter(word for part in data for word in _spoken_words(model.tree.phones, part))
    return replace(model, lexicon=_reweighted(model.lexicon, spoken), pauses=_pauses(model.lexicon, spoken))


def _spoken_words(phone_set: PhoneSet, part: Part) -> Iterator[_Spoken]:
    """The part's aligned utterances are read end to end, as one."""
    is_aligned = ~np.isnan(part.alignment.log_likelihoods)
    sentences = [part.transcripts[id] for id in compress(part.ids, is_aligned)]
    is_last = [place == len(words) - 1 for words in sentences for place in range(len(words))]
    alignment = Alignment(part.alignment.states, part.alignment.steps, tuple(chain(*sentences)))
    units, words = alignment.unit_spans(), alignment.word_spans()
    phones = tuple(phone_set.names[phone] for phone in (units.labels // POSITIONS).tolist())
    firsts, ends = (np.searchsorted(units.starts, times).tolist() for times in (words.starts, words.ends))
    for word, first, end, last in zip(alignment.words, firsts, ends, is_last, strict=True):
        yield _Spoken(word, phones[first:end], None if last else phones[end] == SILENCE_NAME)


def _pauses(lexicon: Lexicon, spoken: Counter[_Spoken]) -> dict[str, float]:
    """p(pause | word), shrunk toward that of all words. Homophones share theirs, or chance would choose among them."""
    sound = {word: ways[0].phones for word, ways in lexicon.entries.items()}
    followed: Counter[_Phones | None] = Counter()
    paused: Counter[_Phones | None] = Counter()
    for (word, _, pause), count in spoken.items():
        followed[sound.get(word)] += count * (pause is not None)
        paused[sound.get(word)] += count * bool(pause)
    overall = (paused.total() + 1) / (followed.total() + 2)
    pauses = {
        word: (paused[phones] + _PAUSE_PRIOR_COUNT * overall) / (followed[phones] + _PAUSE_PRIOR_COUNT)
        for word, phones in sound.items()
        if followed[phones]
    }
    return {word: min(max(round(pause, 3), 0.01), 0.99) for word, pause in (pauses | {ANY_WORD: overall}).items()}


def _reweighted(lexicon: Lexicon, spoken: Counter[_Spoken]) -> Lexicon:
    """p = count + the lexicon's p, scaled so that each word's commonest pronunciation costs nothing.

    Of words that sound the same, all but the commonest then pay a little.
    """
    said: Counter[tuple[str, _Phones]] = Counter()
    for (word, phones, _), count in spoken.items():
        said[word, phones] += count
    commonest = {phones: count for (_, phones), count in reversed(said.most_common())}
    entries = dict(lexicon.entries)
    for word, ways in lexicon.entries.items():
        if any(way.phones in commonest for way in ways):
            counts = [said[word, way.phones] + way.probability for way in ways]
            ties = [_RARER_HOMOPHONE if said[word, way.phones] < commonest.get(way.phones, 0) else 1 for way in ways]
            shares = [max(round(tie * count / max(counts), 3), 0.001) for tie, count in zip(ties, counts, strict=True)]
            entries[word] = tuple(Pronunciation(way.phones, share) for way, share in zip(ways, shares, strict=True))
    return Lexicon(entries, lexicon.spellings)
