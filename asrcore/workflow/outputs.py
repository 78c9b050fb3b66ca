"""Where results go. In a folder, a verb replaces only what it wrote itself and nobody has changed since."""

import contextlib
import hashlib
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from asrcore.cache import fingerprint
from asrcore.corpus.model import Corpus, Utterance
from asrcore.corpus.timed import Timed, Track
from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines, write_text
from asrcore.recognizer.storage import check_replaceable

_NEW_FOLDER = "Give --out a folder of its own."
_LONGEST_NAME = 200  # bytes; file systems allow 255


def check_writable(path: PathLike) -> None:
    """Refuse now what would otherwise fail only when the work is done."""
    folder = next(parent for parent in Path(path).absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError("is not a folder that you can write to", "Give another --out.", folder)


def check_model_out(out: PathLike | None, source: object = None) -> None:
    """A new model may replace an earlier one, but not the `source` that it is made from."""
    if out is None:
        return
    check_writable(out)
    check_replaceable(out)
    if (
        isinstance(source, str | os.PathLike)
        and Path(source).exists()
        and Path(out).exists()
        and Path(out).samefile(source)
    ):
        raise UserError("this is the model to start from, which would be lost", "Give --out another name.", out)


@contextlib.contextmanager
def output_folder(out: PathLike, verb: str, names: Sequence[str]) -> Iterator[Path]:
    """A folder to write the files and subfolders `names` in. On success they replace the last run's in `out`.

    A hidden ledger holds the digest of each file. It lists the old and the new while they are moved, in case of a kill.
    """
    out = Path(out)
    ledger = out / f".asrcore-{verb}"
    if (out / "wav.scp").exists():
        raise UserError("this is a corpus, in which results would pass for its own files", _NEW_FOLDER, out)
    check_writable(ledger)
    _last_run(out, ledger, names)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", out) as staging:
        yield Path(staging)
        old, new = _last_run(out, ledger, names), _entries(Path(staging), names)
        write_text(ledger, "\n".join([*old.values(), *new.values()]))
        for name in old.keys() - new.keys():
            (out / name).unlink()
        for name in new:
            (out / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(out / name)
        write_text(ledger, "\n".join(new.values()))


def _last_run(out: Path, ledger: Path, names: Sequence[str]) -> dict[Path, str]:
    written = {line for _, line in read_lines(ledger)} if ledger.exists() else set()
    found = _entries(out, names)
    for name, entry in found.items():
        if entry not in written:
            raise UserError(
                "would be replaced, but is not as asrcore left it", f"{_NEW_FOLDER} Or move it.", out / name
            )
    return found


def _entries(folder: Path, names: Sequence[str]) -> dict[Path, str]:
    """The digest of each file's name and content, by its path within the folder."""
    entries = {}
    for name in names:
        for path in (folder / name).glob("[!.]*") if name.endswith("/") else [folder / name]:
            if path.exists():
                entries[path.relative_to(folder)] = fingerprint(name, _digest(path) if path.is_file() else "")
    return entries


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_names(ids: Iterable[str]) -> dict[str, str]:
    """A name for each id that stays inside its folder, and is its own even where case makes no difference."""
    names = {id: "".join(c if c.isalnum() else quote(c, "", errors="replace") for c in id) for id in ids}
    uses = Counter(name.casefold() for name in names.values())
    return {
        id: name
        if uses[name.casefold()] == 1 and len(name.encode()) < _LONGEST_NAME and not name.startswith(".")
        else f"{name[:40].lstrip('.')}-{fingerprint(id)[:12]}"
        for id, name in names.items()
    }


def track_of(utterance: Utterance) -> Track:
    return Track(utterance.recording or utterance.id, str((utterance.channel or 0) + 1))


def by_track(corpus: Corpus, labels: Mapping[str, Sequence[Timed]]) -> dict[Track, list[Timed]]:
    """Utterances' labels as an STM file would place them: by recording, and timed from its start."""
    gathered: dict[Track, list[Timed]] = defaultdict(list)
    for id, items in labels.items():
        utterance = corpus.by_id[id]
        gathered[track_of(utterance)] += (item.later(utterance.start) for item in items)
    return gathered


def track_files(folder: Path, some: Iterable[Track], suffix: str) -> dict[Track, Path]:
    names = {track: track.recording if track.channel == "1" else ".".join(track) for track in some}
    safe = file_names(names.values())
    return {track: folder / f"{safe[name]}{suffix}" for track, name in names.items()}
