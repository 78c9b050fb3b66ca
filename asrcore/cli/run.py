from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("recipe")
@click.option("--data", type=options.PATH, metavar="DIR", required=True, help="The folder that holds the corpus.")
@click.option("--out", type=options.PATH, metavar="DIR", required=True, help="Write models, results and report here.")
@click.option("--config", type=options.PATH, metavar="FILE", help="A TOML file that overrides some of its settings.")
@click.option("--download", is_flag=True, help="First fetch the public corpus of an4 or librispeech into --data.")
@options.jobs
def command(recipe: str, data: Path, out: Path, **settings: Any) -> None:
    """Run RECIPE, which is an4, librispeech, voice-search, audiobook, or a script of your own.

    It writes results.json, report.html and systems/NAME/text. Run it again with the same --out to resume, or to add
    systems: finished ones are kept.
    """
    from rich.console import Console

    from asrcore.report.summary import summary_sheets
    from asrcore.tables import show
    from asrcore.workflow.run import run

    for sheet in summary_sheets(run(recipe, data, out, **settings)):
        show(sheet, Console())
    click.echo(f"The report is {out / 'report.html'}")
