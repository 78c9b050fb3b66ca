"""Time the selectors, and look for harm from the default adapter.

    python benchmarks/selection.py speed [MODEL POOL NAMES]
    python benchmarks/selection.py harm MODEL CORPUS [--names FILE | --lm FILE] [--per-speaker] [--swap]

`harm` adapts on one part of a transcribed corpus and scores another, so give it a pool or a development set.
`--swap` exchanges the parts.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import asrcore
from asrcore.adaptation.pool import Pool
from asrcore.adaptation.self_training import SelfTraining
from asrcore.parallel import workers
from asrcore.recognizer.model import Model
from asrcore.scoring.errors import Score, score_transcripts
from asrcore.scoring.significance import paired_interval
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import Bags
from asrcore.selection.matching import match, match_while_closer, task_distribution
from asrcore.selection.methods import find_selector
from asrcore.workflow.inputs import read_speech

NAMES = 4282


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
        print(f"self-training: {cpu_seconds(evidence.after_self_training):.1f} s")
        for name in ("kl", "coverage"):
            print(f"{name}, 2,000: {cpu_seconds(partial(find_selector(name).choose, evidence, 2000)):.2f} s")


def parts(corpus: asrcore.Corpus, per_speaker: bool) -> tuple[asrcore.Corpus, asrcore.Corpus]:
    """To adapt on and to score: every other utterance for speakers' own models, and else every other speaker."""
    if per_speaker:
        return corpus[::2], corpus[1::2]
    taught = set(sorted({each.speaker for each in corpus})[::2])
    pool = corpus.subset(each.id for each in corpus if each.speaker in taught)
    return pool, corpus.subset(corpus.by_id.keys() - pool.by_id.keys())


def harm(model: str, corpus: str, per_speaker: bool, swap: bool, **grammar: str | None) -> None:
    """Wrong labels are other utterances' labels, and are not screened out as `adapt` would try to."""
    recognizer = asrcore.open_recognizer(model, **grammar)
    taught, test = parts(asrcore.read_corpus(corpus), per_speaker)[:: -1 if swap else 1]
    pool, speech = Pool(recognizer, taught, read_speech(recognizer.model, taught)), read_speech(recognizer.model, test)

    def score(model: Model) -> Score:
        results = pool.recognizer_with(model).decode(speech)
        return score_transcripts(test.transcripts(), {id: result.text for id, result in results.items()})

    truth, baseline = pool.human_labels(taught.transcripts()), score(pool.model)
    ids = np.random.default_rng(0).permutation(pool.ids).tolist()
    three = {id: truth[id] for id in ids[:3]}
    wrong = {id: truth[other] for id, other in zip(ids[::10], ids[1::10], strict=False)}
    cases = {
        "3 labels, and no other speech": (pool.without(set(ids[3:])), three),
        "3 labels, and the rest unlabelled": (pool, three),
        "all labels, a tenth wrong": (pool, truth | wrong),
    }
    print(f"{len(ids)} utterances to adapt on; {baseline.lengths.sum()} words, {baseline.rate:.2%} wrong", flush=True)
    for name, (heard, labels) in cases.items():
        adapted = SelfTraining()(heard, labels, per_speaker)
        change, low, high = (100 * each for each in paired_interval(baseline, score(adapted)))
        kept = "" if adapted.adapted else ", with the starting Gaussians"
        print(f"{name}: {change:+.2f} ({low:+.2f} to {high:+.2f}){kept}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["speed", "harm"])
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--names")
    parser.add_argument("--lm")
    parser.add_argument("--per-speaker", action="store_true")
    parser.add_argument("--swap", action="store_true")
    given = parser.parse_args()
    with workers(1):
        if given.part == "speed":
            speed(*given.paths)
        else:
            harm(*given.paths, given.per_speaker, given.swap, names=given.names, lm=given.lm)
