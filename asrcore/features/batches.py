"""A corpus in batches whose features wait on disk. A batch is the unit of work, for a thread or a machine."""

import itertools
import json
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrcore.cache import Arrays, cached_arrays, code_digest, file_digest, fingerprint
from asrcore.corpus.audio import duration, read_many
from asrcore.corpus.model import Corpus, Problem, Utterance
from asrcore.corpus.stored import holds_features, read_stored
from asrcore.errors import UserError
from asrcore.features.extract import static_features
from asrcore.features.gaps import Gaps, without_gaps
from asrcore.features.settings import FeatureSettings
from asrcore.parallel import map_batches

_GROUP_SECONDS = 300  # ample for a speaker's mean and transform
_BATCH_SECONDS = (30, 1200)
_BATCHES = 16  # not the number of jobs, which must not change a result


class Frames(NamedTuple):
    """Utterance u is `values[offsets[u]:offsets[u + 1]]`."""

    values: np.ndarray  # (T, D) float32
    offsets: np.ndarray  # (U + 1,)

    def of(self, utterance: int) -> np.ndarray:
        return self.values[self.offsets[utterance] : self.offsets[utterance + 1]]

    def rows(self, utterances: range) -> slice:
        return slice(self.offsets[utterances.start], self.offsets[utterances.stop])


@dataclass(frozen=True, eq=False)
class Batch:
    """Utterances in groups that share a cepstral mean and a transform: a few minutes of one speaker, or one utterance.

    An utterance that could not be read has no frames. Nor has digital silence, unless there is nothing else.
    """

    utterances: tuple[Utterance, ...]
    groups: tuple[range, ...]
    settings: FeatureSettings
    key: str = ""
    speed: float = 1.0  # the audio is played this much faster, to vary training data
    transforms: tuple[np.ndarray | None, ...] | None = None  # each group's fMLLR, (D, D + 1), once estimated
    held: Frames | None = field(default=None, repr=False)  # the features, if they are kept at hand
    gaps: Mapping[str, Gaps] = field(default_factory=dict, repr=False)  # by id: where digital silence was cut out

    @classmethod
    def from_samples(cls, samples: np.ndarray, settings: FeatureSettings, speaker: str | None = None) -> "Batch":
        samples, gaps = without_gaps(samples, settings)
        values = static_features(samples, settings)
        held = Frames(values, np.array([0, len(values)]))
        return cls((Utterance("", Path(), speaker=speaker),), (range(1),), settings, held=held, gaps={"": gaps})

    def static(self) -> Frames:
        """The front end's first step, computed once."""
        if self.held is not None:
            return self.held
        arrays = self._arrays()
        return Frames(arrays["values"], arrays["offsets"])

    def only(self, groups: slice) -> "Batch":
        """A batch of some neighbouring groups, which holds their features."""
        static, chosen = self.static(), self.groups[groups]
        first, last = chosen[0].start, chosen[-1].stop
        offsets = static.offsets[first : last + 1]
        return replace(
            self,
            utterances=self.utterances[first:last],
            groups=tuple(range(group.start - first, group.stop - first) for group in chosen),
            transforms=self.transforms and self.transforms[groups],
            held=Frames(static.values[offsets[0] : offsets[-1]], offsets - offsets[0]),
        )

    def _arrays(self) -> Arrays:
        return cached_arrays("features", self.key, self._extract)

    def _extract(self) -> Arrays:
        parts, problems, settings = [], [], self.settings
        gaps: dict[str, Gaps] = {}
        for utterance, frames in self._stored() if settings.kind == "stored" else self._computed(gaps):
            if isinstance(frames, Problem):
                problems.append(frames)
                parts.append(np.zeros((0, settings.columns), np.float32))
                continue
            parts.append(frames)
            if not len(parts[-1]):
                problems.append(Problem(utterance.id, "the audio is shorter than one frame"))
        offsets = np.cumsum([0, *map(len, parts)])
        notes = {"problems": _packed(problems), "gaps": _packed(gaps)}
        return {"values": np.concatenate(parts), "offsets": offsets, **notes}

    def _computed(self, gaps: dict[str, Gaps]) -> Iterator[tuple[Utterance, np.ndarray | Problem]]:
        for utterance, result in read_many(self.utterances, self.settings.sample_rate):
            if not isinstance(result, Problem):
                samples, gaps[utterance.id] = without_gaps(result, self.settings)
                result = static_features(_sped_up(samples, self.speed), self.settings)
            yield utterance, result

    def _stored(self) -> Iterator[tuple[Utterance, np.ndarray | Problem]]:
        if self.speed != 1:
            raise UserError("stored features cannot be played at another speed", "Leave `speeds` out, or give audio.")
        columns, shift = self.settings.columns, self.settings.frame_shift
        for utterance in self.utterances:
            try:
                stored = read_stored(utterance.audio)
                if len(stored.frames) and (stored.frames.shape[1], stored.frame_shift) != (columns, shift):
                    raise UserError(f"the features are not {columns} columns every {shift} s", "Compute all alike.")
                yield utterance, stored.frames.reshape(-1, columns)
            except UserError as error:
                yield utterance, Problem(utterance.id, f"{utterance.audio}: {error.cause}", error.remedy)


@dataclass(frozen=True, eq=False)
class Speech:
    """The features of a corpus."""

    batches: tuple[Batch, ...]
    frame_counts: dict[str, int]  # of the utterances that could be read
    problems: tuple[Problem, ...]


def extract_speech(corpus: Corpus, settings: FeatureSettings, speed: float = 1.0) -> Speech:
    """Compute the features of a corpus, or find them in the cache. Its transcripts are not looked at."""
    planned = list(_plan(corpus.without_text(), settings, speed))
    batches, problems = [], []
    counts: dict[str, int] = {}
    for batch, lengths, failures in map_batches(_prepare, planned, "Computing features"):
        batches.append(batch)
        counts |= {utterance.id: length for utterance, length in zip(batch.utterances, lengths, strict=True) if length}
        problems += failures
    return Speech(tuple(batches), counts, tuple(problems))


def _prepare(batch: Batch) -> tuple[Batch, list[int], list[Problem]]:
    digests = {path: _content(path) for path in {utterance.audio for utterance in batch.utterances}}
    sources = [(u.id, digests[u.audio], u.start, u.end, u.channel) for u in batch.utterances]
    batch = replace(batch, key=fingerprint(sources, batch.settings, batch.speed, code_digest(__name__)))
    while True:
        arrays = batch._arrays()
        lengths = np.diff(arrays["offsets"]).tolist()
        # What failed is tried again, since the cause may have passed. Another outcome is another entry.
        failed = tuple(utterance for utterance, length in zip(batch.utterances, lengths, strict=True) if not length)
        problems = _problems(replace(batch, utterances=failed)._extract()) if failed else []
        if problems == _problems(arrays):
            return replace(batch, gaps=_gaps(arrays)), lengths, problems
        batch = replace(batch, key=fingerprint(batch.key, problems))


def _packed(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _gaps(arrays: Arrays) -> dict[str, Gaps]:
    return {id: tuple(map(tuple, gaps)) for id, gaps in json.loads(arrays["gaps"].tobytes()).items() if gaps}


def _problems(arrays: Arrays) -> list[Problem]:
    return [Problem(*fields) for fields in json.loads(arrays["problems"].tobytes())]


def _content(path: Path) -> str:
    try:
        return fingerprint(*read_stored(path)) if holds_features(path) else file_digest(path)
    except FileNotFoundError:
        return "missing"
    except (OSError, ValueError, UserError):  # unknown, so never the same twice
        return uuid.uuid4().hex


def _sped_up(samples: np.ndarray, speed: float) -> np.ndarray:
    if speed == 1:
        return samples
    import soxr

    return soxr.resample(samples, speed * 100, 100)


def _plan(corpus: Corpus, settings: FeatureSettings, speed: float) -> Iterator[Batch]:
    """The last batches get smaller and smaller, so that the threads finish a pass together."""
    seconds = {utterance.id: _seconds(utterance) for utterance in corpus}
    whole = left = sum(seconds.values())
    make = partial(_batch, settings=settings, speed=speed)
    groups, total = [], 0.0
    for group in _groups(corpus, seconds):
        groups.append(group)
        total += sum(seconds[utterance.id] for utterance in group)
        if total >= 0.9 * np.clip(min(whole / _BATCHES, left / 4), *_BATCH_SECONDS):
            yield make(groups)
            groups, total, left = [], 0.0, left - total
    if groups:
        yield make(groups)


def _batch(groups: Sequence[Sequence[Utterance]], settings: FeatureSettings, speed: float) -> Batch:
    bounds = itertools.pairwise(itertools.accumulate(map(len, groups), initial=0))
    return Batch(tuple(itertools.chain(*groups)), tuple(itertools.starmap(range, bounds)), settings, speed=speed)


def _groups(corpus: Corpus, seconds: dict[str, float]) -> Iterator[list[Utterance]]:
    """Each speaker's utterances, in equal parts if they are many. An utterance without a speaker is its own group."""
    speakers: dict[tuple[str, bool], list[Utterance]] = {}
    for utterance in corpus:
        speakers.setdefault((utterance.speaker or utterance.id, not utterance.speaker), []).append(utterance)
    for utterances in speakers.values():
        lengths = np.array([seconds[utterance.id] + 0.01 for utterance in utterances])
        middles = (lengths.cumsum() - lengths / 2) / lengths.sum()
        parts = (middles * math.ceil(lengths.sum() / _GROUP_SECONDS)).astype(int)
        for _, members in itertools.groupby(zip(parts.tolist(), utterances, strict=True), lambda pair: pair[0]):
            yield [utterance for _, utterance in members]


def _seconds(utterance: Utterance) -> float:
    try:
        return max(duration(utterance), 0.0)
    except UserError:  # it is reported when the audio is read
        return 0.0
