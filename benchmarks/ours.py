"""Our side: the command line, with an empty cache of features and graphs unless a row says otherwise."""

import json
import math
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import Argument, Bench, Cost, error_rate, locked

from asrcore.corpus.audio import duration, write_wav
from asrcore.corpus.model import Utterance
from asrcore.corpus.read import read_corpus
from asrcore.resources import DATA

ASRCORE = (sys.executable, "-m", "asrcore")
# A beam, and the most active states.
_SEARCHES = (6, 100), (7, 200), (8, 400), (9, 800), (10, 1500), (11, 2500), (12, 3000), (14, 4000), (16, 7000)


def run(bench: Bench, name: str, *arguments: Argument, cache: Path | None = None, jobs: int = 1) -> Cost:
    """`cache` has a graph to start from. A run that had to compile kernels is taken again."""
    _warm_up(bench)
    folder = bench.work / "ours" / name
    environment = {"ASRCORE_CACHE": str(folder / "cache")}
    command: tuple[Argument, ...] = (*ASRCORE, *arguments, "--jobs", jobs)
    if cache is not None:
        command = ("sh", "-c", 'cp -rl "$0" cache && exec "$@"', cache, *command)
    with locked(folder.with_name(f"{name}-warm")):
        bench.measure(f"ours/{name}", *command, environment=environment)
        if "Compiling kernels" in (folder / "log").read_text():
            (folder / "cost").unlink()
        cost = bench.measure(f"ours/{name}", *command, environment=environment)
        for entry in folder.glob("cache/*/*"):
            if not entry.name.startswith("graph-"):
                shutil.rmtree(entry)
    return cost


def _warm_up(bench: Bench) -> None:
    """Compile most kernels on a small job, so that long ones are seldom taken twice."""
    demo = DATA / "demo"
    train = (
        "train",
        demo / "train",
        "--lexicon",
        demo / "lexicon.txt",
        "--names",
        demo / "names.txt",
        "--out",
        "model",
    )
    for name, arguments in (("train", train), ("decode", ("decode", "../warm-up-train/model", demo / "test"))):
        bench.measure(f"ours/warm-up-{name}", *ASRCORE, *arguments, "--jobs", 1, environment={"ASRCORE_CACHE": "cache"})


def probe(bench: Bench, name: str, *arguments: Argument) -> dict[str, Any]:
    """What a function of probes.py returns, in a process of its own."""
    command = sys.executable, Path(__file__).with_name("probes.py"), name, *arguments
    bench.measure(f"ours/probe-{name}", *command, environment={"ASRCORE_CACHE": "cache"})
    return json.loads((bench.work / "ours" / f"probe-{name}" / "output").read_text())


def short_file(bench: Bench, split: str, seconds: float) -> Path:
    """The split's utterance that is nearest to this length, as a file of its own."""

    def distance(utterance: Utterance) -> float:
        return abs(duration(utterance) - seconds)

    path = bench.work / "ours" / f"{split.replace('/', '-')}.wav"
    if not path.exists():
        write_wav(min(read_corpus(bench.wav(split)), key=distance), 16000, path)
    return path


@dataclass(frozen=True)
class System:
    """A model that is trained on first use. `settings` is its [training] table."""

    bench: Bench
    name: str
    corpus: str
    lexicon: Path
    grammar: tuple[Argument, ...]  # --lm or --names, and its file
    settings: Mapping[str, Any]

    def variant(self, name: str, **settings: Any) -> "System":
        return replace(self, name=f"{self.name}-{name}", settings=settings)

    def sized(self, stage: str, states: int, gaussians: int) -> "System":
        return self.variant(stage, last_stage=stage, tied_states=states, gaussians=gaussians)

    def split(self, name: str) -> Path:
        return self.bench.wav(f"{self.corpus}/{name}")

    def folder(self, step: str) -> Path:
        return self.bench.work / "ours" / f"{self.name}-{step}"

    def run(self, step: str, *arguments: Argument, **options: Any) -> Cost:
        return run(self.bench, f"{self.name}-{step}", *arguments, **options)

    def training(self, step: str = "train", jobs: int = 1) -> Cost:
        config = self.folder("settings.toml")
        with locked(config):
            if not config.exists():
                config.write_text(
                    "[training]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in self.settings.items())
                )
        inputs = self.split("train"), "--lexicon", self.lexicon, *self.grammar, "--config", config
        return self.run(step, "train", *inputs, "--out", "model", jobs=jobs)

    def model(self) -> Path:
        self.training()
        return self.folder("train") / "model"

    def graph(self) -> Cost:
        """Read the grammar's file, compile its graph, and decode one short utterance."""
        return self.run(
            "graph", "decode", self.model(), short_file(self.bench, f"{self.corpus}/test", 3), *self.grammar
        )

    def tuned(self) -> Path:
        """The model with its weights tuned on dev, if the corpus has one."""
        if not (self.bench.corpora / self.corpus / "dev").exists():
            return self.model()
        self.run("tune", "tune", self.model(), self.split("dev"), "--out", "model", cache=self._graph_cache())
        return self.folder("tune") / "model"

    def _graph_cache(self) -> Path:
        self.graph()
        return self.folder("graph") / "cache"

    def decoding(self, split: str, *options: Argument, step: str = "decode", jobs: int = 1) -> Cost:
        """An n-gram's graph is ready beforehand, as Kaldi's is. A name list's is compiled within the time."""
        step = "-".join([step, split, *(str(option).strip("-") for option in options)])
        cache = self._graph_cache() if self.grammar[0] == "--lm" else None
        cost = self.run(
            step, "decode", self.tuned(), self.split(split), *options, "--out", "out", cache=cache, jobs=jobs
        )
        return cost.scoring(error_rate(self.split(split), self.folder(step) / "out" / "text"))

    def matching(self, target: Cost, split: str, *options: Argument) -> Cost:
        def decoding(beam: int, active: int) -> Cost:
            return self.decoding(split, *options, "--beam", beam, "--max-active", active)

        return at_error(target.error, decoding)


def at_error(target: float | None, decoding: Callable[[int, int], Cost]) -> Cost:
    """Widen the search until the error is at most `target`, and interpolate log time between the last two points.

    If the narrowest search is already better, or the widest still worse, that point is given with its own error.
    """
    before = None
    for search in _SEARCHES:
        point = decoding(*search)
        assert point.error is not None and target is not None
        if point.error <= target:
            if before is None or before.error is None or before.cpu >= point.cpu:
                return point
            share = (before.error - target) / (before.error - point.error)
            return replace(point, cpu=before.cpu * math.pow(point.cpu / before.cpu, share), error=target)
        before = point
    return point
