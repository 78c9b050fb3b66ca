"""Log-likelihoods of states, computed for a block of LANES frames at a time, and only for the states asked about."""

from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.jit import inner, kernel
from asrcore.lanes import LANES, aligned_rows, exp, load, log, maximum, spread, store


class Scorer(NamedTuple):
    """A model's parameters and one thread's scratch space."""

    first: np.ndarray  # (S + 1,) each state's Gaussians
    natural: np.ndarray  # (G, K)
    pairs: np.ndarray  # (K, 2)
    block: np.ndarray  # (D + 1, LANES) a row of ones, then the block's frames
    terms: np.ndarray  # (K, LANES) their sufficient statistics T(x)
    components: np.ndarray  # (largest mixture + 3, LANES) one state's Gaussians' log-likelihoods
    scores: np.ndarray  # (S, LANES) the result

    @classmethod
    def of(cls, gaussians: Gaussians) -> "Scorer":
        heights = gaussians.dimension + 1, len(gaussians.pairs), np.diff(gaussians.first).max() + 3
        scratch = [aligned_rows(height) for height in (*heights, gaussians.state_count)]
        scratch[0][0] = 1.0
        return cls(gaussians.first, gaussians.natural, gaussians.pairs, *scratch)


@inner
def load_block(scorer: Scorer, frames: np.ndarray, start: int) -> None:
    """Compute T(x) for LANES frames from `start`. Past the end, the last frame repeats."""
    for lane in range(LANES):
        frame = min(start + lane, len(frames) - 1)
        for dimension in range(frames.shape[1]):
            scorer.block[dimension + 1, lane] = frames[frame, dimension]
    for term in range(len(scorer.pairs)):
        product = load(scorer.block, scorer.pairs[term, 0]) * load(scorer.block, scorer.pairs[term, 1])
        store(scorer.terms, term, product)


@inner
def score_state(scorer: Scorer, state: int) -> None:
    """scores[state] = log sum_g exp(natural[g] . T(x)), for each frame x of the loaded block."""
    first, last = scorer.first[state], scorer.first[state + 1] - 1
    peak = spread(-np.inf)
    for g in range(first, last + 1, 4):  # Four at once share each load of T(x), and keep the multipliers busy.
        natural_a, natural_b = scorer.natural[g], scorer.natural[min(g + 1, last)]
        natural_c, natural_d = scorer.natural[min(g + 2, last)], scorer.natural[min(g + 3, last)]
        a = b = c = d = spread(0.0)
        for k in range(len(scorer.terms)):
            term = load(scorer.terms, k)
            a = a + term * spread(natural_a[k])
            b = b + term * spread(natural_b[k])
            c = c + term * spread(natural_c[k])
            d = d + term * spread(natural_d[k])
        store(scorer.components, g - first, a)
        store(scorer.components, g - first + 1, b)
        store(scorer.components, g - first + 2, c)
        store(scorer.components, g - first + 3, d)
        peak = maximum(peak, maximum(maximum(a, b), maximum(c, d)))
    total = spread(0.0)
    for component in range(last + 1 - first):
        total = total + exp(load(scorer.components, component) - peak)
    store(scorer.scores, state, peak + log(total))


def log_likelihoods(gaussians: Gaussians, frames: np.ndarray) -> np.ndarray:
    """(T, S) log p(frame | state) for frames of shape (T, D)."""
    if frames.ndim != 2 or frames.shape[1] != gaussians.dimension:
        raise ValueError(f"frames of shape {frames.shape} do not have {gaussians.dimension} columns")
    result = np.empty((len(frames), gaussians.state_count), np.float32)
    _score_everything(Scorer.of(gaussians), np.ascontiguousarray(frames, np.float32), result)
    return result


@kernel
def _score_everything(scorer: Scorer, frames: np.ndarray, result: np.ndarray) -> None:
    for start in range(0, len(frames), LANES):
        load_block(scorer, frames, start)
        for state in range(len(scorer.scores)):
            score_state(scorer, state)
        for lane in range(min(LANES, len(frames) - start)):
            for state in range(len(scorer.scores)):
                result[start + lane, state] = scorer.scores[state, lane]


def some_log_likelihoods(gaussians: Gaussians, frames: np.ndarray, times: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(N,) log p(frames[times[i]] | states[i]). It is quick when `times` ascend."""
    result = np.empty(len(times), np.float32)
    _score_some(Scorer.of(gaussians), np.ascontiguousarray(frames, np.float32), times, states, result)
    return result


@kernel
def _score_some(scorer: Scorer, frames: np.ndarray, times: np.ndarray, states: np.ndarray, result: np.ndarray) -> None:
    block, scored = -1, np.full(len(scorer.scores), -1)
    for index in range(len(times)):
        if times[index] // LANES != block:
            block = times[index] // LANES
            load_block(scorer, frames, block * LANES)
        state = np.int64(states[index])
        if scored[state] != block:
            score_state(scorer, state)
            scored[state] = block
        result[index] = scorer.scores[state, times[index] % LANES]
