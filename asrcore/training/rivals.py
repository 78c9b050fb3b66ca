"""The paths that a recogniser finds through the training speech, for discriminative training to compete with."""

from functools import partial

import numpy as np

from asrcore.cache import Arrays, cached_arrays, code_digest, fingerprint
from asrcore.recognizer.graphs import decoding_graph
from asrcore.recognizer.model import Grammar, Model
from asrcore.search.forward_backward import StateLattice
from asrcore.search.graph import JUNCTION
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.training.data import Part

LM_WEIGHT = 20.0
_SEARCH = SearchSettings(lm_weight=LM_WEIGHT, word_penalty=0.0, beam=10.0, max_active=800, lattice_beam=0.0)
_LATTICE_BEAM = 6.0


def rival_lattice(model: Model, unigram: Grammar, part: Part, frames: np.ndarray) -> StateLattice:
    """The first iteration searches, and the others find its lattices in the cache."""
    sources = part.batch.key, part.alignment.states, model.base.plain.fingerprint, unigram.fingerprint
    key = fingerprint(*sources, code_digest(__name__))
    return StateLattice(**cached_arrays("rivals", key, partial(_find_rivals, model, unigram, part, frames)))


def _find_rivals(model: Model, unigram: Grammar, part: Part, frames: np.ndarray) -> Arrays:
    """The utterances' state lattices, end to end as one."""
    graph, search = decoding_graph(model, unigram), Search(model.acoustics(), _SEARCH)
    nowhere, start = np.zeros(0, np.int32), np.zeros(1, np.int32)
    chain = [
        StateLattice(nowhere, nowhere, np.zeros(0, np.float32), start, np.full(1, JUNCTION, np.int16), np.zeros(0))
    ]
    end = 0
    for index in np.flatnonzero(~np.isnan(part.alignment.log_likelihoods)).tolist():
        rows = part.alignment.rows(index)
        trellis = search.run(graph, frames[rows], keep_all=True)
        if trellis.complete:
            source, target, cost, times, states, _ = StateLattice.of(trellis, _LATTICE_BEAM)
            chain.append(
                StateLattice(source + end, target + end, cost, times[1:] + int(rows.start), states[1:], np.zeros(0))
            )
            end += len(states) - 1
    return dict(zip(StateLattice._fields, map(np.concatenate, zip(*chain, strict=True)), strict=True))
