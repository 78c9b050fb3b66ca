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
@click.option("--srt", is_flag=True, help="Also write subtitles for each recording.")
@click.option("--lattices", is_flag=True, help="Also write each utterance's lattice, as HTK SLF.")
@click.option("--rescore", type=options.PATH, metavar="ARPA", help="Rescore the lattices with a larger n-gram model.")
@click.option("--reject", is_flag=True, help="Give no name for a query that seems not to be on the list.")
@click.option("--minimum-risk", is_flag=True, default=None, help="Give the words with the fewest expected errors.")
@click.option("--beam", type=float, metavar="X", help="Wider is slower and more accurate.  [default: the model's]")
@click.option("--max-active", type=int, metavar="N", help="The most states to keep.  [default: the model's]")
@click.option("--lm-weight", type=float, metavar="X", help="The grammar's weight.  [default: the model's]")
@click.option("--word-penalty", type=float, metavar="X", help="The cost of each word.  [default: the model's]")
@options.reading
@options.jobs
def command(model: str, corpus: tuple[Path, ...], out: Path | None, **settings: Any) -> None:
    """Recognise a corpus or audio files with MODEL, and print each utterance's id and words.

    Long recordings are cut at their pauses, and their words are joined again.
    """
    from asrcore.workflow.decode import decode
    from asrcore.workflow.result_files import as_text

    results = decode(model, corpus, out=out, **settings)
    if out is None:
        click.echo(as_text(results), nl=False)
