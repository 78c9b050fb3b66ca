"""Grammars as arrays in a model file, which may be damaged or foreign."""

from collections.abc import Mapping, Sequence

import numpy as np

from asrcore.errors import UserError


def require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise UserError(f"the model's grammar is damaged ({what})", "Copy or train the model again.")


def stored_vector(arrays: Mapping[str, np.ndarray], name: str, kind: str) -> np.ndarray:
    """A one-dimensional array of finite numbers of one numpy kind: "u" or "f"."""
    require(name in arrays and arrays[name].ndim == 1 and arrays[name].dtype.kind == kind, name)
    require(np.isfinite(arrays[name]).all(), name)
    return arrays[name]


def pack_strings(strings: Sequence[str]) -> np.ndarray:
    return np.frombuffer("\n".join(strings).encode(), np.uint8).copy()


def stored_strings(arrays: Mapping[str, np.ndarray], name: str) -> tuple[str, ...]:
    text = stored_vector(arrays, name, "u").tobytes().decode(errors="replace")
    return tuple(text.split("\n"))


def narrowed(values: np.ndarray) -> np.ndarray:
    """Non-negative integers in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))
