"""The folder of a recipe or of the demo, which a later run of the same kind may write to again."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from asrcore.errors import UserError
from asrcore.files import write_text


def claim_folder(out: Path, owner: str, names: Iterable[str]) -> None:
    """Mark the folder as `owner`'s, unless it holds any of `names` from someone else."""
    mark = out / f".asrcore-run-{owner}"
    if not mark.exists():
        for name in names:
            if (out / name).exists():
                raise UserError(f"would be replaced, but is not {owner}'s", "Give --out a new folder.", out / name)
        write_text(mark, "")


def write_results(out: Path, content: Mapping[str, Any]) -> dict[str, Any]:
    """Write results.json, and return what a reader of it gets. An undefined figure is null."""
    encoded = msgspec.json.encode(content, enc_hook=lambda numbers: numbers.tolist())
    write_text(out / "results.json", msgspec.json.format(encoded, indent=1).decode() + "\n")
    return msgspec.json.decode(encoded)
