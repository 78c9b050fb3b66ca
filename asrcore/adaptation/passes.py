"""One pass of adaptation: align the labels, add up statistics, and update the Gaussians of each speaker in turn."""

import logging
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.adaptation.pool import Label, Labels
from asrcore.corpus.model import Utterance, some_of
from asrcore.estimation.statistics import Posteriors, Statistics, add_into, gaussian_shares, statistics_of
from asrcore.features.batches import Batch, Speech
from asrcore.parallel import map_batches
from asrcore.recognizer.aligner import align_batch
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import EVERYONE, GaussianSets, Model
from asrcore.search.alignment import Alignment

log = logging.getLogger(__name__)


class Aligned(NamedTuple):
    """A batch with the tied state and the weight of each frame. Both are (T,), and the state is -1 without a label."""

    batch: Batch
    states: np.ndarray
    weights: np.ndarray
    log_likelihoods: np.ndarray  # (U,), NaN for an utterance that is not aligned

    @property
    def labelled(self) -> list[Utterance]:
        return [self.batch.utterances[index] for index in np.flatnonzero(~np.isnan(self.log_likelihoods))]

    def only(self, ids: Container[str]) -> "Aligned":
        """As if the other utterances had no labels."""
        is_kept = np.array([each.id in ids for each in self.batch.utterances])
        counts = np.repeat(is_kept, np.diff(self.batch.static().offsets))
        states, log_likelihoods = np.where(counts, self.states, -1), np.where(is_kept, self.log_likelihoods, np.nan)
        return Aligned(self.batch, states, self.weights * counts, log_likelihoods)


class Observed(NamedTuple):
    """What the labels say of one set of Gaussians."""

    speaker: str  # or EVERYONE
    unadapted: Gaussians
    prior: Gaussians  # the ones to update
    statistics: Statistics


def align_labels(model: Model, speech: Speech, labels: Labels) -> list[Aligned]:
    """The batches that have labels. A label that cannot fit its speech is left out."""
    batches = [batch for batch in speech.batches if any(utterance.id in labels for utterance in batch.utterances)]
    return list(map_batches(partial(_align, model, labels), batches, "Aligning"))


def _align(model: Model, labels: Labels, batch: Batch) -> Aligned:
    present = {index: (u.id, labels[u.id]) for index, u in enumerate(batch.utterances) if u.id in labels}
    aligned = align_batch(model, batch, {id: label.words for id, label in present.values()})
    weights = np.zeros(len(aligned.states), np.float32)
    for index, (_, label) in present.items():
        if alignment := aligned.of(index, label.words):
            weights[aligned.rows(index)] = frame_weights(label, alignment)
    return Aligned(batch, aligned.states, weights, aligned.log_likelihoods)


def report_unaligned(aligned: Sequence[Aligned], labels: Labels) -> None:
    failed = (
        part.batch.utterances[row].id for part in aligned for row in np.flatnonzero(np.isnan(part.log_likelihoods))
    )
    if lost := [id for id in failed if id in labels and labels[id].human]:
        log.warning("These labels cannot be aligned with their audio, and are left out: %s", some_of(lost, 100))


def frame_weights(label: Label, alignment: Alignment) -> np.ndarray:
    """(T,) A pause between words counts as much as the label's words do on average."""
    weights = np.full(len(alignment.states), label.trust)
    if label.word_weights:
        for word, start, end in zip(*alignment.word_spans(), strict=True):
            weights[start:end] = label.weight * label.word_weights[word]
    return weights


def adapt_gaussians(
    start: Model,
    aligner: Model,
    aligned: Sequence[Aligned],
    update: Callable[[Observed], Gaussians],
    per_speaker: bool,
    full: bool = False,
) -> Model:
    """`start`, with its Gaussians updated for everyone or for each speaker who has labels.

    `aligner` divides the frames among the Gaussians. `full` asks for the statistics of full covariances.
    """

    def adapt_to(speaker: str) -> GaussianSets:
        statistics = gather(aligner, parts[speaker], speaker, full)
        sets = zip(start.base, start.gaussian_sets(speaker), statistics, strict=False)
        return GaussianSets(*(update(Observed(speaker, *each)) for each in sets))  # type: ignore[arg-type]

    parts = by_speaker(aligned, per_speaker)
    adapted = dict(zip(parts, map_batches(adapt_to, list(parts), "Adapting" * per_speaker), strict=True))
    return replace(start, adapted={**start.adapted, **adapted})


def by_speaker(aligned: Sequence[Aligned], per_speaker: bool) -> dict[str, list[Aligned]]:
    parts: dict[str, list[Aligned]] = {}
    for part in aligned:
        for speaker in dict.fromkeys((each.speaker or EVERYONE) if per_speaker else EVERYONE for each in part.labelled):
            parts.setdefault(speaker, []).append(part)
    return parts


def gather(model: Model, aligned: Sequence[Aligned], speaker: str = EVERYONE, full: bool = False) -> list[Statistics]:
    """The statistics of a speaker's frames, for the plain Gaussians and then, if there are any, the normalised ones."""
    own = [part for part in aligned if speaker in (EVERYONE, *(each.speaker for each in part.batch.utterances))]
    totals: list[Statistics] = []
    for sets in map_batches(partial(_statistics, model, speaker, full), own):
        totals = [add_into(a, b) for a, b in zip(totals, sets, strict=True)] if totals else sets
    return totals


def _statistics(model: Model, speaker: str, full: bool, aligned: Aligned) -> list[Statistics]:
    """The two sets are twins, so a frame is divided once, in the set that fits it, and counts for both."""
    batch, rows = (aligned.batch, slice(None)) if speaker == EVERYONE else _speakers_part(aligned.batch, speaker)
    posteriors = Posteriors.hard(aligned.states[rows], aligned.weights[rows])
    groups = list(hear(model, batch))
    gaussians = [group.acoustics.gaussians for group in groups]
    kinds = {each: kind for kind, each in enumerate(dict.fromkeys(gaussians))}
    kind_of = np.repeat([kinds[each] for each in gaussians], [group.frame_count for group in groups])
    views = (groups[0].plain.values, groups[0].frames.values)
    parts = [
        gaussian_shares(each, views[1], posteriors.where(kind_of[posteriors.frames] == kind))
        for each, kind in kinds.items()
    ]
    frames, owners, weights = (np.concatenate([part[column] for part in parts]) for column in range(3))
    log_likelihood = sum(part.log_likelihood for part in parts)
    shares = parts[0]._replace(frames=frames, gaussians=owners, weights=weights, log_likelihood=log_likelihood)
    sets = zip(model.gaussian_sets(speaker), views, strict=True)
    return [statistics_of(each, view, shares, full and each.is_full) for each, view in sets if each]


def _speakers_part(batch: Batch, speaker: str) -> tuple[Batch, slice]:
    """A speaker's groups, which follow each other, and their rows among the batch's frames."""
    own = [index for index, group in enumerate(batch.groups) if batch.utterances[group.start].speaker == speaker]
    members = range(batch.groups[own[0]].start, batch.groups[own[-1]].stop)
    return batch.only(slice(own[0], own[-1] + 1)), batch.static().rows(members)
