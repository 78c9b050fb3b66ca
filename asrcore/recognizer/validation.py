"""What must hold of a model before a kernel, which checks no bounds, may see it."""

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.inversion import invert
from asrcore.acoustic.tree import ASKS, LEAF, NO, POSITION, QUESTION, STATE, YES, Tree
from asrcore.features.front_end import FrontEnd
from asrcore.phones import GARBAGE_NAME, MOST_STATES, SILENCE_NAME
from asrcore.recognizer.model import Model
from asrcore.search.graph import MOST_TIED_STATES

_PIECE = 512
_LARGEST = 1e6  # of any parameter; the cepstra of real audio stay far below it


def validate(model: Model) -> None:
    """Raises a ValueError that names the first part at fault."""
    _check_front_end(model.front_end)
    _check_tree(model.tree)
    states = model.tree.state_count
    _require(_has(model.stay, np.float32, states) and ((model.stay > 0) & (model.stay < 1)).all(), "transitions")
    covariances = {}  # Adapted sets mostly share those of the base.
    for sets in (model.base, *model.adapted.values()):
        _require((sets.normalised is None) == (model.base.normalised is None), "Gaussians")
        for gaussians in filter(None, sets):
            _check_gaussians(gaussians, states, model.front_end.dimension)
            _require(np.array_equal(gaussians.first, model.base.plain.first), "mixtures")
            covariances[id(gaussians.covariances)] = gaussians.covariances
    _require(all(map(_is_positive_definite, covariances.values())), "covariances")
    model.lexicon.check_phones(model.tree.phones.index)


def _require(condition: bool | np.bool_, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part} cannot be right")


def _has(array: np.ndarray, dtype: type, *shape: int) -> bool:
    """Whether it has this type and shape, and no wild value."""
    fits = array.dtype == dtype and array.shape == shape
    return fits and (dtype is not np.float32 or bool(-_LARGEST < array.min() <= array.max() < _LARGEST))


def _check_front_end(front_end: FrontEnd) -> None:
    columns, projection = front_end.settings.columns, front_end.projection
    _require(_has(front_end.training_mean, np.float32, columns), "training mean")
    if projection is not None:
        rows, spliced = projection.shape
        _require(_has(projection, np.float32, rows, spliced) and spliced % (2 * columns) == columns, "projection")


def _check_tree(tree: Tree) -> None:
    phones, roots, nodes = tree.phones.names, tree.roots, tree.nodes
    _require(phones[:2] == (SILENCE_NAME, GARBAGE_NAME) and len(set(phones)) == len(phones), "phones")
    _require(_has(roots, np.int32, len(phones), MOST_STATES) and _has(nodes, np.int32, len(nodes), 4), "tree")
    _require(_has(tree.questions, np.bool_, len(tree.questions), max(len(phones), 4)), "questions")
    _require((roots[:, :2] >= 0).all() and (np.diff((roots < 0).astype(int)) >= 0).all(), "topology")
    inner = np.flatnonzero(nodes[:, ASKS] != LEAF)
    asks, questions, children = nodes[inner, ASKS], nodes[inner, QUESTION], nodes[inner][:, [YES, NO]]
    _require(
        ((asks >= 0) & (asks <= POSITION) & (questions >= 0) & (questions < len(tree.questions))).all(), "questions"
    )
    reached = np.concatenate([np.unique(roots[roots >= 0]), np.sort(children, axis=None)])
    _require(np.array_equal(reached, np.arange(len(nodes))) and (children > inner[:, None]).all(), "tree")
    states = np.sort(nodes[nodes[:, ASKS] == LEAF, STATE])
    _require(np.array_equal(states, np.arange(len(states))) and len(states) <= MOST_TIED_STATES, "tied states")


def _check_gaussians(gaussians: Gaussians, states: int, dimension: int) -> None:
    first, count = gaussians.first, len(gaussians)
    _require(first.shape == (states + 1,) and first[0] == 0 and first[-1] == count, "mixtures")
    _require(((first >= 0) & (first <= count)).all() and (np.diff(first) > 0).all(), "mixtures")
    _require(_has(gaussians.weights, np.float32, count) and (gaussians.weights > 0).all(), "weights")
    _require(_has(gaussians.means, np.float32, count, dimension), "means")
    shape = (count, dimension, dimension) if gaussians.is_full else (count, dimension)
    _require(_has(gaussians.covariances, np.float32, *shape) and (gaussians.variances > 1e-12).all(), "covariances")


def _is_positive_definite(covariances: np.ndarray) -> bool:
    """In pieces, to keep no inverses: a speaker-adaptive model seldom needs those of its plain set."""
    starts = range(0, len(covariances), _PIECE) if covariances.ndim == 3 else ()
    return all(np.isfinite(invert(covariances[start : start + _PIECE])[1]).all() for start in starts)
