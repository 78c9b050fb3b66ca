"""Draw the README's picture from the audiobook recipe's results:  picture.py RESULTS_JSON OUT_PNG"""

import json
import sys
from pathlib import Path

from asrcore.report.points import UNADAPTED, Points
from asrcore.report.style import BLUE, GREY, ORANGE, new_figure, styled

_BARS = {
    "unadapted": (("bounds", UNADAPTED), GREY),
    "MAP, no human labels": (("bounds", "machine labels"), ORANGE),
    "MAP, 10% labelled, chosen by GSD": (("paper", "GSD", "10%"), ORANGE),
    "MAP, all labelled": (("bounds", "true labels"), ORANGE),
    "asrcore's defaults, 10% labelled": (("ours", "ours", "10%"), BLUE),
    "asrcore's defaults, all labelled": (("ours", "ours, all labels"), BLUE),
}


@styled()
def draw(results: Path, out: Path) -> None:
    points = Points(json.loads(results.read_text())["conditions"]["clean"])
    found = {name: (point, colour) for name, (key, colour) in _BARS.items() if (point := points.find(*key))}
    figure = new_figure(7.0, 2.3)
    axes = figure.subplots()
    errors, colours = zip(*((100 * point.error, colour) for point, colour in found.values()), strict=True)
    axes.bar_label(axes.barh(list(found), errors, color=colours), fmt="%.1f", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(xlabel="word error rate, %", title="Adapting a mismatched model to five readers")
    figure.savefig(out, dpi=130)


if __name__ == "__main__":
    draw(Path(sys.argv[1]), Path(sys.argv[2]))
