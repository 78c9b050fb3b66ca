"""Run Kaldi and asrcore in turn on the same WAV files, and write WORK/table.md and WORK/results.json.

KALDI_BIN is the folder of Kaldi's programs, and KALDI_S5 its egs/wsj/s5. Several commands, with different PARTs, may
share WORK at once. A second run resumes. Remove WORK/ours to take our side again and keep Kaldi's.
"""

import argparse
import dataclasses
import json
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from bench import Bench, locked
from rows import PARTS

from asrcore.files import write_text

_COMPARISONS = "job", "Kaldi CPU s", "MB", "WER %", "asrcore CPU s", "MB", "WER %", "ratio"
_EARLIER = "† Kaldi's figure is from an earlier run than ours."


def run_part(bench: Bench, part: str) -> bool:
    """A part that fails keeps the rows that it has, and does not stop the others."""
    rows, is_whole = [], True
    try:
        for row in PARTS[part](bench):
            rows.append(dataclasses.asdict(row))
    except Exception:
        traceback.print_exc()
        rows.append({"job": f"The rest of `{part}`", "value": "failed"})
        is_whole = False
    write_text(bench.work / "ours" / "rows" / f"{part}.json", json.dumps(rows))
    return is_whole


def write_results(bench: Bench) -> str:
    with locked(bench.work / "results.json"):
        paths = {part: bench.work / "ours" / "rows" / f"{part}.json" for part in PARTS}
        results = {part: json.loads(path.read_text()) for part, path in paths.items() if path.exists()}
        rows = [row for some in results.values() for row in some]
        began = float((bench.work / "ours" / "began").read_text())
        comparisons = _table(_COMPARISONS, [_cells(row, began) for row in rows if "kaldi" in row])
        figures = _table(("measure", "result"), [[row["job"], row["value"]] for row in rows if "value" in row])
        text = "\n".join(filter(None, [comparisons, f"{_EARLIER}\n" if "†" in comparisons else "", figures]))
        write_text(bench.work / "results.json", json.dumps({"began": began, "parts": results}, indent=1) + "\n")
        write_text(bench.work / "table.md", text)
    return text


def _cells(row: dict[str, Any], began: float) -> list[str]:
    cells = [row["job"] + (" †" if row["kaldi"]["taken"] < began else "")]
    for cost in (row["kaldi"], row["ours"]):
        cells += [
            f"{cost['cpu']:.1f}",
            f"{cost['megabytes']:,.0f}",
            "" if cost["error"] is None else f"{cost['error']:.2f}",
        ]
    is_worse = (row["ours"]["error"] or 0) > (row["kaldi"]["error"] or 0) + 0.005
    return [*cells, f"{row['kaldi']['cpu'] / row['ours']['cpu']:.1f}" + (", at a worse WER" if is_worse else "")]


def _table(headings: tuple[str, ...], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, ["---"] * len(headings), *rows)) if rows else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", required=True, help="holds an4, librispeech, english and voice-search-zh")
    parser.add_argument("--peer", required=True, help="holds kaldi_run.sh, kaldi_voice_search.sh and to_wav.py")
    parser.add_argument("--work", required=True, help="a path without spaces, which Kaldi cannot take")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if not all(Path(os.environ.get(name, "")).is_absolute() for name in ("KALDI_BIN", "KALDI_S5")):
        parser.error("set KALDI_BIN and KALDI_S5 to absolute paths")
    bench = Bench(*(Path(path).resolve() for path in (arguments.corpora, arguments.peer, arguments.work)))
    if not (began := bench.work / "ours" / "began").exists():
        write_text(began, str(time.time()))
    whole = [run_part(bench, part) for part in arguments.parts or PARTS]
    print(write_results(bench), end="")
    sys.exit(not all(whole))


if __name__ == "__main__":
    main()
