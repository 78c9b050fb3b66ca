"""Arrays kept on disk under a hash of everything they were made from, so that a stale entry cannot exist."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

MOST_BYTES = 8 << 30
_MOST_BYTES_IN_MEMORY = 1 << 30
_IN_USE_SECONDS = 3600
_PARTIAL = "partial-"
_IMPORT = re.compile(r"^\s*from (asrcore[\w.]*) import ([\w, ]*)", re.MULTILINE)

_in_memory: dict[Path, Arrays] = {}  # what the disk would not take, oldest first
_memory_lock = threading.Lock()
_unstored_kind = ContextVar("unstored_kind", default="")


def cache_directory() -> Path:
    """A folder of its own, so that clearing it touches nothing else that lies under ASRCORE_CACHE."""
    return Path(os.environ.get("ASRCORE_CACHE") or platformdirs.user_cache_dir("asrcore")) / "asrcore-entries"


def fingerprint(*parts: object) -> str:
    """A hash of arrays, bytes, and values whose `repr` shows all of their content."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).ravel().view(np.uint8).data)
        else:
            data = part if isinstance(part, bytes) else repr(part).encode()
            digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()[:32]


def file_digest(path: str | os.PathLike[str]) -> str:
    """Every verb reads all of its audio for this, so the hash is one that keeps up with the disk's cache."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


@functools.cache
def code_digest(*modules: str) -> str:
    """A hash of the source of these modules of ours, and of all of ours that they import. It belongs in every key."""
    sources: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        path = Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")
        if module not in sources and path.is_file():
            sources[module] = path.read_text(encoding="utf-8")
            for origin, names in _IMPORT.findall(sources[module]):
                waiting += [origin, *(f"{origin}.{name.strip()}" for name in names.split(",") if name.strip())]
    return fingerprint(sorted(sources.items()))


def cached_arrays(kind: str, key: str, make: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`, mapped from disk; or else `make()`, which is stored for next time."""
    arrays = find_arrays(kind, key)
    if arrays is None:
        arrays = make()
        if not is_storing(kind):
            return arrays
        try:
            store_arrays(kind, key, arrays)
        except OSError as error:
            _hold(_entry(kind, key), arrays, error)
    return arrays


@contextlib.contextmanager
def without_storing(kind: str) -> Iterator[None]:
    """Within the block, this thread finds entries of that kind but adds none: they would never be asked for again."""
    token = _unstored_kind.set(kind)
    try:
        yield
    finally:
        _unstored_kind.reset(token)


def is_storing(kind: str) -> bool:
    return kind != _unstored_kind.get()


def find_arrays(kind: str, key: str) -> Arrays | None:
    entry = _entry(kind, key)
    try:
        names = (entry / "names").read_text().splitlines()
        # Copy-on-write, because numba would compile every kernel again for a read-only array.
        arrays = {name: np.asarray(np.load(entry / f"{n}.npy", mmap_mode="c")) for n, name in enumerate(names)}
    except (OSError, ValueError, EOFError):
        return _in_memory.get(entry)
    with contextlib.suppress(OSError):
        os.utime(entry)
    return arrays


def store_arrays(kind: str, key: str, arrays: Arrays) -> None:
    """Other processes see the whole entry or none of it. Raises OSError if there is no room."""
    entry = _entry(kind, key)
    with scratch_folder() as folder:
        for number, array in enumerate(arrays.values()):
            np.save(Path(folder, str(number)), array)
        Path(folder, "names").write_text("\n".join(arrays))
        if find_arrays(kind, key) is None:
            remove_arrays(kind, key)  # a damaged entry
            with contextlib.suppress(OSError):  # another process was quicker
                Path(folder).rename(entry)
    if int(fingerprint(entry.name), 16) % 16 == 0 or _bytes(arrays) > 1 << 25:
        trim_cache()  # It lists the whole cache, so most small entries skip it.


def remove_arrays(kind: str, key: str) -> None:
    shutil.rmtree(_entry(kind, key), ignore_errors=True)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A private folder in the cache. If its process is killed, `trim_cache` removes it later."""
    cache_directory().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=cache_directory(), ignore_cleanup_errors=True)


def cache_bytes() -> int:
    return sum(size for _, size, _ in _entries())


def clear_cache() -> None:
    shutil.rmtree(cache_directory(), ignore_errors=True)


def trim_cache() -> None:
    """Drop the least recently used entries beyond the size limit, sparing any that a running job may be reading."""
    total = 0
    for used, size, entry in sorted(_entries(), reverse=True):
        total += size
        if (total > MOST_BYTES or entry.name.startswith(_PARTIAL)) and time.time() - used > _IN_USE_SECONDS:
            shutil.rmtree(entry, ignore_errors=True)


def _entry(kind: str, key: str) -> Path:
    return cache_directory() / f"{kind}-{key}"


def _entries() -> list[tuple[float, int, Path]]:
    found = []
    for entry in cache_directory().glob("*"):
        with contextlib.suppress(OSError):  # another process has just removed it
            found.append((entry.stat().st_mtime, sum(file.stat().st_size for file in entry.iterdir()), entry))
    return found


def _bytes(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


def _hold(entry: Path, arrays: Arrays, error: OSError) -> None:
    """Without this, training would compute the features again on each of its passes."""
    with _memory_lock:
        if not _in_memory:
            log.warning("Cannot write to %s: %s. Set ASRCORE_CACHE to a folder with room.", entry.parent, error)
        _in_memory[entry] = arrays
        while len(_in_memory) > 1 and sum(map(_bytes, _in_memory.values())) > _MOST_BYTES_IN_MEMORY:
            del _in_memory[next(iter(_in_memory))]
