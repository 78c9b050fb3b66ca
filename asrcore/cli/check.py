from pathlib import Path

import click

from asrcore.cli import options


@click.command()
@click.argument("corpus", type=options.PATH, nargs=-1, required=True)
@options.lexicon
@options.reading
@options.jobs
def command(
    corpus: tuple[Path, ...], lexicon: Path | None, channel: int | None, allow_pipes: bool, jobs: int | None
) -> None:
    """Summarise CORPUS and list its problems, each with its remedy.

    All of the audio is decoded. The exit status is 1 if some utterance cannot be used.
    """
    from asrcore.workflow.check import check

    report = check(corpus, lexicon, channel=channel, allow_pipes=allow_pipes, jobs=jobs)
    click.echo(str(report).encode(errors="backslashreplace").decode())  # a file's name may not be valid text
    if report.problems:
        raise SystemExit(1)
