"""A front end that splices frames and projects them, estimated on the aligned speech."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from asrcore.estimation.projection import lda, mllt
from asrcore.estimation.statistics import Statistics, class_statistics, total
from asrcore.features.front_end import FrontEnd
from asrcore.parallel import map_batches
from asrcore.recognizer.model import Model
from asrcore.training.data import Data, Part
from asrcore.training.settings import TrainSettings


def projecting_front_end(model: Model, data: Data, settings: TrainSettings) -> FrontEnd:
    parts = map_batches(partial(_spliced_statistics, model, settings.splice), data, "LDA")
    classes, products = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), parts)
    projection = lda(classes, products, settings.dimension)
    model = replace(model, front_end=replace(model.front_end, projection=projection.astype(np.float32)))
    rotation = mllt(total(map_batches(partial(_projected_statistics, model), data, "MLLT")))
    return replace(model.front_end, projection=(rotation @ projection).astype(np.float32))


def _speech_states(model: Model, part: Part) -> np.ndarray:
    """Silence is a third of the frames and no help in telling phones apart, so it is left out."""
    return model.tree.speech_only(part.alignment.states)


def _spliced_statistics(model: Model, context: int, part: Part) -> tuple[Statistics, np.ndarray]:
    states = _speech_states(model, part)
    frames, states = model.front_end.spliced(part.batch, context).values[states >= 0], states[states >= 0]
    return class_statistics(frames, states, model.tree.state_count), (frames.T @ frames).astype(np.float64)


def _projected_statistics(model: Model, part: Part) -> Statistics:
    return class_statistics(part.frames(model), _speech_states(model, part), model.tree.state_count, full=True)
