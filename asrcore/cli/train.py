from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("corpus", type=options.PATH)
@click.option("--out", type=options.PATH, metavar="MODEL", required=True, help="The model file to write.")
@options.grammar
@options.config
@options.reading
@options.jobs
def command(corpus: Path, out: Path, **settings: Any) -> None:
    """Train a model from CORPUS, which is transcribed speech.

    Without --lexicon, words are pronounced as they are spelt, and Chinese by its pinyin. The model carries --names or
    --lm as its grammar, or else a trigram of the transcripts.
    """
    from asrcore.workflow.train import train

    model = train(corpus, out=out, **settings)
    click.echo(f"{out}: {model.tree.state_count:,} tied states, {len(model.base.plain):,} Gaussians")
