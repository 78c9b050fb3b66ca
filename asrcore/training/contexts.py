"""A new tree for the aligned data, with one Gaussian in each leaf."""

from dataclasses import replace
from functools import partial

import numpy as np

from asrcore.acoustic.tree import RIGHT
from asrcore.estimation.ml import single_gaussians
from asrcore.estimation.statistics import Statistics, add_rows, class_statistics
from asrcore.estimation.tying import Contexts, grow_tree, learn_questions
from asrcore.parallel import map_batches, map_locally
from asrcore.phones import GARBAGE, MOST_STATES, POSITIONS, SILENCE, PhoneSet, mark_of
from asrcore.recognizer.aligner import BatchAlignment
from asrcore.recognizer.model import GaussianSets, Model
from asrcore.search.alignment import unit_spans
from asrcore.search.trellis import distinct
from asrcore.training.data import Data, Part
from asrcore.training.flat_start import monophone_tree
from asrcore.training.passes import stay_probabilities
from asrcore.training.settings import TrainSettings


def retie(model: Model, data: Data, settings: TrainSettings, tied_states: int) -> tuple[Model, Data]:
    """The alignments keep their times, and take the new tree's states."""
    phones = model.tree.phones
    keys, contexts = _count_contexts(model, data)
    stumps, questions = monophone_tree(phones, settings), learn_questions(phones, contexts)
    tree, state_of_key = grow_tree(stumps, contexts, questions, _may_ask(phones, settings), tied_states)
    gaussians = single_gaussians(contexts.statistics.pooled(state_of_key, tree.state_count))

    def converted(part: Part) -> Part:
        frame_keys = _context_keys(part.alignment, len(phones))
        return part.with_states(np.where(frame_keys >= 0, state_of_key[np.searchsorted(keys, frame_keys)], -1))

    data = map_locally(converted, data)
    stay = stay_probabilities(data, tree.state_count)
    return replace(model, tree=tree, stay=stay, base=GaussianSets(gaussians)), data


def _count_contexts(model: Model, data: Data) -> tuple[np.ndarray, Contexts]:
    """The (N,) keys of the contexts that the data holds, in order, and those contexts."""
    phone_count, dimension = len(model.tree.phones), model.front_end.dimension
    keys_by_part = map_locally(lambda part: distinct(_context_keys(part.alignment, phone_count)), data)
    keys = distinct(np.concatenate(keys_by_part))
    moments = np.zeros((len(keys), 1 + 2 * dimension))
    for seen, statistics in map_batches(partial(_context_statistics, model), data, "Counting contexts"):
        add_rows(moments, np.searchsorted(keys, seen), statistics.moments)
    left, right, centre, position, hmm_state = np.unravel_index(keys, _key_shape(phone_count))
    values = np.column_stack([left, centre, right, position])
    return keys, Contexts(values, hmm_state, Statistics(moments, dimension, 0.0, ""))


def _may_ask(phones: PhoneSet, settings: TrainSettings) -> np.ndarray:
    may_ask = np.full((len(phones), 4), settings.context == "triphones")
    if settings.context == "right-initials":
        may_ask[:, RIGHT] = [not mark_of(name) for name in phones.names]
    may_ask[[SILENCE, GARBAGE]] = False
    return may_ask


def _key_shape(phone_count: int) -> tuple[int, ...]:
    """A key counts through the left phone, the right phone, and then the step."""
    return phone_count, phone_count, phone_count, POSITIONS, MOST_STATES


def _context_keys(alignment: BatchAlignment, phone_count: int) -> np.ndarray:
    """(T,) each frame's state in context, or -1. Beyond an utterance's ends is silence."""
    steps = alignment.steps
    units, starts, _ = unit_spans(steps)
    if not len(units):
        return np.full(len(steps), -1)
    phones = units.astype(np.int64) // POSITIONS
    opens_utterance = np.isin(starts, alignment.offsets)
    left = np.where(opens_utterance, SILENCE, np.roll(phones, 1))
    right = np.where(np.roll(opens_utterance, -1), SILENCE, np.roll(phones, -1))
    neighbours = np.where(phones > GARBAGE, left * phone_count + right, 0)
    of_frame = np.repeat(np.append(0, neighbours), np.diff(starts, prepend=0, append=len(steps)))
    return np.where(steps >= 0, of_frame * phone_count * POSITIONS * MOST_STATES + steps, -1)


def _context_statistics(model: Model, part: Part) -> tuple[np.ndarray, Statistics]:
    frame_keys = _context_keys(part.alignment, len(model.tree.phones))
    keys = distinct(frame_keys)
    classes = np.where(frame_keys >= 0, np.searchsorted(keys, frame_keys), -1)
    return keys, class_statistics(part.frames(model), classes, len(keys))
