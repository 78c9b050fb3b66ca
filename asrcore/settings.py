"""Settings, from TOML to typed and validated objects."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from asrcore.artefacts import refuse_artefact
from asrcore.errors import UserError
from asrcore.files import read_text
from asrcore.resources import CONF

Settings = TypeVar("Settings")


def read_config(name_or_path: str | PathLike[str]) -> dict[str, Any]:
    """The table in a TOML file, or in the built-in settings of that name."""
    built_in = {path.stem: path for path in sorted(CONF.glob("*.toml"))}
    path = built_in.get(str(name_or_path), Path(name_or_path))
    refuse_artefact(path, "settings")
    if not path.is_file():
        raise UserError("no such settings", f"Give a TOML file, or one of: {', '.join(built_in)}.", path)
    try:
        return tomllib.loads(read_text(path).replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"not TOML: {error}", 'Write `key = value`, with text in "straight quotes".', path) from None


def convert(table: Mapping[str, Any], kind: type[Settings], source: str | PathLike[str] | None = None) -> Settings:
    """Make settings of a `msgspec.Struct` type from a table that was read from `source`."""
    _refuse_unknown_keys(table, msgspec.inspect.type_info(kind), source)
    try:
        return msgspec.convert(table, kind, strict=False)  # "12" is 12
    except msgspec.ValidationError as error:
        raise UserError(
            f"bad setting: {str(error).replace('`$.', '`')}", "Correct it, or leave it out.", source
        ) from None


def _refuse_unknown_keys(
    table: Any, kind: msgspec.inspect.Type, source: str | PathLike[str] | None, prefix: str = ""
) -> None:
    """msgspec can refuse them too, but cannot say which keys there are, or which values a keyword has."""
    if isinstance(kind, msgspec.inspect.LiteralType) and table not in kind.values:
        cause = f"bad setting: `{prefix.removesuffix('.')}` cannot be {table!r}"
        raise UserError(cause, f"Give one of: {', '.join(map(str, kind.values))}.", source)
    if not isinstance(kind, msgspec.inspect.StructType | msgspec.inspect.DataclassType) or not isinstance(
        table, Mapping
    ):
        return
    known = {field.encode_name: field.type for field in kind.fields}
    for key, value in table.items():
        if key not in known:
            raise UserError(f"unknown setting `{prefix}{key}`", f"The settings here are: {', '.join(known)}.", source)
        _refuse_unknown_keys(value, known[key], source, f"{prefix}{key}.")
