"""From the outcomes of systems to the points that a report shows."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from asrcore.report.points import UNADAPTED, Point
from asrcore.workflow.experiments.outcome import Outcome, mean_change

Draws = Sequence[Outcome]  # of one method at one budget


def point_of(part: str, method: str, draws: Draws, against: Mapping[str, Draws]) -> Point:
    first = draws[0]
    return Point(
        part=part,
        method=method,
        budget=None if part == "bounds" else first.budget,
        systems=[each.name for each in draws],
        labels=fmean(len(each.chosen) for each in draws),
        share=fmean(each.labelled_share for each in draws),
        errors=[each.score.rate for each in draws],
        speakers={speaker: fmean(each.speakers[speaker] for each in draws) for speaker in first.speakers},
        versus={name: mean_change(others, draws) for name, others in against.items()},
    )


def simulated_points(outcomes: Sequence[Outcome]) -> list[Point]:
    """The first outcome is the baseline. Each method is compared with it, and with the first method."""
    baseline, *others = outcomes
    groups: dict[tuple[str, str | None], list[Outcome]] = {}
    for each in others:
        groups.setdefault((f"{each.selector}, {each.adapter}", each.budget), []).append(each)
    points, first = [point_of("", UNADAPTED, [baseline], {})], next(iter(groups))[0]
    for (method, budget), draws in groups.items():
        against = {UNADAPTED: [baseline]} | ({first: groups[first, budget]} if method != first else {})
        points.append(point_of("", method, draws, against))
    return points
