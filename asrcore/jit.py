"""How every kernel is compiled."""

import contextlib
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "nnan" and "ninf", which would make comparisons with infinity wrong.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
_njit: Any = numba.njit  # Its type stubs lack the options that leave wrappers out.


def kernel(function: Function) -> Function:
    """Compile a function on first use. It releases the GIL, and is cached wherever a cache can be written."""
    compiled = _njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # nowhere is writable
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A part of a kernel that only kernels call, and that allocates nothing.

    It is compiled into its caller, without the reference counting that would cost more than the work of a small step.
    """
    _source_digest(function.__code__.co_filename)  # now, since the file may change before a kernel is compiled
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, _njit(**options, **_OPTIONS)(function))


class _KernelCache(FunctionCache):
    """numba's own cache watches only the kernel's file, and stops the program when the disk is full."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        ingredients = {_source_digest(__file__), *_ingredients(self._py_func, set())}
        checks_bounds = bool(numba.core.config.BOUNDSCHECK)  # type: ignore[attr-defined]
        return (*super()._index_key(signature, codegen), checks_bounds, *sorted(ingredients))

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, data)


class _CheckedFiles(IndexDataCacheFile):
    """numba numbers a kernel's files, and writes their index first, with no lock and no flush to disk.

    After a kill, or two processes compiling at once, the index may point at other code. So each file says what it is.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            if (found := super().load(key)) and found[:2] == (self._source_stamp, key):
                return found[2]
        return None

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except (OSError, EOFError, pickle.UnpicklingError):
            return {}


def _ingredients(function: Any, seen: set[Any]) -> Iterator[str]:
    """What is compiled into a function from elsewhere: constants, and the source of the functions that it calls."""
    for name in function.__code__.co_names:
        value = inspect.unwrap(function.__globals__.get(name))
        if isinstance(value, int | float | np.generic | np.dtype):
            yield f"{name}={value!r}"
        elif inspect.isfunction(value) and value not in seen:
            seen.add(value)
            yield _source_digest(value.__code__.co_filename)
            yield from _ingredients(value, seen)


@functools.cache
def _source_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
