"""Options that several verbs share. Each is a decorator: `@options.jobs`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
_WITHOUT_KERNELS = ("check",)


def _before_computing(context: click.Context, _option: click.Parameter, jobs: int | None) -> int | None:
    """Listen for compiling, except in the verbs that would import numba for nothing else."""
    if context.info_name not in _WITHOUT_KERNELS:
        from asrcore.cli.compiling import announce_compiling

        context.with_resource(announce_compiling())
    return jobs


def _connect(context: click.Context, _option: click.Parameter, address: str | None) -> None:
    if address is not None:
        from asrcore.cluster import on_cluster

        context.with_resource(on_cluster(address))


_scheduler = click.option(
    "--scheduler", callback=_connect, expose_value=False, metavar="ADDRESS", help="Work on this dask cluster instead."
)
_jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    callback=_before_computing,
    metavar="N",
    help="Threads to use.  [default: every core]",
)
config = click.option("--config", metavar="NAME|FILE", help="Settings: the name of a built-in set, or a TOML file.")
channel = click.option(
    "--channel", type=click.IntRange(min=0), metavar="N", help="The channel to read, counting from 0."
)
allow_pipes = click.option("--allow-pipes", is_flag=True, help="Run the shell commands in a wav.scp that you trust.")
names = click.option("--names", type=PATH, metavar="FILE", help="Recognise one name of this list in each utterance.")
lm = click.option("--lm", type=PATH, metavar="ARPA", help="Recognise sentences with this n-gram model.")
lexicon = click.option("--lexicon", type=PATH, metavar="FILE", help="Pronunciations: a word and its phones a line.")


def jobs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `jobs`, and `--scheduler`, which needs nothing from the verb."""
    return _jobs(_scheduler(command))


def grammar(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `names`, `lm` and `lexicon`."""
    return names(lm(lexicon(command)))


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `channel` and `allow_pipes`, the options of `read_corpus`."""
    return channel(allow_pipes(command))
