from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("audio", type=options.PATH, metavar="AUDIO|CORPUS")
@options.grammar
@click.option("--id", metavar="ID", help="Which utterance of a corpus.")
@click.option("--adapted", type=options.PATH, metavar="MODEL", help="Also show what adaptation changed.")
@click.option("--out", type=options.PATH, metavar="FILE", required=True, help="The HTML page to write.")
@options.reading
@options.jobs
def command(model: str, audio: Path, **settings: Any) -> None:
    """Write a page that follows one utterance through every stage of recognition with MODEL."""
    from asrcore.workflow.explain import explain

    click.echo(explain(model, audio, **settings).heard.result.text)
