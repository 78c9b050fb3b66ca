"""The select-label-adapt loop on one selection's folder, which remembers how it was made."""

from pathlib import Path

from asrcore.corpus.labels import LabelStore
from asrcore.files import PathLike
from asrcore.workflow.adapt import adapt
from asrcore.workflow.inputs import open_model
from asrcore.workflow.select import select_again

MODEL_NAME = "adapted.model"


def adapt_selection(directory: PathLike) -> str:
    """Adapt the selection's model on its labels so far, write the result into its folder, and describe it."""
    context, out = LabelStore(directory).context, Path(directory) / MODEL_NAME
    model = open_model(context.model)  # It may be the last round's, which this one replaces.
    adaptation = adapt(
        model,
        context.corpus,
        out,
        selection=directory,
        per_speaker=context.per_speaker,
        allow_pipes=context.allow_pipes,
    )
    return f"{adaptation}\nThe adapted model: {out}"


def next_round(directory: PathLike) -> int:
    """Ask for more labels, as the adapted model hears the pool if there is one. Returns how many."""
    adapted = Path(directory) / MODEL_NAME
    return len(select_again(directory, adapted if adapted.exists() else None))
