"""Compare selectors and adapters on a pool whose transcripts are known."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from asrcore.adaptation.methods import find_adapter
from asrcore.adaptation.pool import Adapter
from asrcore.adaptation.proof import FEWEST_UTTERANCES
from asrcore.corpus.read import CorpusSource
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.parallel import workers
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.methods import find_selector
from asrcore.selection.oracle import ORACLE
from asrcore.selection.selector import Selector
from asrcore.workflow.experiments.experiment import MEMORY, Experiment
from asrcore.workflow.experiments.outcome import Outcome
from asrcore.workflow.experiments.points import simulated_points
from asrcore.workflow.experiments.results_folder import write_results
from asrcore.workflow.inputs import LexiconSource, LmSource, ModelSource, NamesSource
from asrcore.workflow.outputs import check_writable

log = logging.getLogger(__name__)


def simulate(
    model: ModelSource,
    pool: CorpusSource,
    test: CorpusSource,
    *,
    methods: Sequence[str | Selector],
    budgets: Sequence[BudgetLike],
    out: PathLike,
    adapters: Sequence[str | Adapter] | None = None,
    seeds: int = 1,
    rounds: int = 1,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    per_speaker: bool = False,
    jobs: int | None = None,
) -> list[Outcome]:
    """The baseline, and every combination of method, budget, adapter (by default the method's own) and seed.

    The folder `out` gets results.json, report.html and systems/NAME/text. A run that was stopped goes on where it was.
    """
    from asrcore.report.experiments import write_simulation_report

    if not (methods and budgets and seeds > 0 and rounds > 0):
        raise UserError("there is nothing to simulate", "Give at least one method, budget, seed and round.")
    parsed = [Budget.parse(budget) for budget in budgets]
    for method in methods:  # so that a slip shows at once, not hours later
        if method != ORACLE:
            find_selector(method)
    for each in adapters or ():
        find_adapter(each)
    _check_replaceable(Path(out))
    tried: Sequence[str | Adapter | None] = adapters or (None,)
    with workers(jobs):
        experiment = Experiment(model, pool, test, out, names=names, lm=lm, lexicon=lexicon, per_speaker=per_speaker)
        for method, budget, adapter, seed in itertools.product(methods, parsed, tried, range(seeds)):
            experiment.run(method, budget, seed, adapter, rounds=rounds)
            experiment.write_results()
    if len(experiment.test) < FEWEST_UTTERANCES:
        log.warning("With under %d test utterances, the intervals are too narrow to trust.", FEWEST_UTTERANCES)
    results = write_results(experiment.out, experiment.results() | {"points": simulated_points(experiment.outcomes)})
    write_simulation_report(experiment.out / "report.html", results)
    return experiment.outcomes


def _check_replaceable(out: Path) -> None:
    """Results may replace those of an earlier simulation, but nothing else."""
    check_writable(out / MEMORY)
    for name in () if (out / MEMORY).is_dir() else ("results.json", "report.html", "systems"):
        if (out / name).exists():
            raise UserError("exists, and is not from a simulation", "Give another folder with --out.", out / name)
