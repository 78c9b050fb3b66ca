"""Self-contained HTML pages. Every template extends templates/page.html, and every value in it is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from asrcore.errors import UserError
from asrcore.files import PathLike, write_text


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("asrcore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    if Path(path).exists() and Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError("exists, and is not a page", "Give a name that ends in .html.", path)
    write_text(path, render(template, **values))
