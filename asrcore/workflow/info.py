"""Describe a model."""

from pathlib import Path

from asrcore.files import PathLike
from asrcore.recognizer.description import Description, describe
from asrcore.recognizer.model import Model
from asrcore.workflow.inputs import ModelSource, open_model


def info(model: ModelSource, *, out: PathLike | None = None) -> Description:
    """What the model is made of, and how it was made. `out` gets a page with pictures of it."""
    title = "A model" if isinstance(model, Model) else Path(model).name
    model = open_model(model)
    if out is not None:
        from asrcore.report.model import write_model_page

        write_model_page(out, title, model)
    return describe(model)
