from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.argument("corpus", type=options.PATH)
@options.lexicon
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="Write CTM, MLF and TextGrid files here.")
@options.reading
@options.jobs
def command(model: str, corpus: Path, **settings: Any) -> None:
    """Find the times of the words and phones of CORPUS's transcripts.

    The text of a long recording need not be exact: the stretches that were read as written are found, and become a
    corpus to train on in DIR/corpus.
    """
    from asrcore.workflow.align import align

    align(model, corpus, **settings)
