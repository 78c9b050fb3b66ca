"""Map a function over batches, on threads or on a cluster, with results in a fixed order."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from asrcore.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Pool(NamedTuple):
    executor: Executor
    size: int


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def workers(jobs: int | None = None) -> Iterator[None]:
    """Run `map_batches` on `jobs` threads inside this block. None keeps an outer block's, or takes every core.

    BLAS is held to one thread, so that the number of jobs never changes a result.
    """
    if jobs is not None and jobs < 1:
        raise UserError(f"cannot run on {jobs} jobs", "Give --jobs a number of 1 or more.")
    if jobs is None and _pool.get() is not None:
        yield
        return
    size = jobs or usable_cores()
    with threadpool_limits(1), ThreadPoolExecutor(size) as executor, running_on(executor, size):
        yield


@contextlib.contextmanager
def running_on(executor: Executor, size: int) -> Iterator[None]:
    """Send `map_batches` to an executor that runs `size` tasks at once."""
    token = _pool.set(_Pool(executor, size))
    try:
        yield
    finally:
        _pool.reset(token)


def map_batches(function: Callable[[Item], Result], batches: Sequence[Item], doing: str = "") -> Iterator[Result]:
    """Yield `function(batch)` in order, with a progress bar named `doing` on a terminal.

    Outside `workers`, and inside a task, it runs in the calling thread.
    """
    pool = _pool.get()
    results = map(function, batches) if pool is None or len(batches) < 2 else _in_order(pool, function, batches)
    console = Console(stderr=True)
    if not doing or not console.is_terminal:
        return results
    return iter(track(results, doing, total=len(batches), console=console, transient=True))


def _in_order(pool: _Pool, function: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
    """Keep only a few tasks ahead of the consumer, which bounds the memory that waiting results hold."""
    running: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            running.append(pool.executor.submit(function, batch))
            if len(running) > 2 * pool.size:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
