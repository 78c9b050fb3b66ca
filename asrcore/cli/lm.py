from pathlib import Path
from typing import Any

import click

from asrcore.cli import options

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("text", type=options.PATH)
@click.option("--out", type=options.PATH, metavar="ARPA", required=True, help="The model; .gz compresses it.")
@click.option("--order", type=_COUNT, default=3, show_default=True, metavar="N", help="The longest n-gram.")
@click.option("--lexicon", type=options.PATH, metavar="FILE", help="Keep only its words, and divide Chinese by it.")
@click.option("--max-words", type=_COUNT, metavar="N", help="Keep only the commonest words.")
@click.option("--max-ngrams", type=_COUNT, metavar="N", help="Prune to this many n-grams.")
@click.option("--mix", type=options.PATH, metavar="ARPA", help="Interpolate with this model.")
@click.option("--weight", type=float, metavar="W", help="The share of TEXT's model in the mixture.  [default: tuned]")
@click.option("--test", type=options.PATH, metavar="TEXT", help="Report the perplexity of this held-out text.")
@options.jobs
def command(text: Path, out: Path, test: Path | None, jobs: int | None, **settings: Any) -> None:
    """Estimate an n-gram language model from TEXT: a file with one sentence a line, or a transcribed corpus."""
    from asrcore.workflow.lm import lm, perplexity

    model = lm(text, out, **settings)
    click.echo(f"{out}: order {model.order}, {len(model.vocabulary):,} words, {len(model):,} n-grams")
    if test is not None:
        result = perplexity(model, test)
        click.echo(f"perplexity {result.value:.2f} on {result.words:,} words, of which {result.unknown:,} are unknown")
