"""A table of text, for the terminal and for notebooks."""

import html
import io
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


class Sheet(NamedTuple):
    """A table of text. The first `labels` columns are names, and the rest are numbers."""

    headings: list[str]
    rows: list[list[str]]
    caption: str
    labels: int = 1


def printable(text: str) -> str:
    """So that a name from a file cannot send commands to the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def show(sheet: Sheet, console: Console) -> None:
    """Print at full width even on a narrow terminal, since a shortened number would be a wrong one."""
    columns = (
        Column(Text(printable(heading)), justify="left" if i < sheet.labels else "right")
        for i, heading in enumerate(sheet.headings)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in sheet.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    table.width = console.measure(table, options=console.options.update_width(100_000)).maximum
    console.print(table, crop=False)
    for line in sheet.caption.splitlines():
        console.print(Text(printable(line), "dim"), soft_wrap=True)


def as_text(sheet: Sheet) -> str:
    text = io.StringIO()
    show(sheet, Console(file=text, force_jupyter=False, color_system=None))
    return text.getvalue().rstrip()


def as_html(sheet: Sheet) -> str:
    def row(cells: list[str], tag: str) -> str:
        names = (f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells[: sheet.labels])
        numbers = (f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells[sheet.labels :])
        return f"<tr>{''.join([*names, *numbers])}</tr>"

    body = "".join(row(cells, "td") for cells in sheet.rows)
    head = row(sheet.headings, "th")
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{html.escape(sheet.caption)}</p>"
