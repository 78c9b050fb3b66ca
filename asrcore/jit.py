"""How every kernel is compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "nnan" and "ninf", which would make comparisons with infinity wrong.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function on first use. It releases the GIL, and is cached wherever a cache can be written."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # nowhere is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A part of a kernel that only kernels call, and that allocates nothing.

    It is compiled into its caller, without the reference counting that would cost more than the work of a small step.
    """
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))
