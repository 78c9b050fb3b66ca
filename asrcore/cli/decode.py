from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("corpus", type=options.PATH, nargs=-1, required=True, metavar="CORPUS|AUDIO...")
@options.grammar
@click.option(
    "--nbest", type=click.IntRange(min=1), default=1, metavar="N", help="Hypotheses to list in results.jsonl."
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Write text, results.jsonl and words.ctm here.")
@options.reading
@options.jobs
def command(model: str, corpus: tuple[Path, ...], out: Path | None, **settings: Any) -> None:
    """Recognise a corpus or audio files with MODEL, and print each utterance's id and words."""
    from asrcore.workflow.decode import as_text, decode

    results = decode(model, corpus, out=out, **settings)
    if out is None:
        click.echo(as_text(results), nl=False)
