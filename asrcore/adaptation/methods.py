"""The adapters by name, and the look-up that lets a researcher plug in a method of their own."""

import importlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from asrcore.adaptation.pool import Adapter
from asrcore.adaptation.published import Map, MllrMap
from asrcore.adaptation.self_training import SelfTraining
from asrcore.errors import UserError

Method = TypeVar("Method")

DEFAULT_ADAPTER = "self-training"
ADAPTERS: dict[str, Adapter] = {
    DEFAULT_ADAPTER: SelfTraining(),
    "mllr-map": MllrMap(),
    "mllr": MllrMap(prior_weight=None),
    "map": Map(),
}


def find_adapter(method: str | Adapter | None = None) -> Adapter:
    return look_up(method or DEFAULT_ADAPTER, ADAPTERS, "adapter")


def look_up(method: str | Method, table: Mapping[str, Method], kind: str) -> Method:
    """The method of that name in the table or, for `module:name`, in a module. Any other object is itself."""
    if not isinstance(method, str):
        return method
    if method in table:
        return table[method]
    module, _, name = method.partition(":")
    remedy = f"Choose one of {', '.join(table)}, or give your own as module:name."
    if not (name.isidentifier() and all(part.isidentifier() for part in module.split("."))):
        raise UserError(f"there is no {kind} called {method!r}", remedy)
    if str(Path.cwd()) not in sys.path:  # where a researcher's file usually is; a console script does not look there
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module), name)  # type: ignore[no-any-return]
    except (ImportError, AttributeError) as error:
        raise UserError(f"cannot load the {kind} {method}: {error}", remedy) from error
