"""Measurements from inside a process: `probes.py NAME ARGUMENTS...` prints what the function NAME returns, as JSON."""

import cProfile
import json
import pstats
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.corpus.audio import duration, read_audio
from asrcore.corpus.read import read_corpus
from asrcore.features.batches import Speech
from asrcore.recognizer.aligner import align_batch
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import GaussianSets
from asrcore.workflow.inputs import open_model, open_recognizer, read_speech


def _seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def query(model: str, corpus: str) -> dict[str, float]:
    """Milliseconds for a loaded recogniser to answer each of the 200 queries that are nearest to half a second."""
    recognizer = open_recognizer(model)
    queries = sorted(read_corpus(corpus), key=lambda utterance: abs(duration(utterance) - 0.5))[:200]
    clips = [read_audio(utterance, recognizer.model.front_end.settings.sample_rate) for utterance in queries]
    recognizer(clips[0])
    times = [1000 * _seconds(lambda clip=clip: recognizer(clip)) for clip in clips]
    return {"median": float(np.median(times)), "95th percentile": float(np.percentile(times, 95))}


def states(model: str, corpus: str) -> dict[str, int]:
    """Write each frame's state, and no more, as Kaldi's aligner does. Like it, give unknown words the garbage phone."""
    opened, read = open_model(model), read_corpus(corpus)
    words = {id: opened.lexicon.split(text) for id, text in read.transcripts().items()}
    found = np.concatenate([align_batch(opened, batch, words).states for batch in read_speech(opened, read).batches])
    np.save("states.npy", found)
    return {"frames": len(found), "aligned": int((found >= 0).sum())}


def rates(*models: str) -> dict[str, list[float]]:
    """GFLOP/s of scoring every state, log-sum-exp included, and of BLAS's bare product of the same matrices."""
    found, random = {}, np.random.default_rng(0)
    for gaussians in (open_model(model).base.plain for model in models):
        frames = random.standard_normal((1024, gaussians.dimension), np.float32)
        terms = random.standard_normal((len(gaussians.pairs), len(frames)), np.float32)
        product = np.empty((len(gaussians), len(frames)), np.float32)
        runs = partial(log_likelihoods, gaussians, frames), partial(np.matmul, gaussians.natural, terms, out=product)
        operations = 2e-9 * gaussians.natural.size * len(frames)
        name = f"{len(gaussians):,} {'full' if gaussians.is_full else 'diagonal'} Gaussians"
        found[name] = [operations / min(_seconds(run) for _ in range(4)) for run in runs]
    return found


def profile(model: str, corpus: str) -> dict[str, float]:
    """Each part's share of decoding, from features on.

    Scoring is compiled into the search, so no profiler can part them. A model with each Gaussian twice, at half the
    weight, makes the same search and scores twice as much: the extra time is the scoring.
    """
    recognizer = open_recognizer(model)
    speech = read_speech(recognizer.model, read_corpus(corpus))
    speech = replace(speech, batches=speech.batches[::4])
    twice = GaussianSets(*(gaussians and _twice(gaussians) for gaussians in recognizer.model.base))
    seconds = _by_part(recognizer, speech)
    slower = _by_part(Recognizer(replace(recognizer.model, base=twice)), speech)
    seconds["Gaussian scoring"] = slower["search.token_passing"] - seconds["search.token_passing"]
    seconds["search.token_passing"] -= seconds["Gaussian scoring"]
    return {part: value / seconds.total() for part, value in seconds.most_common()}


def _twice(gaussians: Gaussians) -> Gaussians:
    """States are scored four Gaussians at a time, so each is first filled up to a multiple of four."""
    counts = np.diff(gaussians.first)
    sizes = 2 * (counts + -counts % 4)
    copies = np.concatenate(
        [np.resize(np.arange(n) + at, size) for at, n, size in zip(gaussians.first[:-1], counts, sizes, strict=True)]
    )
    weights = gaussians.weights[copies] / np.bincount(copies)[copies]
    return Gaussians(np.append(0, sizes.cumsum()), weights, gaussians.means[copies], gaussians.covariances[copies])


def _by_part(recognizer: Recognizer, speech: Speech) -> Counter[str]:
    """CPU seconds by module of ours. Calls into numpy count for nobody's module, and go under "libraries"."""
    recognizer.decode_batch(speech.batches[0])  # loads the kernels, and inverts the covariances
    with cProfile.Profile(time.process_time) as profiler:
        recognizer.decode(speech)
    seconds: Counter[str] = Counter()
    for (file, _, _), (_, _, own, _, _) in pstats.Stats(profiler).stats.items():
        path = Path(file)
        seconds[f"{path.parent.name}.{path.stem}" if path.parent.parent.name == "asrcore" else "libraries"] += own
    return seconds


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
