"""CMU Sphinx corpora, and the `words (id)` lines that they share with NIST's trn files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from asrcore.corpus.entries import keyed, values, warn_unmatched
from asrcore.corpus.folders import find_audio
from asrcore.corpus.model import Utterance
from asrcore.corpus.paths import id_from_name, ids_from_paths
from asrcore.errors import UserError
from asrcore.files import read_lines

TRN_ID = re.compile(r"\(\s*([^()\s]+)(?:\s+-?\d+)?\s*\)$")  # a decoder may add its score
_NOT_WORDS = ("<s>", "</s>", "<sil>")
_VARIANT = re.compile(r"(?<=\w)\(\d+\)$")


def parse_trn(lines: Iterable[tuple[int, str]], path: Path) -> dict[str, str]:
    return values(keyed(_trn_entries(lines, path), path))


def _trn_entries(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[tuple[int, str, str]]:
    for number, line in lines:
        if line.startswith(";;"):
            continue
        if not (id := TRN_ID.search(line)):
            raise UserError("the line does not end with an id", "Write each line as `words (id)`.", path, number)
        words = (_VARIANT.sub("", word) for word in line[: id.start()].split() if word.lower() not in _NOT_WORDS)
        yield number, id[1], " ".join(words)


def read_sphinx(fileids: Path, text: bool = True) -> list[Utterance]:
    """The utterances of etc/NAME.fileids, with audio in wav/ and words in etc/NAME.transcription."""
    names = list(dict.fromkeys(line.replace("\\", "/") for _, line in read_lines(fileids)))
    folders = [fileids.parent.parent / "wav", fileids.parent / "wav"]
    paths = find_audio(next(filter(Path.is_dir, folders), fileids.parent), names)
    ids = ids_from_paths(paths)
    texts = {}
    if text and (transcription := fileids.with_suffix(".transcription")).exists():
        texts = _match_transcripts(transcription, names, ids)
    return [
        Utterance(id, path, speaker=id_from_name(Path(name).parent.name) or None, text=texts.get(id))
        for id, path, name in zip(ids, paths, names, strict=True)
    ]


def _match_transcripts(path: Path, names: list[str], ids: list[str]) -> dict[str, str]:
    """Sphinx pairs the two files by line, so speakers may share file names. Ids pair them if the orders differ."""
    entries = list(_trn_entries(read_lines(path), path))
    if [Path(id).name for _, id, _ in entries] == [Path(name).name for name in names]:
        return {id: text for id, (_, _, text) in zip(ids, entries, strict=True)}
    id_of = dict(zip(names, ids, strict=True))
    texts = {id_of.get(name, name): text for name, text in values(keyed(entries, path)).items()}
    warn_unmatched(dict.fromkeys(ids), texts, path)
    return texts
