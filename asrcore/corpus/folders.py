"""Folders of audio: bare, with a transcript beside each file, or in LibriSpeech's layout."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from asrcore.artefacts import STORE_NAME
from asrcore.corpus.entries import read_keyed, values, warn_unmatched
from asrcore.corpus.model import Utterance
from asrcore.corpus.paths import id_from_name, ids_from_paths
from asrcore.errors import UserError
from asrcore.files import read_text

# Those that cannot be decoded are listed too, so that they are reported and not passed over.
_AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".au", ".caf", ".w64"}
    | {".m4a", ".mp4", ".aac", ".wma", ".webm", ".amr"}
)
_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".normalized.txt")
_STARTS_WITH_TIMES = re.compile(r"\s*0+[ \t]+\d{4,}[ \t]+\D")  # as HTK's and TIMIT's do, in 100 ns or in samples
_TIMES_AND_SCORE = re.compile(r"^[ \t]*\d+[ \t]+\d+[ \t]|[ \t]-?\d+\.\d+$", re.MULTILINE)


def is_clutter(name: str) -> bool:
    """Hidden files, such as .DS_Store and ._name.wav, and what unpacking a Mac's archive leaves."""
    return name.startswith(".") or name == "__MACOSX"


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in _AUDIO_SUFFIXES


def files_under(root: Path) -> Iterator[Path]:
    """Every file but the clutter and the clips of selections, in a fixed order, and once however it is linked to."""
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        parent = Path(folder)
        if (real := parent.resolve()) in seen or (STORE_NAME in names and parent != root):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_clutter(name))
        yield from (parent / name for name in sorted(names) if not is_clutter(name))


def _refuse(error: OSError) -> None:
    raise UserError(f"cannot be listed: {error.strerror}", "Check its permissions.", error.filename)


def find_audio(folder: Path, names: list[str]) -> list[Path]:
    """The audio files under `folder` that have these names, which lack a suffix. Missing ones are taken for WAV."""
    files = filter(is_audio, files_under(folder)) if folder.is_dir() else ()
    found = {id_from_name(path.relative_to(folder).with_suffix("").as_posix()): path for path in files}
    return [found.get(id_from_name(name.replace("\\", "/")), folder / f"{name}.wav") for name in names]


def read_folder(root: Path, files: list[Path], text: bool = True) -> list[Utterance]:
    """The audio among `files`. Where it is all in subfolders, and in several, each subfolder is a speaker."""
    audio = [path for path in files if is_audio(path)]
    ids = ids_from_paths(audio)
    texts = _transcripts(dict(zip(ids, audio, strict=True)), files, root) if text else {}
    if any(map(_is_librispeech_text, files)):
        speakers = {path: id.partition("-")[0] for id, path in zip(ids, audio, strict=True)}
    else:
        speakers = _speakers(audio, root)
    return [
        Utterance(id, path, speaker=speakers.get(path), text=texts.get(id)) for id, path in zip(ids, audio, strict=True)
    ]


def _is_librispeech_text(path: Path) -> bool:
    return path.name.endswith(".trans.txt")


def _transcripts(audio: dict[str, Path], files: list[Path], root: Path) -> dict[str, str]:
    listings = list(filter(_is_librispeech_text, files)) or [path for path in [root / "text"] if path in files]
    if not listings:
        return _transcripts_beside(audio, files, root)
    texts = {id: words for path in listings for id, words in values(read_keyed(path)).items()}
    warn_unmatched(audio, texts, listings[0] if len(listings) == 1 else root)
    return texts


def _transcripts_beside(audio: dict[str, Path], files: list[Path], root: Path) -> dict[str, str]:
    """The text of name.lab, name.txt or name.wav.txt for each name.wav. An empty file is no transcript."""
    beside = {
        (path.parent, id_from_name(path.name[: -len(suffix)])): path
        for suffix in reversed(_TRANSCRIPT_SUFFIXES)
        for path in files
        if path.name.lower().endswith(suffix)
    }
    if not beside:
        return {}
    texts = {}
    for id, path in audio.items():
        found = beside.get((path.parent, id_from_name(path.stem))) or beside.get((path.parent, id_from_name(path.name)))
        if found and (text := _without_times(read_text(found))):
            texts[id] = text
    if texts:
        warn_unmatched(audio, texts, root)
    return texts


def _without_times(text: str) -> str:
    return " ".join((_TIMES_AND_SCORE.sub("", text) if _STARTS_WITH_TIMES.match(text) else text).split())


def _speakers(audio: list[Path], root: Path) -> dict[Path, str]:
    folders = {path.parent for path in audio}
    if root in folders or len(folders) < 2:
        return {}
    depth = len(Path(os.path.commonpath(list(folders))).parts)
    names = {folder: id_from_name("-".join(folder.parts[depth:]) or folder.name) for folder in folders}
    return {path: names[path.parent] for path in audio}
