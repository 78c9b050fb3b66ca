"""A GMM-HMM speech recogniser with adaptation and active learning.

The public API is the table below. A name is imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import Any

_PUBLIC = {
    "UserError": "errors",
}

__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'asrcore' has no attribute {name!r}")
    return getattr(importlib.import_module(f"asrcore.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
