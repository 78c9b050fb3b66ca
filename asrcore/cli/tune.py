from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("corpus", type=options.PATH, metavar="DEV")
@options.grammar
@click.option("--out", type=options.PATH, required=True, metavar="MODEL", help="The tuned model's file.")
@options.reading
@options.jobs
def command(model: str, corpus: Path, **settings: Any) -> None:
    """Fit MODEL's LM weight, word penalty and confidences to DEV: transcribed speech that it was not trained on."""
    from asrcore.workflow.tune import summary, tune

    click.echo(summary(tune(model, corpus, **settings)))
