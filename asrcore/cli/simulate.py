from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrcore.cli import options

if TYPE_CHECKING:
    from asrcore.workflow.experiments.outcome import Outcome

_COUNT = click.IntRange(min=1)


def _listed(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    return [each.strip() for each in (text or "").split(",") if each.strip()]


def _budgets(context: click.Context, option: click.Parameter, text: str) -> list[str]:
    budgets = _listed(context, option, text)
    if any(each.startswith("00") for each in budgets):
        raise click.BadParameter("commas part the budgets, so write 1000 for 1,000")
    return budgets


@click.command()
@click.argument("model")
@click.argument("pool", type=options.PATH)
@click.argument("test", type=options.PATH)
@options.grammar
@click.option("--methods", required=True, callback=_listed, metavar="A,B", help="Selectors as for select, or oracle.")
@click.option("--budgets", required=True, callback=_budgets, metavar="X,Y", help="Each as 500, 10% or 20min.")
@click.option("--adapters", callback=_listed, metavar="A,B", help="Try each of these.  [default: each method's own]")
@click.option("--per-speaker", is_flag=True, help="Select and adapt for each speaker.")
@click.option("--seeds", type=_COUNT, default=1, metavar="N", help="Draws of each random method.")
@click.option("--rounds", type=_COUNT, default=1, metavar="N", help="Spend a budget in parts, adapting between them.")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="For results.json and report.html.")
@options.jobs
def command(model: str, pool: Path, test: Path, out: Path, **settings: Any) -> None:
    """Select from POOL, take its transcripts as the labels, adapt MODEL, and score on TEST."""
    from rich.console import Console

    from asrcore.tables import Sheet, show
    from asrcore.workflow.simulate import simulate

    baseline, *others = simulate(model, pool, test, out=out, **settings)
    systems: dict[tuple[str | None, ...], list[Outcome]] = {}
    for each in others:
        systems.setdefault((each.selector, each.adapter, each.budget), []).append(each)
    rows = [["baseline", "", "", f"{100 * baseline.score.rate:.2f}", "", ""]]
    rows += [[*map(str, system), *_cells(baseline, seeds)] for system, seeds in systems.items()]
    caption = f"In %, averaged over the seeds. The report is {out / 'report.html'}"
    show(Sheet(["method", "adapter", "budget", "WER", "change", "95% interval"], rows, caption, labels=2), Console())


def _cells(baseline: "Outcome", seeds: list["Outcome"]) -> list[str]:
    from asrcore.workflow.experiments.outcome import mean_change

    change, low, high = (100 * each for each in mean_change([baseline], seeds))
    return [f"{100 * baseline.score.rate + change:.2f}", f"{change:+.2f}", f"{low:+.2f} to {high:+.2f}"]
