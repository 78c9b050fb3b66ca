"""`asrcore features`."""

from pathlib import Path
from typing import Any

import click

from asrcore.cli import options


@click.command()
@click.argument("corpus", nargs=-1, required=True, type=options.PATH, metavar="CORPUS|AUDIO...")
@click.option(
    "--out", required=True, type=options.PATH, help="X.npz for numpy, X.ark (and X.scp) for Kaldi, or a folder for HTK."
)
@options.config
@options.reading
@options.jobs
def command(corpus: tuple[Path, ...], **settings: Any) -> None:
    """Write acoustic features for other tools.

    --config takes mfcc (the default), plp, fbank, pitch, python-speech-features, or a file with a [features] table.
    """
    from asrcore.workflow.features import features

    features(corpus, **settings)
