"""Recognise the layout of a corpus and read it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrcore.corpus.entries import ids_from_paths, read_keyed, values
from asrcore.corpus.kaldi import read_kaldi_directory
from asrcore.corpus.model import Corpus, Utterance
from asrcore.files import PathLike

CorpusSource = Corpus | PathLike | Sequence[PathLike]


def read_corpus(source: CorpusSource, *, channel: int | None = None, allow_pipes: bool = False) -> Corpus:
    if isinstance(source, Corpus):
        return source
    paths = [Path(path).absolute() for path in ([source] if isinstance(source, str | os.PathLike) else source)]
    files = [path for path in paths if not path.is_dir()]
    utterances = [Utterance(id, path) for id, path in zip(ids_from_paths(files), files, strict=True)]
    for path in paths:
        if path.is_dir():
            utterances += read_kaldi_directory(path, allow_pipes)
    return Corpus(utterances if channel is None else (replace(each, channel=channel) for each in utterances))


def read_transcripts(path: PathLike) -> dict[str, str]:
    path = Path(path)
    return values(read_keyed(path / "text" if path.is_dir() else path))
