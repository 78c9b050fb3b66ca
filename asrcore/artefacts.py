"""Recognise what asrcore itself wrote, to say so where it is given in place of something else."""

import contextlib
import re
from os import PathLike
from pathlib import Path
from typing import Literal

from asrcore.errors import UserError

STORE_NAME = "labels.sqlite"
DECODE_FILES = ("text", "results.jsonl", "words.ctm", "lattices/", "subtitles/")

Artefact = Literal["a model", "a selection", "a selection's label store", "the output of `decode`"]

_MODEL_START = re.compile(rb'.{8}\{"__metadata__":\{"(asrcore|header|checksum)"', re.DOTALL)

_WHAT_TO_GIVE = {
    "a model": "Give a file that `asrcore train` or `adapt` wrote, or `en` for the starter model.",
    "a corpus": "Give the speech: audio files, a folder of them, a manifest, or a Kaldi or Sphinx directory.",
    "a selection": "Give the folder that `asrcore select` wrote.",
    "transcripts": "Give a file with `id words` on each line, a transcribed corpus, or a folder that `decode` wrote.",
    "human labels": "Give the filled-in to-label.csv, a file with `id words` on each line, or a Label Studio export.",
    "sentences": "Give a text file with one sentence a line, or a transcribed corpus.",
    "a lexicon": "Give a text file with a word and its phones on each line.",
    "a name list": "Give a text file with one name a line.",
    "a language model": "Give an ARPA file, such as `asrcore lm` writes.",
    "settings": "Give a TOML file, or the name of built-in settings.",
}
# For the likely slips, by what was given and what was wanted.
_REMEDIES: dict[tuple[Artefact, str], str] = {
    ("a model", "transcripts"): "Run `asrcore decode MODEL CORPUS --out DIR`, and give that folder.",
    ("a selection", "a corpus"): "Give the corpus that it was chosen from. To learn from its labels, run "
    "`asrcore adapt MODEL CORPUS --selection DIR --out NEW.model`.",
    ("a selection", "a model"): "Give the model that it was made with, or the adapted.model that its page writes.",
    ("a selection", "transcripts"): "Run `asrcore label DIR --export labels.txt`, and give that file.",
    ("a selection", "human labels"): "Run `asrcore label DIR --export labels.txt`, and give that file.",
    ("a selection's label store", "a selection"): "Give the folder that it is in.",
    ("the output of `decode`", "a corpus"): "Give the audio or the corpus that was decoded.",
    ("the output of `decode`", "human labels"): "If a person has corrected its `text`, give that file.",
}


def refuse_artefact(path: str | PathLike[str], wanted: str, *, accept: Artefact | None = None) -> None:
    """Raise if `path` is one of our artefacts, other than what is `wanted` (a key of `_WHAT_TO_GIVE`)."""
    general = _WHAT_TO_GIVE[wanted]
    if (found := _artefact(Path(path))) and found not in (wanted, accept):
        raise UserError(f"this is {found}, not {wanted}", _REMEDIES.get((found, wanted), general), path)


def _artefact(path: Path) -> Artefact | None:
    with contextlib.suppress(OSError, ValueError):  # The reader that comes next says why it cannot be read.
        if (path / STORE_NAME).is_file():
            return "a selection"
        if path.is_dir():
            return "the output of `decode`" if _is_decode_output(path) else None
        if not path.is_file():  # A pipe can be read only once.
            return None
        if path.name == STORE_NAME:
            return "a selection's label store"
        if path.name in DECODE_FILES and _is_decode_output(path.parent):
            return "the output of `decode`"
        with path.open("rb") as file:
            return "a model" if _MODEL_START.match(file.read(64)) else None
    return None


def _is_decode_output(folder: Path) -> bool:
    """With anything else in it, the folder may be a corpus too."""
    names = (each.name + "/" * each.is_dir() for each in folder.glob("[!.]*"))
    return (folder / "words.ctm").exists() and (folder / "results.jsonl").exists() and set(names) <= set(DECODE_FILES)
