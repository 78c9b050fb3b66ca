"""Plots of points: error against labels, and changes with their intervals."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from asrcore.report.points import UNADAPTED, Point, Points, by_method
from asrcore.report.style import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, new_figure, styled

_USUAL_COLOURS = {  # so that a method looks the same in every plot
    "ours": RED,
    "ours, all labels": RED,
    "random": ORANGE,
    "lowest confidence": GREEN,
    "two-stage KL": BLUE,
    "KL": BLUE,
    "GSD": PURPLE,
    "corrected GSD": SKY,
    "oracle": INK,
}
_MARKERS = "osD^vPX"
_LEVELS = (":", "--", "-.", (0, (8, 2)), (0, (1, 4)))
_MOST_SPEAKERS = 12


@styled()
def learning_curves(results: Points, points: Sequence[Point], whole: Point | None = None) -> Figure:
    """A line for each method, and a level for each point that has no budget. A second scale is the gain of `whole`."""
    figure = new_figure(height=3.8)
    axes = figure.subplots()
    _draw_curves(axes, results, points)
    if whole is not None:
        start, end = results.percent(whole.error + whole.gain), results.percent(whole.error)
        step = (end - start) / 100
        shares = axes.secondary_yaxis(
            "right", (lambda y: np.subtract(y, start) / step, lambda y: np.multiply(y, step) + start)
        )
        shares.set_ylabel("share of the gain from all labels, %")
    figure.legend(loc="outside right upper")
    return figure


@styled()
def speaker_curves(results: Points, points: Sequence[Point]) -> Figure:
    figure, panels = speaker_panels(sorted(points[0].speakers))
    for speaker, axes in panels.items():
        _draw_curves(axes, results, points, speaker)
    lines = {line.get_label(): line for axes in panels.values() for line in axes.get_legend_handles_labels()[0]}
    figure.legend(lines.values(), map(str, lines), loc="outside upper left", ncols=4)
    return figure


def speaker_panels(speakers: Sequence[str]) -> tuple[Figure, dict[str, Axes]]:
    """A titled panel for each of the first few speakers."""
    speakers = speakers[:_MOST_SPEAKERS]
    columns = min(len(speakers), 3)
    rows = math.ceil(len(speakers) / columns)
    figure = new_figure(height=0.4 + 2.4 * rows)
    return figure, {name: figure.add_subplot(rows, columns, n, title=name) for n, name in enumerate(speakers, 1)}


def _draw_curves(axes: Axes, results: Points, points: Sequence[Point], speaker: str | None = None) -> None:
    def value(point: Point) -> float:
        return results.percent(point.error if speaker is None else point.speakers[speaker])

    budgeted = [point for point in points if point.budget]
    by_count = all(str(point.budget).isdigit() for point in budgeted)
    looks = zip(itertools.cycle(COLOURS), itertools.cycle(_MARKERS))
    for (method, own), (next_colour, marker) in zip(by_method(budgeted).items(), looks, strict=False):
        colour = _USUAL_COLOURS.get(method, next_colour)
        spent = [point.labels if by_count else 100 * point.share for point in own]
        axes.plot(spent, [value(point) for point in own], color=colour, marker=marker, label=method)
        if speaker is None:
            lows, highs = ([results.percent(end(point.errors)) for point in own] for end in (min, max))
            axes.vlines(spent, lows, highs, color=colour, alpha=0.35, linewidth=5)
    adapted = [value(point) for point in points if point.method != UNADAPTED]
    for point, dashes in zip((point for point in points if not point.budget), itertools.cycle(_LEVELS)):
        if point.method == UNADAPTED and _is_far(value(point), adapted):
            axes.set_title(f"unadapted: {value(point):.1f}%", loc="right", color=GREY, weight="normal", size=9)
        else:
            colour = _USUAL_COLOURS.get(point.method, INK if point.labels else GREY)
            axes.axhline(value(point), color=colour, ls=dashes, lw=1, label=point.method)
    axes.set(xlabel="utterances labelled" if by_count else "audio labelled, %", ylabel=f"{results.measure}, %")
    axes.update_datalim([(0, 0)], updatey=False)
    axes.autoscale_view()
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _is_far(value: float, others: Sequence[float]) -> bool:
    """Whether showing it would squeeze the others into under half of the plot."""
    return bool(others) and min(abs(value - other) for other in others) > max(others) - min(others)


@styled()
def changes(results: Points, points: Sequence[Point], other: str) -> Figure:
    """Each point's change from `other`, with its interval."""
    points = [point for point in points if other in point.versus]
    figure = new_figure(height=0.8 + 0.3 * len(points))
    axes = figure.subplots()
    for row, point in enumerate(points):
        estimate, low, high = (results.percent(rate) - results.percent(0) for rate in point.versus[other])
        colour = {"good": GREEN, "bad": RED}.get(results.change(point.versus[other]).tone, BLUE)
        axes.plot([low, high], [row, row], color=colour)
        axes.plot(estimate, row, "o", color=colour)
    axes.axvline(0, color=INK, linewidth=1)
    has_budgets = len({point.budget for point in points}) > 1
    names = [point.method + f" ({point.budget_text})" * has_budgets for point in points]
    axes.set_yticks(range(len(points)), names, color=INK)
    better = "right" if results.by_accuracy else "left"
    axes.set(xlabel=f"points of {results.measure} against {other}; {better} is better", ylim=(len(points) - 0.5, -0.5))
    axes.grid(axis="x")
    return figure


@styled()
def speaker_changes(results: Points, before: Point, after: Point) -> Figure:
    figure = new_figure(height=2.8)
    axes, speakers = figure.subplots(), list(before.speakers)
    for point, shift, colour in ((before, -0.2, GREY), (after, 0.2, BLUE)):
        values = [results.percent(point.speakers[speaker]) for speaker in speakers]
        bars = axes.bar([n + shift for n in range(len(speakers))], values, 0.38, color=colour, label=point.method)
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.set_xticks(range(len(speakers)), speakers)
    axes.set(ylabel=f"{results.measure}, %")
    figure.legend(loc="outside upper left", ncols=2)
    return figure
