from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("corpus", type=options.PATH, nargs=-1, required=True, metavar="CORPUS|AUDIO...")
@options.grammar
@click.option("--budget", required=True, metavar="500|10%|20min", help="Utterances, a share of the audio, or a time.")
@click.option("--method", metavar="NAME", help="coverage (the default), kl, gsd, random, confidence or module:name.")
@click.option("--per-speaker", is_flag=True, help="Select for each speaker, with a share of the budget by speech.")
@click.option("--hold-out", default="0", metavar="BUDGET", help="Also ask for a random sample, to prove the gain on.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For whatever is drawn at random.")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="A new folder, or an earlier round's.")
@options.reading
@options.jobs
def command(model: str, corpus: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Decode a corpus with MODEL, and list the utterances most worth transcribing in DIR/to-label.csv."""
    import shlex

    from asrcore.corpus.sheet import SHEET_NAME
    from asrcore.workflow.select import select

    if requests := select(model, corpus, out=out, **settings):
        click.echo(f"{len(requests):,} utterances to transcribe are in {out / SHEET_NAME}")
        click.echo(f"Fill in its `text` column, or run: asrcore label {shlex.quote(str(out))}", err=True)
    else:
        click.echo("There is nothing new to transcribe.")
