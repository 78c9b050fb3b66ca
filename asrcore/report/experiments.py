"""The pages of recipes, of simulations and of the demo."""

import json
from collections.abc import Mapping
from typing import Any

from asrcore.files import PathLike
from asrcore.report import curves, diagnostics, published, tables
from asrcore.report.page import write_page
from asrcore.report.points import Points
from asrcore.report.style import svg

_TOOLS = {"tables": tables, "curves": curves, "diagnostics": diagnostics, "published": published, "svg": svg}


def write_study_report(path: PathLike, results: Mapping[str, Any], template: str) -> None:
    """From the content of a recipe's results.json alone."""
    conditions = {name: Points(condition) for name, condition in results["conditions"].items()}
    settings = json.dumps(results["settings"], indent=2, ensure_ascii=False)
    values = {"title": results["title"], "results": results, "conditions": conditions, "settings": settings}
    write_page(path, f"{template}.html", **values, **_TOOLS)


def write_simulation_report(path: PathLike, results: Mapping[str, Any]) -> None:
    """From what `Experiment.results` gives, with its points."""
    write_page(path, "simulation.html", title="Selection methods compared", c=Points(results), **_TOOLS)


def write_demo_report(path: PathLike, results: Mapping[str, Any]) -> None:
    write_page(path, "demo.html", title="asrcore in one minute", c=Points(results), **_TOOLS)
