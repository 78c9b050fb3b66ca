"""Run a recipe: one experiment, from audio to report."""

import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.parallel import workers
from asrcore.resources import CONF, RECIPES
from asrcore.settings import convert, read_config
from asrcore.workflow.experiments.study import Study


def run(
    recipe: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    config: Mapping[str, Any] | PathLike | None = None,
    download: bool = False,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Run a recipe on the folder `data`, and return what it writes to `out`/results.json.

    `recipe` is a name, or a script with its settings in a TOML file of the same name beside it. `config` overrides some
    of those settings. With `download`, the recipe's public corpus is first fetched into `data`/downloads.
    """
    script, defaults = _find(recipe)
    source = None if isinstance(config, Mapping) else config
    changes = config if isinstance(config, Mapping) else {} if config is None else read_config(config)
    program = runpy.run_path(str(script))
    if not {"Settings", "run"} <= program.keys():
        raise UserError("this is not a recipe", "A recipe defines `Settings` and `run(study, settings)`.", script)
    usual = read_config(defaults)
    settings = convert(_overlaid(usual, changes), program["Settings"], source)
    if unknown := settings.files.keys() - usual["files"].keys():
        raise UserError(
            f"unknown setting `files.{min(unknown)}`", f"The files are: {', '.join(usual['files'])}.", source
        )
    if download and not settings.downloads:
        raise UserError("this recipe has nothing to download", "Give --data a corpus of your own.")
    for file in settings.downloads if download else ():
        file.fetch(Path(data) / "downloads")
    study = Study(script.stem.replace("_", "-"), data, out, settings)
    with workers(jobs):
        program["run"](study, settings)
    return study.publish(finished=True)


def _find(recipe: PathLike) -> tuple[Path, Path]:
    """The script and its settings."""
    built_in = {path.stem.replace("_", "-"): path for path in sorted(RECIPES.glob("*.py"))}
    if str(recipe) in built_in:
        return built_in[str(recipe)], CONF / "recipes" / f"{recipe}.toml"
    script = Path(recipe)
    if script.suffix != ".py" or not script.is_file():
        raise UserError("no such recipe", f"Give a script, or one of: {', '.join(built_in)}.", script)
    return script, script.with_suffix(".toml")


def _overlaid(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. Any other value, a list too, is replaced."""
    merged = dict(table)
    for key, value in changes.items():
        are_tables = isinstance(value, Mapping) and isinstance(table.get(key), Mapping)
        merged[key] = _overlaid(table[key], value) if are_tables else value
    return merged
