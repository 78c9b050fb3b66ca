"""Map a function over batches, on threads or on a cluster, with results in a fixed order."""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from asrcore.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(NamedTuple):
    """Where `map_batches` sends its work."""

    map: Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
    is_cluster: bool = False


_current: ContextVar[Workers | None] = ContextVar("workers", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def workers(jobs: int | None = None) -> Iterator[None]:
    """Run `map_batches` on `jobs` threads inside this block. None keeps an outer block's, or takes every core.

    Inside a `cluster` block the work stays on the cluster.
    """
    if jobs is not None and jobs < 1:
        raise UserError(f"cannot run on {jobs} jobs", "Give --jobs a number of 1 or more.")
    outer = _current.get()
    if outer is not None and (jobs is None or outer.is_cluster):
        yield
        return
    size = jobs or usable_cores()

    def on_threads(function: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        return in_order(lambda batch: executor.submit(function, batch), batches, ahead=2 * size - 1)

    with ThreadPoolExecutor(size) as executor, running_on(Workers(on_threads)):
        yield


@contextlib.contextmanager
def running_on(current: Workers) -> Iterator[None]:
    """BLAS is held to one thread, so that the number of jobs never changes a result."""
    token = _current.set(current)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _current.reset(token)


def map_batches(function: Callable[[Item], Result], batches: Sequence[Item], doing: str = "") -> Iterator[Result]:
    """Yield `function(batch)` in order, with a progress bar named `doing` on a terminal.

    Outside `workers`, and inside a task, it runs in the calling thread. On a cluster `function` runs in another
    process, so it must return what it makes, and change nothing else.
    """
    current = _current.get()
    results = map(function, batches) if current is None or len(batches) < 2 else current.map(function, batches)
    if not doing or not sys.stderr.isatty():
        return results
    from rich.console import Console
    from rich.progress import track

    return iter(track(results, doing, total=len(batches), console=Console(stderr=True), transient=True))


def map_locally(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For work on arrays that are too large to send: it uses this process's threads, and never a cluster."""
    current = _current.get()
    return list(map(function, items) if current is None or current.is_cluster else current.map(function, items))


def in_order(submit: Callable[[Item], Future[Result]], batches: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Keep only a few tasks ahead of the consumer, which bounds the memory that waiting results hold."""
    running: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            running.append(submit(batch))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
