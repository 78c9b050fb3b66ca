"""Arrays kept on disk under a hash of everything they were made from, so that a stale entry cannot exist."""

import contextlib
import hashlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

_LAYOUT = "arrays-1"  # Renumber it when the code that fills an entry changes its result.
_MOST_BYTES = 8 << 30
_IN_USE_SECONDS = 3600


def cache_directory() -> Path:
    return Path(os.environ.get("ASRCORE_CACHE") or platformdirs.user_cache_dir("asrcore")) / _LAYOUT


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
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cached_arrays(kind: str, key: str, make: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`, mapped from disk; or `make()`, which is stored if there is room."""
    entry = cache_directory() / f"{kind}-{key}"
    with contextlib.suppress(OSError, ValueError, EOFError):
        arrays = {name: map_array(entry / f"{name}.npy") for name in (entry / "names").read_text().split()}
        with contextlib.suppress(OSError):
            os.utime(entry)
        return arrays
    arrays = make()
    try:
        _store(entry, arrays)
    except OSError as error:
        log.debug("not cached: %s", error)
    return arrays


def map_array(path: Path) -> np.ndarray:
    """Copy-on-write, because numba would compile every kernel again for a read-only array."""
    return np.asarray(np.load(path, mmap_mode="c"))


def cache_bytes() -> int:
    return sum(size for _, size, _ in _entries())


def clear_cache() -> None:
    shutil.rmtree(cache_directory(), ignore_errors=True)


def trim_cache() -> None:
    """Drop the least recently used entries beyond the size limit, sparing any that a running job may be reading."""
    total = 0
    for used, size, entry in sorted(_entries(), reverse=True):
        total += size
        if total > _MOST_BYTES and time.time() - used > _IN_USE_SECONDS:
            shutil.rmtree(entry, ignore_errors=True)


def _entries() -> list[tuple[float, int, Path]]:
    found = []
    for entry in cache_directory().glob("*"):
        with contextlib.suppress(OSError):  # another process has just removed it
            found.append((entry.stat().st_mtime, sum(file.stat().st_size for file in entry.iterdir()), entry))
    return found


def _store(entry: Path, arrays: Arrays) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=entry.parent) as folder:
        for name, array in arrays.items():
            np.save(Path(folder, name), array)
        Path(folder, "names").write_text(" ".join(arrays))
        shutil.rmtree(entry, ignore_errors=True)  # a damaged entry, or the same one from another process
        Path(folder).rename(entry)
    if int(fingerprint(entry.name), 16) % 16 == 0 or sum(array.nbytes for array in arrays.values()) > 1 << 25:
        trim_cache()  # It lists the whole cache, so most small entries skip it.
