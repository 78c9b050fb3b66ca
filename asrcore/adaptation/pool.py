"""Speech to select from and adapt on, what a recogniser makes of it, and labels for it."""

import copy
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

from asrcore.cache import fingerprint
from asrcore.corpus.model import Corpus
from asrcore.features.batches import Batch, Speech
from asrcore.parallel import map_batches
from asrcore.recognizer.aligner import Transcripts, align_batch
from asrcore.recognizer.cached import cached_results, cached_transforms, recognizer_key
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.results import Result
from asrcore.search.alignment import Alignment


class Label(NamedTuple):
    """What an utterance says, according to a person or to the recogniser, and how much its frames count."""

    words: tuple[str, ...]  # keys
    human: bool
    weight: float = 1.0
    word_weights: tuple[float, ...] = ()  # a further factor for each word's frames, or none

    @property
    def trust(self) -> float:
        """The weight of the label as a whole."""
        return self.weight * (fmean(self.word_weights) if self.word_weights else 1.0)


Labels = Mapping[str, Label]  # by id


class Pool:
    """A corpus as one recogniser hears it. It holds no transcripts, so nothing that is given a pool can see them.

    `speech` is the corpus's features. Decoding happens on first use, and is kept on disk.
    """

    def __init__(self, recognizer: Recognizer, corpus: Corpus, speech: Speech) -> None:
        self.recognizer, self.model = recognizer, recognizer.model
        self.corpus, self._speech = corpus.without_text(), speech
        self.frame_counts = speech.frame_counts
        self.ids = tuple(sorted(speech.frame_counts))  # of the utterances that could be read

    @property
    def grammar(self) -> Grammar:
        return self.recognizer.grammar

    @cached_property
    def speech(self) -> Speech:
        """With each speaker's fMLLR transform, if the model uses one."""
        batches = map_batches(
            partial(cached_transforms, self.recognizer, self._key), self._speech.batches, "Fitting speakers"
        )
        return replace(self._speech, batches=tuple(batches))

    @cached_property
    def results(self) -> dict[str, Result]:
        """For each of `ids`, in order, with up to ten hypotheses."""
        found = self.decode(self._speech.frame_counts)
        return {id: found[id] for id in self.ids}

    @cached_property
    def sounds(self) -> dict[str, str]:
        """By id, a hash of the features, which copies of a recording share."""
        batches = ((batch.utterances, batch.static()) for batch in self._speech.batches)
        return {each.id: fingerprint(static.of(row)) for own, static in batches for row, each in enumerate(own)}

    def decode(self, ids: Container[str]) -> dict[str, Result]:
        """The results for only these utterances."""
        parts = map_batches(partial(cached_results, self.recognizer, self._key, ids), self.speech.batches, "Decoding")
        return {result.id: result for part in parts for result in part}

    def without(self, ids: Container[str]) -> "Pool":
        """The pool less some utterances. Their sound still counts toward their speaker's mean and transform."""
        if not any(id in ids for id in self.ids):
            return self
        rest = copy.copy(self)
        rest.ids = tuple(id for id in self.ids if id not in ids)
        vars(rest).pop("results", None)
        return rest

    def heard_by(self, model: Model) -> "Pool":
        """The pool for an adapted model, with the same transforms."""
        other = Pool(self.recognizer_with(model), self.corpus, self.speech)
        other.ids = self.ids
        return other

    def recognizer_with(self, model: Model) -> Recognizer:
        """Another model with the pool's grammar, or with that model's own adaptation of it."""
        return Recognizer(model, self.model.grammar if self.grammar is self.model.adapted_grammar else self.grammar)

    def align(self, transcripts: Transcripts) -> dict[str, Alignment]:
        """The alignment of each of these transcripts that fits its speech."""
        parts = map_batches(partial(_aligned, self.model, transcripts), self.speech.batches, "Aligning")
        return {id: alignment for part in parts for id, alignment in part.items()}

    def human_labels(self, texts: Mapping[str, str]) -> dict[str, Label]:
        """From what people typed."""
        return {id: Label(tuple(self.model.lexicon.split(text)), human=True) for id, text in texts.items()}

    def machine_labels(self) -> dict[str, Label]:
        """Each utterance's best hypothesis."""
        return {id: Label(result.hypotheses[0].words, human=False) for id, result in self.results.items()}

    @cached_property
    def _key(self) -> str:
        return recognizer_key(self.recognizer)


Adapter = Callable[[Pool, Labels, bool], Model]  # (pool, labels, per_speaker)


def _aligned(model: Model, transcripts: Transcripts, batch: Batch) -> dict[str, Alignment]:
    wanted = {utterance.id: index for index, utterance in enumerate(batch.utterances) if utterance.id in transcripts}
    if not wanted:
        return {}
    aligned = align_batch(model, batch, transcripts)
    return {id: found for id, index in wanted.items() if (found := aligned.of(index, transcripts[id]))}
