"""Boosted MMI: train the Gaussians against the words that the recogniser confuses with the true ones.

    F = sum over utterances of log( p(x | true words)^k / sum_w p(x | w)^k p(w) exp(-b A(w)) )

where k is one over the language weight, and A(w) counts the frames at which w has the true phone.
The rivals w come from one search with a unigram model, which is weak so that it makes the errors that new speech will.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import some_log_likelihoods
from asrcore.cache import Arrays, cached_arrays, code_digest, fingerprint
from asrcore.estimation.mmi import mmi_update
from asrcore.estimation.statistics import Posteriors, Statistics, gaussian_shares, statistics_of
from asrcore.language.kneser_ney import estimate
from asrcore.parallel import map_batches
from asrcore.phones import GARBAGE
from asrcore.recognizer.graphs import decoding_graph
from asrcore.recognizer.model import Grammar, Model
from asrcore.search.forward_backward import StateLattice
from asrcore.search.graph import JUNCTION
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.training.data import Data, Part
from asrcore.training.mixtures import with_gaussians

_SEARCH = SearchSettings(lm_weight=20.0, word_penalty=0.0, beam=10.0, max_active=800, lattice_beam=0.0)
_LATTICE_BEAM = 6.0
_BOOST = 0.1
_SMALLEST_WEIGHT = 0.005  # of a frame in a state


class _Contest(NamedTuple):
    numerator: Statistics
    denominator: Statistics
    objective: float


def boosted_mmi(model: Model, data: Data, iterations: int = 2) -> Model:
    unigram = estimate([words for part in data for words in part.transcripts.values()], 1, known=model.lexicon)
    decoding_graph(model, unigram)  # compiled once here, and then found in the cache
    # Diagonal Gaussians find the rivals sooner, and fit the training data less closely.
    rival_finder, curve = with_gaussians(model, model.base.plain.diagonal), []
    for _ in range(iterations):
        contests = map_batches(partial(_contest, model, rival_finder, unigram), data, "Training against rivals")
        numerator, denominator, objective = next(contests)
        for contest in contests:
            numerator, denominator = numerator + contest.numerator, denominator + contest.denominator
            objective += contest.objective
        model = with_gaussians(model, mmi_update(model.base.plain, numerator, denominator))
        curve.append(round(objective / sum(len(part.alignment.states) for part in data), 5))
    return model.noting(step="mmi", objectives=curve)


def _contest(model: Model, rival_finder: Model, unigram: Grammar, part: Part) -> _Contest:
    frames, truth, phone_of = part.frames(model), part.alignment.states, model.tree.phone_of_state
    lattice = _rivals(rival_finder, unigram, part, frames)

    def costs(times: np.ndarray, states: np.ndarray) -> np.ndarray:
        scores = some_log_likelihoods(model.base.plain, frames, times, states) + np.log(model.stay)[states]
        return -scores / np.float32(_SEARCH.lm_weight)

    emits, emissions = lattice.states != JUNCTION, np.zeros(len(lattice.states), np.float32)
    times, states = lattice.frames[emits], lattice.states[emits]
    emissions[emits] = costs(times, states) + _BOOST * (phone_of[states] == phone_of[truth[times]])
    rivals, log_total = lattice._replace(emissions=emissions).posteriors()
    true = Posteriors.hard(np.where(np.isin(np.arange(len(truth)), times), truth, -1))
    objective = -float(costs(true.frames, true.states.astype(np.int16)).sum(dtype=np.float64)) - log_total

    # Where the true state is among no rivals, the search or the transcript is at fault, and the frame teaches nothing.
    is_fair = np.zeros(len(truth), bool)
    is_fair[times[(states == truth[times]) & (phone_of[states] != GARBAGE)]] = True
    # What the two sides agree on cancels, which leaves the steps larger and the work smaller.
    net = Posteriors.merged(*Posteriors.joined([true, _negated(rivals)], [0, 0]))
    net = net.where(is_fair[net.frames])
    return _Contest(
        _surplus(model.base.plain, frames, net), _surplus(model.base.plain, frames, _negated(net)), objective
    )


def _negated(posteriors: Posteriors) -> Posteriors:
    return posteriors._replace(weights=-posteriors.weights)


def _surplus(gaussians: Gaussians, frames: np.ndarray, net: Posteriors) -> Statistics:
    """The statistics of the positive weights."""
    shares = gaussian_shares(gaussians, frames, net.where(net.weights > _SMALLEST_WEIGHT))
    return statistics_of(gaussians, frames, shares, full=False)


def _rivals(model: Model, unigram: Grammar, part: Part, frames: np.ndarray) -> StateLattice:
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
