"""Summarise a corpus and find its problems, before any long work."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from asrcore.corpus.audio import native_rate, read_many
from asrcore.corpus.model import Corpus, Problem, Utterance, describe_problems, some_of
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.corpus.recording import Recording
from asrcore.files import PathLike
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.parallel import map_batches, workers
from asrcore.text import split_words

_FRAME_SECONDS = 0.025
_SHORTEST_PHONE_SECONDS = 0.03  # three states of one frame each
_CLIPPED_SHARE = 0.01
_BATCH = 100


@dataclass(frozen=True)
class CorpusReport:
    """`problems` make an utterance unusable. Unknown words and clipping only make it less useful."""

    corpus: Corpus
    seconds: dict[str, float]  # of each utterance that could be read
    rates: Counter[int]  # recordings at each sample rate
    training_rate: int
    words: Counter[str]
    unknown_words: Counter[str] | None  # None without a lexicon
    clipped: list[str]
    problems: list[Problem]

    def __str__(self) -> str:
        lines = [f"{name:<15}{value}" for name, value in self._summary().items()]
        if self.unknown_words:
            lines += ["", "Words that the lexicon lacks. Add them, or training will treat them as noise:"]
            lines += [f"  {count:>6,} {word}" for word, count in self.unknown_words.most_common()]
        if self.problems:
            lines += ["", "Utterances that cannot be used:", describe_problems(self.problems)]
        return "\n".join(lines)

    def _summary(self) -> dict[str, str]:
        speakers = [utterance.speaker for utterance in self.corpus if utterance.speaker is not None]
        unnamed = len(self.corpus) - len(speakers)
        rows = {
            "utterances": f"{len(self.corpus):,}",
            "speakers": f"{len(set(speakers)):,}" + (f"; {unnamed:,} utterances have none" if unnamed else ""),
            "transcribed": f"{len(self.corpus.transcripts()):,}",
            "words": f"{self.words.total():,} ({len(self.words):,} distinct)",
        }
        if self.unknown_words is not None:
            unknown = self.unknown_words.total()
            share = unknown / max(self.words.total(), 1)
            rows["unknown words"] = f"{unknown:,} ({share:.1%}; {len(self.unknown_words):,} distinct)"
        if lengths := list(self.seconds.values()):
            rates = ", ".join(f"{count:,} at {rate} Hz" for rate, count in self.rates.most_common())
            rows["duration"] = f"{sum(lengths) / 3600:.2f} hours ({sum(lengths) / 60:.1f} minutes)"
            rows["lengths"] = f"{min(lengths):.2f} to {max(lengths):.2f} s, median {np.median(lengths):.2f} s"
            rows["recordings"] = f"{rates}; training would use {self.training_rate} Hz"
        if self.clipped:
            rows["clipped"] = some_of(self.clipped)
        return rows | {"problems": f"{len(self.problems):,}"}


class _Sound(NamedTuple):
    seconds: float
    silent: bool
    clipped: bool


def check(
    corpus: CorpusSource,
    lexicon: Lexicon | PathLike | None = None,
    *,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> CorpusReport:
    """Decode all of a corpus's audio and read all of its transcripts. `print` the result for a summary."""
    if lexicon is not None and not isinstance(lexicon, Lexicon):
        lexicon = read_lexicon(lexicon)
    with workers(jobs):
        corpus = read_corpus(corpus, channel=channel, allow_pipes=allow_pipes)
        rate = native_rate(corpus)
        batches = [corpus[start : start + _BATCH] for start in range(0, len(corpus), _BATCH)]
        heard = list(itertools.chain.from_iterable(map_batches(partial(_listen, rate=rate), batches, "Checking")))
    sounds = {each.id: sound for each, sound in zip(corpus, heard, strict=True) if isinstance(sound, _Sound)}
    words = {id: split_words(text, lexicon or ()) for id, text in corpus.transcripts().items()}
    counts = Counter(itertools.chain.from_iterable(words.values()))
    mismatches = (_mismatch(id, sound, words.get(id, []), lexicon) for id, sound in sounds.items())
    return CorpusReport(
        corpus=corpus,
        seconds={id: sound.seconds for id, sound in sounds.items()},
        rates=_count_rates(corpus.subset(sounds)),
        training_rate=rate,
        words=counts,
        unknown_words=None if lexicon is None else Counter({w: n for w, n in counts.items() if w not in lexicon}),
        clipped=[id for id, sound in sounds.items() if sound.clipped],
        problems=sorted(problem for problem in (*heard, *mismatches) if isinstance(problem, Problem)),
    )


def _listen(batch: Sequence[Utterance], rate: int) -> list[_Sound | Problem]:
    return [audio if isinstance(audio, Problem) else _measure(audio, rate) for _, audio in read_many(batch, rate)]


def _measure(samples: np.ndarray, rate: int) -> _Sound:
    silent = len(samples) == 0 or samples.min() == samples.max()
    clipped = np.count_nonzero(np.abs(samples) > 0.99) > _CLIPPED_SHARE * len(samples)
    return _Sound(len(samples) / rate, bool(silent), bool(clipped))


def _mismatch(id: str, sound: _Sound, words: list[str], lexicon: Lexicon | None) -> Problem | None:
    """Why audio that can be read cannot hold its transcript."""
    remedy = "Check that the transcript belongs to this audio, and that the audio is whole."
    if sound.seconds < _FRAME_SECONDS:
        return Problem(id, f"{1000 * sound.seconds:.0f} ms of audio is shorter than one frame", remedy)
    if words and sound.silent:
        return Problem(id, "it has a transcript, but the audio is digital silence", remedy)
    if _SHORTEST_PHONE_SECONDS * sum(_fewest_phones(word, lexicon) for word in words) > sound.seconds:
        return Problem(id, f"{sound.seconds:.2f} s of audio is too short for its {len(words)} words", remedy)
    return None


def _fewest_phones(word: str, lexicon: Lexicon | None) -> int:
    return min(len(way.phones) for way in lexicon.entries[word]) if lexicon and word in lexicon else 1


def _count_rates(corpus: Corpus) -> Counter[int]:
    rates: Counter[int] = Counter()
    for path in {utterance.audio for utterance in corpus}:
        with Recording(path) as recording:
            rates[recording.rate] += 1
    return rates
