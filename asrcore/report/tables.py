"""Points laid out as tables, which templates/parts.html draws."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from asrcore.report.points import Cell, Point, Points, by_method


class Table(NamedTuple):
    head: list[str]
    rows: list[list[Cell]]  # the first cell names the row


def listing(
    results: Points, points: Sequence[Point], published: Mapping[tuple[str, str | None], float] | None = None
) -> Table:
    """A row for each point, with every comparison that was made, and a paper's figure for its method and budget."""
    others = list(dict.fromkeys(other for point in points for other in point.versus))
    head = ["", "human labels", *(["in the paper, %"] if published else []), f"{results.measure}, %"]
    rows = []
    for point in points:
        theirs = [Cell(str(published.get((point.method, point.budget), "")))] if published else []
        changes = [results.change(point.versus.get(other)) for other in others]
        rows.append([Cell(point.method), _labels(point), *theirs, results.value(point), *changes])
    return Table(head + [f"against {other}" for other in others], rows)


def with_shares(table: Table, points: Sequence[Point], whole: Point) -> Table:
    """A listing of the points, with each one's gain as a share of the gain of `whole`."""
    shares = (Cell(f"{100 * point.gain / whole.gain:z.0f}") for point in points)
    rows = [[*row, share] for row, share in zip(table.rows, shares, strict=True)]
    return Table([*table.head, "share of the gain, %"], rows)


def _labels(point: Point) -> Cell:
    """A method may run out of utterances that it thinks worth a label."""
    is_short = str(point.budget).isdigit() and point.labels < int(str(point.budget))
    return Cell(point.budget_text, f"{point.labels:,.0f} used" if is_short else "")


def against_each(results: Points, points: Sequence[Point]) -> Table:
    """One method's changes: a row for each rival, and a column for each budget."""
    others = dict.fromkeys(other for point in points for other in point.versus)
    rows = [[Cell(other), *(results.change(point.versus.get(other)) for point in points)] for other in others]
    return Table([f"{points[0].method}, against", *(f"{point.budget_text} labelled" for point in points)], rows)


def by_budget(results: Points, points: Sequence[Point], other: str) -> Table:
    """A row for each method and a column for each budget. Under a figure is its change from `other`."""
    budgets = {point.budget: f"{point.budget_text} labelled" for point in points if point.budget}
    rows = []
    for method, own in by_method(point for point in points if point.budget).items():
        cells = {point.budget: _with_change(results, point, other) for point in own}
        rows.append([Cell(method), *(cells.get(budget, Cell()) for budget in budgets)])
    return Table([f"{results.measure}, %", *budgets.values()], rows)


def _with_change(results: Points, point: Point, other: str) -> Cell:
    value, change = results.value(point), results.change(point.versus.get(other))
    return Cell(value.text, f"{change.text} ({change.note})", change.tone) if change.text else value


def by_speaker(results: Points, points: Sequence[Point]) -> Table:
    speakers, rows = sorted({speaker for point in points for speaker in point.speakers}), []
    for point in points:
        errors = [*(point.speakers[speaker] for speaker in speakers), point.error]
        name = f"{point.method} ({point.budget_text})" if point.budget else point.method
        rows.append([Cell(name), *(Cell(f"{results.percent(error):.1f}") for error in errors)])
    return Table(["", *speakers, "pooled"], rows)


def of_numbers(head: Sequence[str], rows: Mapping[str, Sequence[float]], digits: int = 1) -> Table:
    """Short rows end in empty cells."""
    cells = {name: [Cell(f"{number:.{digits}f}") for number in numbers] for name, numbers in rows.items()}
    return Table(
        list(head), [[Cell(name), *row, *[Cell()] * (len(head) - 1 - len(row))] for name, row in cells.items()]
    )


def by_fifths(speakers: Mapping[str, Mapping[str, Any]]) -> Table:
    """Phone error by sGSD, and two rank correlations that say what GSD measures."""
    rows = []
    for speaker, change in speakers.items():
        rates = [f"{100 * rate:.1f}" for rate in change["phone_error"]]
        correlations = ["" if change[key] is None else f"{change[key]:.2f}" for key in ("with_frames", "with_silence")]
        rows.append([Cell(text) for text in (speaker, *rates, *[""] * (5 - len(rates)), *correlations)])
    fifths = ["lowest fifth", "second", "third", "fourth", "highest"]
    return Table(["phone error rate, %", *fifths, "ρ(GSD, frames)", "ρ(sGSD, silence)"], rows)
