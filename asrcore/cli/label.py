"""`asrcore label`."""

import sys
from pathlib import Path

import click

from asrcore.cli.options import PATH


@click.command("label")
@click.argument("directory", metavar="DIR", type=PATH)
@click.option(
    "--import",
    "sources",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Take in a filled-in sheet, a Kaldi-style text or a Label Studio export, and exit.",
)
@click.option(
    "--export",
    type=PATH,
    metavar="FILE",
    help="Write a sheet (.csv), Label Studio tasks (.json) or the labels as a Kaldi-style text, and exit.",
)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8765, or any if that is busy]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    directory: Path, sources: tuple[Path, ...], export: Path | None, port: int | None, no_browser: bool
) -> None:
    """Transcribe the selection in DIR, in the browser or through files."""
    from asrcore.workflow.labels import describe_progress, export_labels, import_labels

    for source in sources:
        click.echo(f"Imported {import_labels(directory, source):,} new or changed answers from {source}")
    if export is not None:
        click.echo(f"Wrote {' and '.join(map(str, export_labels(directory, export)))}")
    if sources or export is not None:
        click.echo(describe_progress(directory))
    else:
        from asrcore.labelling.server import label

        label(directory, port=port, browser=not no_browser and sys.stdout.isatty())
