"""Time the selectors, and compare them under one adapter on parts of a pool.

    python benchmarks/selection.py speed [MODEL POOL NAMES]
    python benchmarks/selection.py names MODEL POOL NAMES OUT
    python benchmarks/selection.py sentences MODEL POOL LM LEXICON SPEAKER OUT

No test split is read: one part of POOL is selected from, and another is scored. To be quick, the comparisons search
narrowly and give the adapter one round.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

import asrcore
from asrcore.adaptation.pool import Pool
from asrcore.adaptation.self_training import SelfTraining
from asrcore.parallel import workers
from asrcore.recognizer.model import Model
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import Bags
from asrcore.selection.matching import match, match_while_closer, task_distribution
from asrcore.selection.methods import find_selector
from asrcore.workflow.experiments.experiment import Experiment
from asrcore.workflow.inputs import read_speech

NAMES = 4282
SEEDS = 5


def cpu_seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def synthetic_lists(count: int) -> Bags:
    """3-best lists of which, as in the voice-search corpus, the 100 commonest names top three in ten."""
    random, popularity = np.random.default_rng(0), 1 / (np.arange(NAMES) + 25)
    top = random.choice(NAMES, count, p=popularity / popularity.sum())
    names = (top[:, None] + random.integers(1, 20, (count, 3)).cumsum(axis=1) * [0, 1, 1]) % NAMES
    posteriors = -np.sort(-random.dirichlet([0.2] * 3, count).clip(1e-9))
    return Bags(np.arange(count + 1) * 3, names.ravel(), posteriors.ravel())


def both_stages(lists: Bags, budget: int) -> None:
    is_doubtful = lists.amounts[::3] <= 0.9
    task = task_distribution(lists, is_doubtful, 0.2, NAMES).clip(1e-12)
    chosen = match(lists, task, np.zeros(NAMES), np.flatnonzero(is_doubtful), limit=budget).rows
    guesses = Bags(np.arange(lists.height + 1), lists.units[::3].copy(), np.ones(lists.height))
    match_while_closer(guesses, task, np.bincount(guesses.units[chosen], None, NAMES), np.flatnonzero(~is_doubtful))


def speed(*real: str) -> None:
    both_stages(synthetic_lists(100), 10)  # loads the kernel
    for count, budget in ((10_000, 2000), (100_000, 2000), (1_000_000, 2000), (100_000, 20_000)):
        seconds = cpu_seconds(partial(both_stages, synthetic_lists(count), budget))
        print(f"kl, both stages, {budget:,} of {count:,} synthetic lists: {seconds:.2f} s")
    if real:
        recognizer, corpus = asrcore.open_recognizer(real[0], names=real[2]), asrcore.read_corpus(real[1])
        speech = read_speech(recognizer.model, corpus)
        evidence = Evidence(Pool(recognizer, corpus, speech))
        print(f"decoding {len(corpus):,}, if not cached: {cpu_seconds(lambda: evidence.results):.1f} s")
        print(f"reading their durations: {cpu_seconds(lambda: evidence.seconds):.2f} s")
        for name in ("kl", "coverage"):
            print(f"{name}, 2,000: {cpu_seconds(partial(find_selector(name).choose, evidence, 2000)):.2f} s")


def narrow(path: str) -> Model:
    model = asrcore.load_model(path)
    beam, active = 0.8 * model.decoding.beam, model.decoding.max_active // 3
    return replace(model, decoding=msgspec.structs.replace(model.decoding, beam=beam, max_active=active))


def compare(experiment: Experiment, adapter: SelfTraining, budget: str, twice: str) -> None:
    run = partial(experiment.run, adapter=adapter)
    print(f"baseline {100 * experiment.baseline().score.rate:.2f}", flush=True)
    ours = [run("coverage", budget)]
    rivals = [("coverage", budget, 1), ("random", budget, SEEDS), ("confidence", budget, 1), ("kl", budget, 1)]
    for name, size, seeds in [*rivals, ("gsd", budget, 1), ("oracle", budget, 1), ("random", twice, 2)]:
        outcomes = [run(name, size, seed) for seed in range(seeds)]
        change, low, high = (100 * each for each in asrcore.mean_change(ours, outcomes))
        rates = " ".join(f"{100 * each.score.rate:.2f}" for each in outcomes)
        print(f"{name} {size}: {rates}; minus coverage {change:+.2f} ({low:+.2f} to {high:+.2f})", flush=True)


def names(model: str, pool: str, names: str, out: str) -> None:
    """An eighth of the speakers are the pool, and another quarter the test set."""
    corpus = asrcore.read_corpus(pool)
    speakers = sorted({each.speaker for each in corpus})
    parts = (
        asrcore.Corpus(each for each in corpus if each.speaker in part) for part in (speakers[2::8], speakers[3::4])
    )
    compare(Experiment(narrow(model), *parts, out, names=names), SelfTraining(rounds=1), "120", "240")


def sentences(model: str, pool: str, lm: str, lexicon: str, speaker: str, out: str) -> None:
    """A third of one speaker's utterances are the pool, and another third the test set."""
    utterances = [each for each in asrcore.read_corpus(pool) if each.speaker == speaker]
    parts = (asrcore.Corpus(utterances[first::3]) for first in (0, 2))
    experiment = Experiment(narrow(model), *parts, out, lm=lm, lexicon=lexicon, per_speaker=True)
    compare(experiment, SelfTraining(rounds=1, language=False), "10%", "20%")


if __name__ == "__main__":
    with workers(1):
        {"speed": speed, "names": names, "sentences": sentences}[sys.argv[1]](*sys.argv[2:])
