"""Forced alignment: the path through a transcript's graph that fits the speech best, or the posteriors of all paths."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asrcore.estimation.statistics import Posteriors
from asrcore.features.batches import Batch, Frames
from asrcore.recognizer.groups import Group, hear
from asrcore.recognizer.model import Model
from asrcore.search.alignment import Alignment, transcript_graph
from asrcore.search.compile import compile_graph
from asrcore.search.forward_backward import state_posteriors
from asrcore.search.graph import Graph
from asrcore.search.viterbi import Search, SearchSettings

Transcripts = Mapping[str, Sequence[str]]  # from an utterance's id to its words' keys

_VITERBI = SearchSettings(lm_weight=10.0, word_penalty=0.0, beam=16.0, max_active=2000, lattice_beam=0.0)
_BAUM_WELCH = SearchSettings(lm_weight=1.0, word_penalty=0.0, beam=160.0, max_active=2000, lattice_beam=0.0)


class BatchAlignment(NamedTuple):
    """The alignments of a batch, end to end. An utterance that has none is marked with -1, and NaN."""

    states: np.ndarray  # (T,)
    steps: np.ndarray  # (T,)
    offsets: np.ndarray  # (U + 1,)
    log_likelihoods: np.ndarray  # (U,)

    @classmethod
    def empty(cls, offsets: np.ndarray) -> "BatchAlignment":
        states, steps = np.full(offsets[-1], -1, np.int16), np.full(offsets[-1], -1, np.int32)
        return cls(states, steps, np.array(offsets), np.full(len(offsets) - 1, np.nan))

    def rows(self, utterance: int) -> slice:
        return slice(self.offsets[utterance], self.offsets[utterance + 1])

    def of(self, utterance: int, words: Sequence[str]) -> Alignment | None:
        rows, is_aligned = self.rows(utterance), not np.isnan(self.log_likelihoods[utterance])
        return Alignment(self.states[rows], self.steps[rows], tuple(words)) if is_aligned else None

    def put(self, utterance: int, alignment: Alignment, log_likelihood: float) -> None:
        self.states[self.rows(utterance)], self.steps[self.rows(utterance)] = alignment.states, alignment.steps
        self.log_likelihoods[utterance] = log_likelihood

    def clear(self, utterance: int) -> None:
        self.states[self.rows(utterance)] = self.steps[self.rows(utterance)] = -1
        self.log_likelihoods[utterance] = np.nan

    def copy(self) -> "BatchAlignment":
        return BatchAlignment(*(array.copy() for array in self))


def align_batch(model: Model, batch: Batch, transcripts: Transcripts, plain: Frames | None = None) -> BatchAlignment:
    """Align those of the batch's utterances that have a transcript and fit it."""
    plain = model.front_end(batch) if plain is None else plain
    aligned = BatchAlignment.empty(plain.offsets)
    for group, graph, starts in _searches(model, batch, transcripts, plain):
        members, rows = group.members, group.rows
        offsets = plain.offsets[members.start : members.stop + 1] - rows.start
        paths, costs = Search(group.acoustics, _VITERBI).run_many(graph, group.frames.values[rows], offsets, starts)
        aligned.states[rows], aligned.steps[rows] = paths.T
        aligned.log_likelihoods[members.start : members.stop] = -costs * _VITERBI.lm_weight
    return aligned


def soft_align_batch(model: Model, batch: Batch, transcripts: Transcripts, plain: Frames) -> Posteriors:
    """The state posteriors of Baum-Welch training."""
    found = {}
    for group, graph, starts in _searches(model, batch, transcripts, plain):
        search = Search(group.acoustics, _BAUM_WELCH)
        for index, frames in group.utterances():
            start = starts[index - group.members.start]
            if start >= 0 and (trellis := search.run(graph, frames, start, keep_all=True)).complete:
                found[index] = state_posteriors(trellis)
    return Posteriors.joined(list(found.values()), plain.offsets[list(found)])


def _searches(
    model: Model, batch: Batch, transcripts: Transcripts, plain: Frames
) -> Iterator[tuple[Group, Graph, np.ndarray]]:
    """Each group that has any transcript, the batch's graph, and where each member starts in it, or -1."""
    wanted = [index for index, utterance in enumerate(batch.utterances) if utterance.id in transcripts]
    if not wanted:
        return
    words, firsts = transcript_graph([transcripts[batch.utterances[index].id] for index in wanted])
    graph = compile_graph(words, model.lexicon, model.tree, model.pauses, firsts)
    starts = np.full(len(batch.utterances), -1)
    starts[wanted] = np.arange(len(wanted))
    for group in hear(model, batch, plain):
        if (own := starts[group.members.start : group.members.stop]).max() >= 0:
            yield group, graph, own
