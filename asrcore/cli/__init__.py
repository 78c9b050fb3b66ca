"""The terminal, one module per verb. A verb's module is imported only when that verb runs."""

import importlib
from typing import Any

import click

from asrcore.errors import UserError

VERBS = {
    "demo": "Train, select and adapt on a small synthetic corpus.",
    "check": "Summarise a corpus and list its problems.",
    "train": "Train a model from transcribed speech.",
    "decode": "Recognise speech.",
    "tune": "Fit decoding weights and confidences to held-out speech.",
    "select": "Choose the utterances most worth transcribing.",
    "label": "Transcribe a selection in the browser.",
    "adapt": "Adapt a model to a task or to its speakers.",
    "score": "Count errors, and compare systems.",
    "simulate": "Compare selection methods on a transcribed pool.",
    "run": "Run an experiment, from audio to report.",
    "align": "Find the times of a transcript's words and phones.",
    "segment": "Cut long recordings into utterances.",
    "features": "Write acoustic features for other tools.",
    "lm": "Estimate an n-gram language model from text.",
    "lexicon": "Propose pronunciations for words or names.",
    "explain": "Show every stage of recognising one recording.",
    "info": "Describe a model.",
    "cache": "Show or clear the cache.",
}


class _Refusal(click.ClickException):
    exit_code = 2


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"asrcore.cli.{cmd_name}").command if cmd_name in VERBS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(VERBS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise _Refusal(str(error)) from None
        except BrokenPipeError:  # `asrcore decode ... | head`, which click ends quietly
            raise
        except OSError as error:
            raise _Refusal(str(UserError(error.strerror or str(error), path=error.filename))) from None
        except MemoryError:
            raise _Refusal("out of memory\nGive fewer --jobs, or less data at once.") from None
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="asrcore", prog_name="asrcore")
def verbs() -> None:
    """A speech recogniser that tells you what to transcribe, and learns from it. Start with `asrcore demo`."""


def main() -> None:
    from asrcore.cli.process import prepare_process

    prepare_process()
    verbs(prog_name="asrcore")
