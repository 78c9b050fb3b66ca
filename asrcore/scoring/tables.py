"""A comparison of systems, laid out for the terminal and for notebooks."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from asrcore.scoring.comparison import FEWEST_FOR_INTERVAL, Comparison, System
from asrcore.scoring.errors import Edits, Pair
from asrcore.scoring.significance import Interval
from asrcore.tables import Sheet, printable

_RATE_NAMES = {"word": "WER", "character": "CER"}
_NOTHING = "*"
_MARGIN = ("  said  ", "  heard ", "        ")


def summary(comparison: Comparison) -> Sheet:
    unit, baseline = comparison.unit, comparison.systems[0]
    headings = ["system", "WER", "CER", "SER", "sub", "del", "ins"]
    rows = [_summary_row(system, comparison) for system in comparison.systems]
    caption = f"Error rates in %, on {len(baseline.words.ids):,} utterances of {baseline.by(unit).length:,} {unit}s."
    if len(rows) > 1 and len(baseline.words.ids) < FEWEST_FOR_INTERVAL:
        caption += "\nThat is too few for an interval. `asrcore align` cuts a long recording into utterances."
    elif len(rows) > 1:
        headings += [f"{_RATE_NAMES[unit]} change", "95% interval"]
        rows = [row + _change_cells(comparison.change(s)) for row, s in zip(rows, comparison.systems, strict=True)]
        caption += "\nChanges are from the first system; * marks an interval that excludes 0."
    return Sheet(headings, rows, caption)


def _summary_row(system: System, comparison: Comparison) -> list[str]:
    score = system.by(comparison.unit)
    rates = map(_percent, (system.words.rate, system.characters.rate, score.sentence_error))
    return [system.name, *rates, *(f"{n:,}" for n in (score.substitutions, score.deletions, score.insertions))]


def _change_cells(change: Interval | None) -> list[str]:
    if change is None:
        return ["", ""]
    estimate, low, high = (f"{100 * value:+.2f}" for value in change)
    return [estimate + (" *" if change.significant else "  "), f"{low} to {high}"]


def _percent(rate: float) -> str:
    return f"{100 * rate:.2f}"


def speakers(comparison: Comparison) -> Sheet:
    parts = [system.by(comparison.unit).by_speaker(comparison.speakers) for system in comparison.systems]
    rows = [
        [speaker, f"{len(first.ids):,}", f"{first.length:,}", *(_percent(part[speaker].rate) for part in parts)]
        for speaker, first in parts[0].items()
    ]
    headings = ["speaker", "utterances", f"{comparison.unit}s", *(system.name for system in comparison.systems)]
    return Sheet(headings, rows, f"{_RATE_NAMES[comparison.unit]} in %, by speaker.")


def confusions(comparison: Comparison, system: System, most: int) -> Sheet:
    commonest = system.by(comparison.unit).confusions().most_common(most)
    rows = [[*map(_shown, pair), f"{count:,}"] for pair, count in commonest]
    return Sheet(["said", "heard", "times"], rows, f"The commonest errors of {system.name}.", labels=2)


def _shown(token: str) -> str:
    return {"": _NOTHING, " ": "␣"}.get(token, token)


def differences(comparison: Comparison, system: System, width: int) -> Text:
    wrong = (edits for edits in system.by(comparison.unit).utterances if edits.errors)
    return Text("\n").join(_difference(f"{edits.id} ({system.name})", edits, width) for edits in wrong)


def _difference(title: str, edits: Edits, width: int) -> Text:
    """The reference over the hypothesis, with S, D or I under each error, wrapped to `width` columns."""
    lines = [Text(printable(title), "bold")]
    for pairs in _wrapped(edits, width - len(_MARGIN[0])):
        rows = [Text.assemble((label, "dim")) for label in _MARGIN]
        for pair in pairs:
            mark = "" if pair.said == pair.heard else "I" if not pair.said else "D" if not pair.heard else "S"
            for row, cell in zip(rows, (*map(_shown, pair), mark), strict=True):
                row.append(cell + " " * (_width(pair) - cell_len(cell)), "red" if mark else "")
        lines += rows
    return Text("\n").join(lines) + "\n"


def _wrapped(edits: Edits, width: int) -> Iterator[list[Pair]]:
    line: list[Pair] = []
    used = 0
    for pair in edits.alignment():
        if line and used + _width(pair) > width:
            yield line
            line, used = [], 0
        line.append(pair)
        used += _width(pair)
    yield line


def _width(pair: Pair) -> int:
    return max(cell_len(_shown(token)) for token in pair) + 1
