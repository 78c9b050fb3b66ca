import pytest

from asrcore.report.points import Cell, Points


def results(task, changes):
    point = {"part": "paper", "method": "KL", "systems": [], "errors": [0.2, 0.3], "speakers": {}}
    spent = [{"budget": str(n), "labels": n, "share": n / 1e4, "versus": {"random": c}} for n, c in changes.items()]
    return Points({"task": task, "points": [point | each for each in spent]})


@pytest.mark.parametrize(
    ("task", "value", "change"),
    [
        ("names", Cell("75.00", "2 draws: 70.0 to 80.0"), Cell("+2.00", "+1.00 to +4.00", "good")),
        ("sentences", Cell("25.00", "2 draws: 20.0 to 30.0"), Cell("-2.00", "-4.00 to -1.00", "good")),
    ],
)
def test_fewer_errors_are_good_in_either_measure(task, value, change):
    points = results(task, {500: (-0.02, -0.04, -0.01)})
    assert points.value(points.all[0]) == value
    assert points.change(points.all[0].versus["random"]) == change


def test_a_verdict_follows_the_intervals():
    points = results("names", {2000: (0.02, 0.01, 0.03), 500: (-0.02, -0.03, -0.01), 1000: (-0.02, -0.04, 0.0)})
    assert points.verdict("paper", "KL", "random").split("; ") == [
        "KL against random: better with 500 labelled",
        "no clear difference with 1,000 labelled",
        "worse with 2,000 labelled",
    ]
