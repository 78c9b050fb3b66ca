"""Run `map_batches` on dask.distributed. The workers share this machine's files, and its cache among them."""

import contextlib
import functools
import io
import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from asrcore.cache import cache_directory, scratch_folder
from asrcore.errors import UserError
from asrcore.parallel import Workers, in_order, running_on

log = logging.getLogger(__name__)

_unpacking = threading.Lock()  # or each thread of a worker would miss the cache and read its own copy of the model


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Inside this block, every verb works on the dask scheduler at `address`, with the same results as on threads."""
    client = _connected(address)
    with client, running_on(Workers(functools.partial(_map, client), is_cluster=True)):
        if not client.nthreads():
            log.info("Waiting for a worker to join %s", address)
        yield


def _connected(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UserError("a scheduler needs dask", "Install it: pip install 'asrcore[cluster]'.") from None

    class Client(distributed.Client):
        def start(self, **options: Any) -> None:
            try:
                super().start(**options)
            except BaseException:
                # Left to the garbage collector, it may be closed while the next client starts, and block that one.
                self.close()
                raise

    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Give the address that `dask scheduler` prints."
        raise UserError(f"no scheduler at {address}: {error}", remedy) from None


def _map(client: Any, function: Callable[[Any], Any], batches: Sequence[Any]) -> Iterator[Any]:
    """The function holds the model and the graph, so it goes by file, and a worker reads it once for all its tasks."""
    from distributed import KilledWorker

    with scratch_folder() as folder:
        parcel = Path(folder, "function").absolute()
        parcel.write_bytes(_packed(function))
        cache = str(cache_directory().parent.absolute())

        def submit(batch: Any) -> Any:
            os.utime(folder)  # still in use
            return client.submit(_run, str(parcel), cache, _packed(batch), pure=False)

        try:
            threads = sum(client.nthreads().values())
            yield from map(pickle.loads, in_order(submit, batches, ahead=2 * max(threads, 2)))
        except Exception as error:
            is_lost = client.status != "running"  # and then its methods raise errors of all kinds
            if not is_lost and not isinstance(error, KilledWorker | CancelledError):
                raise
            cause = "the connection to its scheduler was lost" if is_lost else error
            raise UserError(f"the cluster failed: {cause}", "See its logs, and run the command again.") from None


def _run(parcel: str, cache: str, batch: bytes) -> bytes:
    """One task, on a worker."""
    os.environ["ASRCORE_CACHE"] = cache
    with _unpacking:
        function = _unpacked_function(parcel)
    return _packed(function(pickle.loads(batch)))


@functools.lru_cache(maxsize=1)
def _unpacked_function(parcel: str) -> Callable[[Any], Any]:
    try:
        function = pickle.loads(Path(parcel).read_bytes())
    except OSError as error:
        remedy = "Set ASRCORE_CACHE to a folder that every worker sees under the same name."
        raise UserError(f"a worker cannot read the cache: {error.strerror}", remedy, parcel) from None
    threadpool_limits(1)
    return function


def _packed(value: Any) -> bytes:
    """As bytes, because dask's own transport may make arrays read-only, and numba would compile again for those."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            # A worker has another current folder.
            return (Path, (str(item.absolute()),)) if isinstance(item, Path) else super().reducer_override(item)

    buffer = io.BytesIO()
    Pickler(buffer).dump(value)
    return buffer.getvalue()
