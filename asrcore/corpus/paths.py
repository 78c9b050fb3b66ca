"""From the paths of audio files to ids, and from the names in a listing to paths."""

import os
import unicodedata
from pathlib import Path

from asrcore.corpus.stored import archive_of


def id_from_name(name: str) -> str:
    """An id has no spaces, since spaces part the fields of every file that lists ids."""
    return "_".join(unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode()).split())


def ids_from_paths(paths: list[Path]) -> list[str]:
    """The files' names if those are distinct; if not, led by their folders, and then with their suffixes."""
    names = [id_from_name(path.stem) or "_" for path in paths]
    distinct = len(set(paths)) if len(set(names)) < len(names) else len(names)
    if len(set(names)) < distinct:
        depth = len(Path(os.path.commonpath(paths)).parts)
        names = [id_from_name("-".join((*path.parts[depth:-1], path.stem))) for path in paths]
    if len(set(names)) < distinct:
        names = [name + path.suffix for name, path in zip(names, paths, strict=True)]
    return names


def locate(names: list[str], folders: list[Path]) -> list[Path]:
    """The paths that a list of audio files means: relative to whichever folder holds most of a sample of them."""
    if any("\\" in name for name in names):
        names = [name.replace("\\", "/") for name in names]
    sample = list(map(archive_of, names[:: max(len(names) // 20, 1)]))
    base = max(folders, key=lambda folder: sum(os.path.exists(folder / name) for name in sample))  # noqa: PTH110
    return [base / name if name[:2] != "~/" else Path.home() / name[2:] for name in names]
