from pathlib import Path

import click

from asrcore.cli import options


@click.command()
@click.argument("model")
@click.option("--phone", metavar="PHONE", help="Also print the questions that tie this phone's states.")
@click.option("--out", type=options.PATH, metavar="FILE", help="Write an HTML page with pictures of the model.")
def command(model: str, phone: str | None, out: Path | None) -> None:
    """Describe MODEL: its features, size, grammar, settings and history."""
    from asrcore.recognizer.description import tying_trees
    from asrcore.workflow.info import info
    from asrcore.workflow.inputs import open_model

    trees = tying_trees(open_model(model).tree, phone) if phone else []
    click.echo(info(model, out=out))
    for number, tree in enumerate(trees, 1):
        click.echo(f"\n{phone}.{number}: " + "\n".join(tree.lines()))
