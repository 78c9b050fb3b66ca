"""A recipe's results for the terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from asrcore.report.points import UNADAPTED, Points
from asrcore.tables import Sheet


def summary_sheets(results: Mapping[str, Any]) -> Iterator[Sheet]:
    if tests := results["tests"]:
        rates = {name: (test["wer"], test["sentence_error"]) for name, test in tests.items()}
        rows = [[name, *(f"{100 * rate:.2f}" for rate in both)] for name, both in rates.items()]
        yield Sheet(["", "WER", "sentence error"], rows, "In %.")
    for name, condition in results["conditions"].items():
        yield _sheet(Points(condition), f"{name}: in %, with the change from the unadapted model.")


def _sheet(points: Points, caption: str) -> Sheet:
    rows = []
    for point in points.all:
        change = points.change(point.versus.get(UNADAPTED))
        rows.append([point.part, point.method, point.budget_text, points.value(point).text, change.text, change.note])
    return Sheet(["part", "method", "labels", points.measure, "change", "95% interval"], rows, caption, labels=2)
