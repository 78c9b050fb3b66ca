from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("corpus", type=options.PATH, nargs=-1, required=True, metavar="CORPUS")
@options.grammar
@click.option("--selection", type=options.PATH, metavar="DIR", help="Use the labels of this `asrcore select` folder.")
@click.option("--labels", type=options.PATH, metavar="FILE", help="Import this sheet or text into the selection first.")
@click.option(
    "--method",
    metavar="NAME",
    help="self-training, mllr-map, mllr, map or module:name.  [default: the selection's, or self-training]",
)
@click.option("--per-speaker", is_flag=True, help="Adapt to each speaker, rather than to the task as a whole.")
@click.option("--out", type=options.PATH, required=True, metavar="MODEL", help="Write the adapted model here.")
@options.reading
@options.jobs
def command(model: str, corpus: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Adapt MODEL to a corpus.

    Human labels come from the selection or, without one, from the corpus's transcripts. The recogniser labels the rest.
    """
    from asrcore.workflow.adapt import adapt

    click.echo(adapt(model, corpus, out, **settings))
