"""The whole job on a small synthetic corpus, through the same verbs that a user calls."""

import itertools
import logging
import math
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asrcore.corpus.audio import duration
from asrcore.corpus.labels import LabelStore
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import read_corpus
from asrcore.files import PathLike, atomic_path
from asrcore.parallel import workers
from asrcore.recognizer.results import Result
from asrcore.report.experiments import write_demo_report
from asrcore.report.points import UNADAPTED
from asrcore.resources import DATA
from asrcore.scoring.comparison import Comparison
from asrcore.workflow.adapt import adapt
from asrcore.workflow.decode import decode
from asrcore.workflow.experiments.outcome import Outcome
from asrcore.workflow.experiments.points import point_of
from asrcore.workflow.experiments.results_folder import claim_folder, write_results
from asrcore.workflow.score import score
from asrcore.workflow.select import select
from asrcore.workflow.train import train

log = logging.getLogger(__name__)

BUDGET = 60
_CORPUS = ("train", "pool", "test", "names.txt", "lexicon.txt", "README.md")
_MADE = ("baseline.model", "adapted.model", "selection", "systems", "results.json", "report.html")
_EXAMPLES = 10


@dataclass(frozen=True)
class Demo:
    """Where the demo left its files, how the two models did, and the commands to try next."""

    folder: Path
    comparison: Comparison
    commands: list[str]

    def __str__(self) -> str:
        before, after = (100 * (1 - system.words.rate) for system in self.comparison.systems)
        return (
            f"{self.comparison!r}\n\n"
            f"Word accuracy on synthetic speech: {before:.1f}% at first, {after:.1f}% after adapting.\n"
            f"{BUDGET} queries were labelled, but here the unlabelled ones give most of the gain.\n"
            f"The report is {self.folder / 'report.html'}\n\nTry next:\n  " + "\n  ".join(self.commands)
        )


def demo(out: PathLike | None = None, *, jobs: int | None = None) -> Demo:
    """Train, decode, select, adapt and score in the folder `out`, by default a new one here."""
    out = _new_folder() if out is None else Path(out)
    claim_folder(out, "demo", _CORPUS + _MADE)
    _copy_corpus(out)
    baseline, adapted, pool, test = out / "baseline.model", out / "adapted.model", out / "pool", out / "test"
    with workers(jobs):
        log.info("1/4  Training on clean voices.")
        train(out / "train", out / "lexicon.txt", baseline, names=out / "names.txt")
        log.info("2/4  Choosing %d queries from a noisy telephone line to transcribe.", BUDGET)
        if not LabelStore(out / "selection").rounds:
            select(baseline, pool, budget=BUDGET, out=out / "selection")
        log.info("3/4  Adapting, with the pool's own transcripts in place of a person.")
        adapt(baseline, pool, adapted, selection=out / "selection", labels=pool / "text")
        log.info("4/4  Testing both models on other voices.")
        before = decode(baseline, test, out=out / "systems" / "baseline")
        after = decode(adapted, test, out=out / "systems" / "adapted")
    comparison = score(test, out / "systems" / "baseline", out / "systems" / "adapted", names=["baseline", "adapted"])
    result = Demo(out, comparison, _next_commands(out))
    write_demo_report(out / "report.html", write_results(out, _results(result, before, after)))
    return result


def _new_folder() -> Path:
    names = itertools.chain(["asrcore-demo"], (f"asrcore-demo-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def _copy_corpus(out: Path) -> None:
    """Files that are there already are left as they are."""
    for source in (DATA / "demo").rglob("*"):
        name = source.relative_to(DATA / "demo")
        if name.parts[0] in _CORPUS and source.is_file() and not (out / name).exists():
            with atomic_path(out / name) as temporary:
                shutil.copyfile(source, temporary)


def _next_commands(out: Path) -> list[str]:
    return [
        f"cd {shlex.quote(str(out.absolute() if str(out).startswith('-') else out))}",
        "asrcore select baseline.model pool --budget 20 --out mine",
        "asrcore label mine",
        "asrcore adapt baseline.model pool --selection mine --out mine.model",
        "asrcore decode mine.model test --out mine-test",
        "asrcore score test systems/baseline mine-test",
        "asrcore explain baseline.model test --id test01_02 --adapted mine.model --out explain.html",
    ]


def _results(demo: Demo, before: Mapping[str, Result], after: Mapping[str, Result]) -> dict[str, Any]:
    pool, test = read_corpus(demo.folder / "pool"), read_corpus(demo.folder / "test")
    labelled = pool.subset(LabelStore(demo.folder / "selection").labels())
    baseline, adapted = _outcomes(demo.comparison, labelled, _size(pool)["seconds"])
    points = [point_of("", UNADAPTED, [baseline], {}), point_of("", "adapted", [adapted], {UNADAPTED: [baseline]})]
    heard = ({"said": each.text, "before": before[each.id].text, "after": after[each.id].text} for each in test)
    return {
        "task": "names",
        "pool": _size(pool),
        "test": _size(test),
        "systems": [baseline.to_dict(), adapted.to_dict()],
        "points": points,
        "examples": [each for each in heard if each["before"] != each["after"]][:_EXAMPLES],
        "next": demo.commands,
    }


def _outcomes(comparison: Comparison, labelled: Corpus, pool_seconds: float) -> tuple[Outcome, Outcome]:
    outcomes = []
    for system in comparison.systems:
        speakers = {name: part.rate for name, part in system.words.by_speaker(comparison.speakers).items()}
        outcomes.append(Outcome(system.name, system.words, comparison.change(system), speakers, cpu_seconds=math.nan))
    seconds, chosen = _size(labelled)["seconds"], tuple(labelled.by_id)
    spent: dict[str, Any] = {"labelled_seconds": seconds, "labelled_share": seconds / pool_seconds}
    return outcomes[0], replace(outcomes[1], budget=str(len(chosen)), chosen=chosen, **spent)


def _size(corpus: Corpus) -> dict[str, float]:
    return {"utterances": len(corpus), "seconds": sum(map(duration, corpus))}
