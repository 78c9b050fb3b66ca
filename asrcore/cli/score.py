"""`asrcore score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from asrcore.cli import options

if TYPE_CHECKING:
    from asrcore.scoring.comparison import Comparison


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("hypotheses", type=options.PATH, nargs=-1, required=True)
@click.option("--unit", type=click.Choice(["word", "character"]), help="What intervals and details count.")
@click.option("--per-speaker", is_flag=True, help="Add each speaker's error rate.")
@click.option("--confusions", type=click.IntRange(min=0), default=0, metavar="N", help="Add the N commonest errors.")
@click.option("--differences", is_flag=True, help="Add each wrong utterance, aligned with its reference.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in which rates are fractions.")
@click.option("--jobs", type=click.IntRange(min=1), hidden=True, expose_value=False)  # one thread is enough
def command(
    reference: Path,
    hypotheses: tuple[Path, ...],
    unit: Literal["word", "character"] | None,
    per_speaker: bool,
    confusions: int,
    differences: bool,
    as_json: bool,
) -> None:
    """Count the errors of each of HYPOTHESES, and compare the others with the first.

    Give corpora, folders written by decode, or files: Kaldi text, NIST trn, HTK mlf, or ctm against an stm REFERENCE.
    """
    from asrcore.workflow.score import score

    comparison = score(reference, *hypotheses, unit=unit)
    if as_json:
        click.echo(json.dumps(comparison.to_dict(per_speaker, confusions, differences), indent=2, ensure_ascii=False))
    else:
        _show(comparison, per_speaker, confusions, differences)


def _show(comparison: "Comparison", per_speaker: bool, confusions: int, differences: bool) -> None:
    """The longest parts come first, so that the summary stays on the screen."""
    from rich.console import Console

    from asrcore.scoring import tables
    from asrcore.tables import show

    console = Console()
    for system in comparison.systems if differences else ():
        console.print(tables.differences(comparison, system, console.width), soft_wrap=True)
    sheets = [tables.confusions(comparison, system, confusions) for system in comparison.systems if confusions]
    if per_speaker:
        sheets.append(tables.speakers(comparison))
    for sheet in sheets:
        show(sheet, console)
        console.print()
    show(tables.summary(comparison), console)
