import pytest

from asrcore.report import curves, tables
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


@pytest.mark.parametrize("task", ["names", "sentences"])
def test_the_table_and_the_second_scale_give_the_share_of_the_gain(task):
    def point(budget, error):
        spent = {"budget": budget, "labels": 9, "share": 0.1, "versus": {"unadapted": (error - 0.5, -1, -0.01)}}
        return {"part": "ours", "method": "ours", "systems": [], "errors": [error], "speakers": {}} | spent

    points = Points({"task": task, "points": [point("9", 0.2), point(None, 0.1)]})
    some, whole = points.all
    table = tables.with_shares(tables.listing(points, points.all), points.all, whole)
    assert [row[-1].text for row in table.rows] == ["75", "100"]
    figure = curves.learning_curves(points, points.all, whole)
    figure.draw_without_rendering()
    axes, shares = figure.axes[0], figure.axes[0].child_axes[0]
    height = axes.transData.transform((0, points.percent(some.error)))[1]
    assert shares.transData.transform((0, 75))[1] == pytest.approx(height)


def test_a_verdict_follows_the_intervals():
    points = results("names", {2000: (0.02, 0.01, 0.03), 500: (-0.02, -0.03, -0.01), 1000: (-0.02, -0.04, 0.0)})
    assert points.verdict("paper", "KL", "random").split("; ") == [
        "KL against random: better with 500 labelled",
        "no clear difference with 1,000 labelled",
        "worse with 2,000 labelled",
    ]
