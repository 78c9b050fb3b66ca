"""Plots of where the errors lie, and of how confidences and the papers' selectors behave."""

from collections.abc import Mapping
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.figure import Figure

from asrcore.report.curves import speaker_panels
from asrcore.report.style import BLUE, GREY, INK, ORANGE, new_figure, styled

_NAMES_SHOWN = 20
_SPEAKERS_NAMED = 50


@styled()
def reliability(calibration: Mapping[str, Any]) -> Figure:
    figure = new_figure(height=3.3)
    diagram, histogram = figure.subplots(1, 2)
    diagram.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="perfectly calibrated")
    for key, label, colour, shift in (("paper", "the paper's", BLUE, 0.028), ("decode", "decode's", ORANGE, 0.072)):
        confidence, accuracy, size = np.array(calibration[key]["bins"]).T
        diagram.plot(confidence, accuracy, "o-", color=colour, label=label)
        histogram.bar(np.minimum(confidence * 10 // 1, 9) / 10 + shift, size, width=0.044, color=colour)
    diagram.set(title="Reliability", xlabel="confidence", ylabel="share that is right")
    diagram.legend()
    histogram.set(title="How confident the recogniser is", xlabel="confidence", ylabel="utterances", xlim=(0, 1))
    return figure


@styled()
def distributions(matching: Mapping[str, Any]) -> Figure:
    """The names come in falling order of their share of the task."""
    figure = new_figure(height=3.8)
    commonest, whole = figure.subplots(1, 2, width_ratios=(3, 2))
    names = matching["names"][:_NAMES_SHOWN]
    lines = (
        ("task", "task", INK),
        ("after_stage_one", "after stage 1", ORANGE),
        ("after_stage_two", "after stage 2", BLUE),
    )
    for place, (key, label, colour) in enumerate(lines, -1):
        shares = 100 * np.array(matching[key])
        commonest.bar(np.arange(len(names)) + 0.28 * place, shares[: len(names)], 0.28, color=colour, label=label)
        whole.plot(np.arange(1, len(shares) + 1), shares.cumsum(), color=colour)
    in_columns = all(east_asian_width(character) == "W" for name in names for character in name)  # as Chinese may be
    labels = ["\n".join(name[:8]) if in_columns else name[:24] for name in names]
    commonest.set_xticks(range(len(names)), labels, rotation=0 if in_columns else 90, color=INK)
    commonest.set(title="The commonest names", ylabel="share, %")
    commonest.legend()
    whole.set(title="All names", xscale="log", xlabel="rank in the task", ylabel="cumulative share, %")
    whole.xaxis.set_major_formatter("{x:,.0f}")
    whole.xaxis.set_minor_formatter("")
    return figure


@styled()
def objective(matching: Mapping[str, Any]) -> Figure:
    values, human = np.array(matching["objective"]), matching["human_steps"]
    steps = np.arange(1, len(values) + 1)
    figure = new_figure(height=2.8)
    axes = figure.subplots()
    axes.plot(steps[:human], values[:human], color=ORANGE, label="stage 1: doubtful utterances, by their posteriors")
    axes.plot(steps[human:], values[human:], color=BLUE, label="stage 2: confident ones, after the true labels")
    axes.set(xlabel="utterances selected", ylabel="KL(selected ‖ task), nats")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    axes.legend()
    return figure


@styled()
def error_by_fifths(speakers: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure, panels = speaker_panels(list(speakers))
    for speaker, axes in panels.items():
        rates = 100 * np.array(speakers[speaker]["phone_error"])
        axes.bar_label(axes.bar(np.arange(1, len(rates) + 1), rates, color=BLUE), fmt="%.1f", fontsize=8)
        axes.set(xlabel="fifth of sGSD, lowest first", ylabel="phone error rate, %", xticks=range(1, 6))
        axes.margins(y=0.12)
    return figure


@styled()
def change_by_occupancy(speakers: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure, panels = speaker_panels(list(speakers))
    for speaker, axes in panels.items():
        frames, gsd = np.array(speakers[speaker]["occupancy"]), speakers[speaker]["gsd"]
        axes.scatter(frames + 1, gsd, 4, color=BLUE, alpha=0.4, linewidths=0, rasterized=True)
        axes.set(xscale="log", xlabel="frames in the state, plus 1", ylabel="GSD")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    return figure


@styled()
def error_by_speaker(score: Mapping[str, Any]) -> Figure:
    rates = sorted((100 * counts["rate"], speaker[:24]) for speaker, counts in score["speakers"].items())
    figure = new_figure(height=2.8)
    axes = figure.subplots()
    axes.bar(range(len(rates)), [rate for rate, _ in rates], color=BLUE)
    axes.axhline(100 * score["rate"], color=INK, linestyle="--", linewidth=1)
    named = rates if len(rates) <= _SPEAKERS_NAMED else []
    axes.set_xticks(range(len(named)), [speaker for _, speaker in named], rotation=90 * (len(named) > 12))
    axes.set(xlabel="speaker", ylabel="word error rate, %")
    axes.grid(axis="y")
    return figure
