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
from asrcore.estimation.mmi import mmi_update
from asrcore.estimation.statistics import Posteriors, Statistics, gaussian_shares, statistics_of
from asrcore.language.kneser_ney import estimate
from asrcore.parallel import map_batches
from asrcore.phones import GARBAGE
from asrcore.recognizer.graphs import decoding_graph
from asrcore.recognizer.model import Grammar, Model
from asrcore.search.graph import JUNCTION
from asrcore.training.data import Data, Part
from asrcore.training.mixtures import with_gaussians
from asrcore.training.rivals import LM_WEIGHT, rival_lattice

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
    gaussians, frames, truth = model.base.plain, part.frames(model), part.alignment.states
    lattice, phone_of = rival_lattice(rival_finder, unigram, part, frames), model.tree.phone_of_state
    emits, emissions = lattice.states != JUNCTION, np.zeros(len(lattice.states), np.float32)
    times, states = lattice.frames[emits], lattice.states[emits]
    emissions[emits] = _costs(model, frames, times, states) + _BOOST * (phone_of[states] == phone_of[truth[times]])
    rivals, log_total = lattice._replace(emissions=emissions).posteriors()
    true = Posteriors.hard(np.where(np.isin(np.arange(len(truth)), times), truth, -1))
    true_cost = float(_costs(model, frames, true.frames, true.states.astype(np.int16)).sum(dtype=np.float64))

    # Where the true state is among no rivals, the search or the transcript is at fault, and the frame teaches nothing.
    is_fair = np.zeros(len(truth), bool)
    is_fair[times[(states == truth[times]) & (phone_of[states] != GARBAGE)]] = True
    # What the two sides agree on cancels, which leaves the steps larger and the work smaller.
    net = Posteriors.merged(*Posteriors.joined([true, _negated(rivals)], [0, 0]))
    net = net.where(is_fair[net.frames])
    numerator, denominator = _surplus(gaussians, frames, net), _surplus(gaussians, frames, _negated(net))
    return _Contest(numerator, denominator, objective=-true_cost - log_total)


def _costs(model: Model, frames: np.ndarray, times: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(N,) -k log( p(frames[times[i]] | states[i]) p(staying in that state) )."""
    scores = some_log_likelihoods(model.base.plain, frames, times, states) + np.log(model.stay)[states]
    return -scores / np.float32(LM_WEIGHT)


def _negated(posteriors: Posteriors) -> Posteriors:
    return posteriors._replace(weights=-posteriors.weights)


def _surplus(gaussians: Gaussians, frames: np.ndarray, net: Posteriors) -> Statistics:
    """The statistics of the positive weights."""
    shares = gaussian_shares(gaussians, frames, net.where(net.weights > _SMALLEST_WEIGHT))
    return statistics_of(gaussians, frames, shares, full=False)
