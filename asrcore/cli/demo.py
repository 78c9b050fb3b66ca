from pathlib import Path

import click

from asrcore.cli import options


@click.command()
@click.option("--out", type=options.PATH, metavar="DIR", help="Where to work.  [default: a new folder, asrcore-demo]")
@options.jobs
def command(out: Path | None, jobs: int | None) -> None:
    """Train, select, adapt and score on a small synthetic corpus, with no download."""
    from asrcore.workflow.demo import demo

    click.echo(demo(out, jobs=jobs))
