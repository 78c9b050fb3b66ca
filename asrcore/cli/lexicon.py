from pathlib import Path

import click

from asrcore.cli import options


@click.command()
@click.argument("words", type=options.PATH)
@click.option("--like", type=options.PATH, metavar="LEXICON", help="Use this lexicon's entries, phones and habits.")
@click.option("--out", type=options.PATH, metavar="FILE", required=True, help="The lexicon to write.")
@options.jobs
def command(words: Path, like: Path | None, out: Path, jobs: int | None) -> None:
    """Write a lexicon for WORDS, a file with a word or a name a line.

    Without --like, Chinese gets pinyin phones and other languages are spelt letter by letter.
    """
    from asrcore.workflow.lexicon import lexicon

    result = lexicon(words, out, like=like)
    click.echo(f"{out}: {len(result):,} words, {len(result.phones)} phones")
