"""Pictures of a model. Each function returns a matplotlib figure, which a notebook displays."""

import itertools
import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from asrcore.acoustic.gaussians import Gaussians
from asrcore.errors import UserError
from asrcore.estimation.regression_tree import regression_tree
from asrcore.recognizer.description import Branch, state_names, tying_trees
from asrcore.recognizer.model import Model
from asrcore.report.style import BLUE, FAINT, GREEN, GREY, ORANGE, RED, new_figure, styled
from asrcore.selection.gsd import supervector_distances


@styled()
def plot_training(model: Model) -> Figure:
    """The log-likelihood of a frame at each iteration. Each stage has its own features, and so its own axis."""
    stages = [record for record in model.history if "log_likelihoods" in record]
    figure = new_figure(height=2.6)
    for place, record in enumerate(stages, 1):
        axes = figure.add_subplot(1, len(stages), place, xlabel="iteration")
        axes.plot(range(1, len(record["log_likelihoods"]) + 1), record["log_likelihoods"], "o-")
        axes.set(title=record["step"], ylabel="log-likelihood of a frame" * (place == 1))
        axes.locator_params(axis="x", integer=True)
    return figure


@styled()
def plot_tree(model: Model, phone: str, index: int = 1) -> Figure:
    """The questions that tie one of a phone's HMM states, counting from 0."""
    return _draw_tree(tying_trees(model.tree, phone)[index], ("yes", "no"))


@styled()
def plot_regression_tree(model: Model, leaves: int = 12) -> Figure:
    """The classes of Gaussians that share an MLLR transform, with the phones that fill them."""
    gaussians = model.acoustics(normalised=True).gaussians
    tree, phones = regression_tree(gaussians, leaves), state_phones(model)[gaussians.state_of]

    def branch(node: int) -> Branch:
        children = tuple(branch(child) for child, parent in enumerate(tree.parents) if parent == node)
        names, counts = np.unique(phones[tree.members[node]], return_counts=True)
        commonest = " ".join(names[np.argsort(-counts, kind="stable")[:4]])
        return Branch(f"{counts.sum():,} Gaussians" + ("" if children else f": {commonest}"), children)

    return _draw_tree(branch(0), ("", ""))


def _draw_tree(root: Branch, answers: tuple[str, str]) -> Figure:
    """As an outline, one node a row, which has room for a question of any length."""
    figure = new_figure()
    axes, rows = figure.add_axes((0, 0, 1, 1)), itertools.count()

    def draw(branch: Branch, depth: int) -> int:
        row, colour = next(rows), FAINT if branch.branches else "#cfe6f5"
        box = {"boxstyle": "round,pad=0.3", "facecolor": colour, "linewidth": 0}
        axes.text(depth, row, textwrap.shorten(branch.text, 100, placeholder=" …?"), va="center", bbox=box)
        for child, answer, ink in zip(branch.branches, answers, (GREEN, RED), strict=False):
            below = draw(child, depth + 1)
            axes.plot([depth + 0.15, depth + 0.15, depth + 1], [row, below, below], color=GREY, linewidth=0.8)
            axes.text(depth + 0.25, below - 0.08, answer, color=ink, size=8)
        return row

    draw(root, 0)
    height = next(rows)
    axes.set(xlim=(-0.3, 19), ylim=(height - 0.3, -0.7))
    axes.set_axis_off()
    figure.set_layout_engine("none")
    figure.set_figheight(0.27 * height + 0.1)
    return figure


def state_phones(model: Model) -> np.ndarray:
    """(S,) the name of each tied state's phone."""
    return np.array([name.rpartition(".")[0] for name in state_names(model.tree)])[model.tree.root_of_state]


@styled()
def plot_state(
    model: Model, state: int, adapted: Model | None = None, speaker: str | None = None, normalised: bool = True
) -> Figure:
    """A tied state's Gaussians, out to one standard deviation, in three pairs of dimensions; and where they moved."""
    versions = [each.acoustics(speaker, normalised).gaussians for each in (model, adapted) if each is not None]
    figure, members = new_figure(height=3.0), range(*versions[0].first[state : state + 2])
    name = state_names(model.tree)[model.tree.root_of_state[state]]
    figure.suptitle(f"Tied state {state}, of {name}", x=0, ha="left", size=10, weight="bold")
    for place, axes in enumerate(figure.subplots(1, 3)):
        pair = np.array([2 * place, 2 * place + 1]) % versions[0].dimension
        for gaussians, colour in zip(versions, (BLUE, ORANGE), strict=False):
            for ellipse in _ellipses(gaussians, members, pair, colour):
                axes.add_patch(ellipse)
            axes.plot(*gaussians.means[members][:, pair].T, ".", color=colour)
        ends = np.array([gaussians.means[members][:, pair] for gaussians in versions])
        axes.plot(ends[..., 0], ends[..., 1], color=GREY, linewidth=0.7)
        axes.set(xlabel=f"dimension {pair[0] + 1}", ylabel=f"dimension {pair[1] + 1}")
        axes.locator_params(nbins=5)
    return figure


def _ellipses(gaussians: Gaussians, members: range, pair: np.ndarray, colour: str) -> Iterator[Ellipse]:
    for g in members:
        covariance = gaussians.covariances[g] if gaussians.is_full else np.diag(gaussians.covariances[g])
        spreads, directions = np.linalg.eigh(covariance[np.ix_(pair, pair)])
        width, height = 2 * np.sqrt(spreads.clip(0))
        angle, fill = np.degrees(np.arctan2(directions[1, 0], directions[0, 0])), 0.05 + 0.4 * gaussians.weights[g]
        centre, look = tuple(gaussians.means[g, pair]), {"facecolor": (colour, fill), "edgecolor": (colour, 0.7)}
        yield Ellipse(centre, width, height, angle=angle, **look)


def state_changes(model: Model, adapted: Model, speaker: str | None = None, normalised: bool = True) -> np.ndarray:
    """(S,) each tied state's GSD between two versions of a model."""
    check_versions(model, adapted)
    return supervector_distances(*(each.acoustics(speaker, normalised).gaussians for each in (model, adapted)))


def check_versions(model: Model, adapted: Model) -> None:
    if model.base.plain.fingerprint != adapted.base.plain.fingerprint:
        raise UserError("the second model is not adapted from the first", "Give one that `asrcore adapt` made from it.")


@styled()
def plot_gsd(model: Model, gsd: np.ndarray, marked: np.ndarray | None = None) -> Figure:
    """(S,) distances by phone, the phones that moved most first. `marked`, a list of states, stands out."""
    names, phone = np.unique(state_phones(model), return_inverse=True)
    order = np.argsort(-np.bincount(phone, gsd) / np.bincount(phone))
    x = np.argsort(order)[phone] + np.random.default_rng(0).uniform(-0.25, 0.25, len(gsd))
    figure = new_figure(height=3.0)
    axes = figure.add_subplot(ylabel="GSD", xlim=(-1, len(names)))
    axes.scatter(x, gsd, 10, BLUE, alpha=0.5, linewidths=0, rasterized=True)
    if marked is not None:
        axes.scatter(x[marked], gsd[marked], 22, ORANGE, linewidths=0, rasterized=True)
    axes.set_xticks(range(len(names)), names[order], rotation=90, size=min(8, 560 / len(names)))
    axes.set_ylim(bottom=0)
    return figure
