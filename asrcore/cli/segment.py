"""`asrcore segment`."""

from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("audio", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="Where to write a Kaldi data directory.")
@click.option("--speaker", metavar="NAME", help="One speaker for all.  [default: each recording is its own]")
@click.option(
    "--longest",
    type=click.FloatRange(min=1),
    default=20.0,
    show_default=True,
    metavar="SECONDS",
    help="No utterance is longer than this.",
)
@options.reading
@options.jobs
def command(audio: tuple[Path, ...], **settings: Any) -> None:
    """Cut long recordings at their pauses into utterances, mostly of 3 to 15 seconds."""
    from asrcore.workflow.segment import segment

    segment(audio, **settings)
