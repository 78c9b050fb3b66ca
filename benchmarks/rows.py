"""The benchmark's parts. Each yields its rows: a comparison with Kaldi, or a figure of our own."""

import os
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import kaldi
import ours
import safetensors
from bench import Bench, Cost

from asrcore.corpus.audio import duration
from asrcore.corpus.read import read_corpus
from asrcore.resources import DATA


@dataclass(frozen=True)
class Comparison:
    job: str
    kaldi: Cost
    ours: Cost


@dataclass(frozen=True)
class Figure:
    job: str
    value: str


Rows = Iterator[Comparison | Figure]

SAME = "same stage and size"
_TEN_SPEEDS = [0.91, 0.93, 0.95, 0.97, 0.99, 1.01, 1.03, 1.05, 1.07, 1.09]


def _an4(bench: Bench) -> ours.System:
    etc = bench.corpora / "an4" / "original" / "etc"
    return ours.System(bench, "an4", "an4", etc / "an4.dic", ("--lm", etc / "an4.lm"), {})


def _librispeech(bench: Bench) -> ours.System:
    lexicon, lm = (bench.corpora / "english" / name for name in ("lexicon.txt", "trigram.arpa.gz"))
    return ours.System(bench, "librispeech", "librispeech", lexicon, ("--lm", lm), {})


def _voice_search(bench: Bench) -> ours.System:
    lexicon, names = (bench.corpora / "voice-search-zh" / name for name in ("lexicon.txt", "names.txt"))
    return ours.System(bench, "voice-search", "voice-search-zh", lexicon, ("--names", names), {})


def _peer(system: ours.System) -> kaldi.Recipe:
    return kaldi.Recipe(system.bench, system.corpus, system.lexicon, Path(str(system.grammar[1])))


def _training(job: str, system: ours.System, peer: kaldi.Recipe, stage: str) -> Comparison:
    theirs = peer.training(stage).scoring(peer.test_error(stage))
    return Comparison(job, theirs, system.training().scoring(system.decoding("test").error))


def an4(bench: Bench) -> Rows:
    peer = _peer(system := _an4(bench))
    triphones = system.variant("deltas", last_stage="triphone")
    yield _training("AN4 training to triphones", triphones, peer, "tri1")
    yield _training(f"AN4 training to triphones, {SAME}", system.sized("triphone", *peer.size("tri1")), peer, "tri1")
    yield _training("AN4 training through SAT", system, peer, "tri3")
    yield _training(f"AN4 training through SAT, {SAME}", system.sized("sat", *peer.size("tri3")), peer, "tri3")


def training(bench: Bench) -> Rows:
    peer = _peer(system := _librispeech(bench))
    yield _training("LibriSpeech training through SAT", system, peer, "tri3")
    yield _training(f"LibriSpeech training through SAT, {SAME}", system.sized("sat", *peer.size("tri3")), peer, "tri3")


def graph(bench: Bench) -> Rows:
    peer = _peer(system := _librispeech(bench))
    yield Comparison("Building the trigram graph", peer.graph(), system.sized("sat", *peer.size("tri3")).graph())


def decoding(bench: Bench) -> Rows:
    peer = _peer(system := _librispeech(bench))
    same = system.sized("sat", *peer.size("tri3"))
    for beam, active in ((9, 1500), (11, 4000), (13, 7000)):
        theirs, job = peer.decoding(beam, active), f"LibriSpeech dev with lattices, Kaldi's beam {beam}"
        yield Comparison(job, theirs, system.matching(theirs, "dev", "--lattices"))
        yield Comparison(f"{job}, {SAME}", theirs, same.matching(theirs, "dev", "--lattices"))
    yield Comparison(
        "LibriSpeech dev with lattices, each side's defaults", theirs, system.decoding("dev", "--lattices")
    )


def voice_search(bench: Bench) -> Rows:
    system = _voice_search(bench)
    same = system.sized("triphone", 1065, 12780)
    for nbest in (1, 3):
        for beam, active in ((11, 700), (13, 2000)):  # A wider beam doubles Kaldi's time, and gains 0.1 points.
            theirs = kaldi.voice_search(bench, nbest, beam, active)
            job = f"Voice search {nbest}-best, Kaldi's beam {beam}"
            yield Comparison(job, theirs, system.matching(theirs, "test", "--nbest", nbest))
            if nbest > 1:
                yield Comparison(f"{job}, {SAME}", theirs, same.matching(theirs, "test", "--nbest", nbest))
    yield Comparison("Voice search 3-best, our defaults", theirs, system.decoding("test", "--nbest", 3))


def adaptation(bench: Bench) -> Rows:
    peer = _peer(system := _librispeech(bench))
    same = replace(system.sized("lda", *peer.size("tri2")), grammar=())  # neither job needs the large trigram
    inputs, theirs = (same.model(), same.split("train")), peer.alignment("train")
    ours.probe(bench, "states", *inputs)
    yield Comparison(f"Aligning LibriSpeech train, {SAME}", theirs, Cost.read(bench.work / "ours/probe-states/cost"))
    whole = same.run("align", "align", *inputs, "--out", "out")
    yield Comparison("The same against all of `asrcore align`", theirs, whole)
    adapting = same.run("adapt", "adapt", same.model(), same.split("test"), "--method", "mllr-map", "--out", "model")
    yield Comparison(f"MLLR and MAP on an hour of audio and transcripts, {SAME}", peer.adaptation("test"), adapting)


def features(bench: Bench) -> Rows:
    """Each side's best of three turns: the jobs are so short that the disk's cache shows."""
    split = "librispeech/train"
    for kind, job in (("mfcc", "MFCC"), ("plp", "PLP"), ("pitch", "Pitch")):
        arguments = "features", bench.wav(split), "--config", kind, "--out", "features.ark"
        turns = [(kaldi.features(bench, split, kind, n), ours.run(bench, kind + n, *arguments)) for n in ("", "2", "3")]
        yield Comparison(job, *(min(side, key=lambda cost: cost.cpu) for side in zip(*turns, strict=True)))


def scoring(bench: Bench) -> Rows:
    system = _librispeech(bench)
    diagonal = system.sized("sat", *_peer(system).size("tri3"))
    for name, (own, product) in ours.probe(bench, "rates", diagonal.model(), system.model()).items():
        yield Figure(f"Scoring {name}", f"{own:.0f} GFLOP/s, {own / product:.0%} of BLAS's product ({product:.0f})")
    shares = ours.probe(bench, "profile", system.tuned(), system.split("dev"))
    listed = ", ".join(f"{part} {share:.0%}" for part, share in shares.items() if share >= 0.01)
    yield Figure("Where LibriSpeech decoding's time goes", listed)


def latency(bench: Bench) -> Rows:
    def warm(name: str, *arguments: str | Path) -> str:
        environment = {"ASRCORE_CACHE": str(bench.work / "ours" / "latency-cache")}
        runs = [bench.measure(f"ours/{name}-{n}", *ours.ASRCORE, *arguments, environment=environment) for n in range(6)]
        return f"{statistics.median(run.wall for run in runs[1:]):.2f} s"

    system = _voice_search(bench)
    query = "decode", system.model(), ours.short_file(bench, "voice-search-zh/test", 3)
    yield Figure("`asrcore --help`", warm("help", "--help"))
    yield Figure("One short file with the name list, warm", warm("query", *query))
    for model in sorted((DATA / "models").glob("*.model")):
        sentence = ours.short_file(bench, "librispeech/test", 3)
        yield Figure(f"One short file with `{model.stem}`, warm", warm(model.stem, "decode", model.stem, sentence))
    empty = {"ASRCORE_CACHE": "cache", "NUMBA_CACHE_DIR": "kernels"}
    cold = bench.measure("ours/cold", *ours.ASRCORE, *query, environment=empty)
    yield Figure("One short file on first use, compiling everything", f"{cold.wall:.1f} s")
    times = ours.probe(bench, "query", system.model(), system.split("test"))
    yield Figure("A half-second query in Python", ", ".join(f"{name} {ms:.1f} ms" for name, ms in times.items()))


def cores(bench: Bench) -> Rows:
    """Elapsed times, so this part needs the machine to itself."""
    system = _librispeech(bench)
    one, two = _on_cores(lambda jobs: system.training(f"train-{jobs}-jobs", jobs))
    same = len({_checksum(system.folder(f"train-{jobs}-jobs") / "model") for jobs in (1, 2)}) == 1
    yield Figure(
        "Two cores against one: training", _speed_up(one, two) + f"; {'the same' if same else 'ANOTHER'} model"
    )
    one, two = _on_cores(lambda jobs: system.decoding("dev", step=f"decode-{jobs}-jobs", jobs=jobs))
    yield Figure("Two cores against one: decoding", _speed_up(one, two))


def _on_cores(measure: Callable[[int], Cost]) -> tuple[Cost, Cost]:
    """One job is held to one core, or its main thread would borrow another."""
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(usable)})
    try:
        one = measure(1)
    finally:
        os.sched_setaffinity(0, usable)
    return one, measure(2)


def _checksum(model: Path) -> str:
    with safetensors.safe_open(model, "np") as file:
        return file.metadata()["checksum"]


def _speed_up(one: Cost, two: Cost) -> str:
    return f"{one.wall / two.wall:.2f} times ({one.wall:.1f} s and {two.wall:.1f} s)"


def scale_training(bench: Bench) -> Rows:
    system = _librispeech(bench)
    hours = sum(map(duration, read_corpus(system.split("train")))) / 3600
    once, tenfold = system.training(), system.variant("ten-speeds", speeds=_TEN_SPEEDS).training()
    yield Figure(f"Training on {hours:.1f} hours, and at ten speeds", _growth(once, tenfold))


def scale_selection(bench: Bench) -> Rows:
    system = _voice_search(bench)
    pool, copies = system.split("pool"), bench.work / "ours" / "ten-pools"
    copies.mkdir(parents=True, exist_ok=True)
    (copies / "wav.scp").write_text((pool / "wav.scp").read_text())
    for name, between in (("segments", " "), ("utt2spk", " {n}-")):  # each copy has its own ids and speakers
        lines = [line.split(maxsplit=1) for line in (pool / name).read_text().splitlines()]
        (copies / name).write_text(
            "".join(f"{n}-{id}{between.format(n=n)}{rest}\n" for n in range(10) for id, rest in lines)
        )
    once, tenfold = (
        system.run(f"select-{each.name}", "select", system.model(), each, "--budget", "10%", "--out", "out")
        for each in (pool, copies)
    )
    yield Figure(f"Selecting 10% of {len(lines):,} queries, and of ten copies of them", _growth(once, tenfold))


def _growth(once: Cost, tenfold: Cost) -> str:
    times = f"{once.cpu:,.0f} and {tenfold.cpu:,.0f} CPU s ({tenfold.cpu / once.cpu:.1f} times)"
    return f"{times}; {once.megabytes:,.0f} and {tenfold.megabytes:,.0f} MB"


_IN_ORDER = an4, training, graph, decoding, voice_search, adaptation, features, scoring, latency, cores
PARTS: dict[str, Callable[[Bench], Rows]] = {
    part.__name__.replace("_", "-"): part for part in (*_IN_ORDER, scale_training, scale_selection)
}
