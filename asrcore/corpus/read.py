"""Recognise the layout of a corpus and read it."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrcore.artefacts import refuse_artefact
from asrcore.corpus.entries import parse_keyed, values
from asrcore.corpus.folders import files_under, is_audio, is_clutter, read_folder
from asrcore.corpus.kaldi import read_kaldi_directory
from asrcore.corpus.manifests import MANIFEST_SUFFIXES, read_manifest, read_manifest_transcripts
from asrcore.corpus.model import Corpus, Utterance, some_of
from asrcore.corpus.paths import ids_from_paths
from asrcore.corpus.sphinx import TRN_ID, parse_trn, read_sphinx
from asrcore.errors import UserError
from asrcore.files import MissingColumns, PathLike, plain_suffix, read_lines

log = logging.getLogger(__name__)

CorpusSource = Corpus | PathLike | Sequence[PathLike]

_TABLE_SUFFIXES = (*MANIFEST_SUFFIXES, ".txt", ".xlsx", ".xls", ".ods")  # spreadsheets are told to save as CSV
_LISTING_SUFFIXES = (*_TABLE_SUFFIXES, ".scp", ".fileids", ".transcription")
_WHAT_TO_GIVE = "Give audio files, a folder of them, a manifest, or a Kaldi or Sphinx directory."


def read_corpus(
    source: CorpusSource, *, channel: int | None = None, allow_pipes: bool = False, text: bool = True
) -> Corpus:
    """The utterances of a corpus in any layout, of audio files, or of several of these. No audio is opened.

    `channel` is read from every recording. Shell commands in a wav.scp are run only with `allow_pipes`.
    Without `text`, no file of transcripts is opened.
    """
    if isinstance(source, Corpus):
        corpus = source
    else:
        corpus = Corpus(_read_paths([source] if isinstance(source, str | os.PathLike) else source, allow_pipes, text))
    corpus = corpus if text else corpus.without_text()
    return corpus if channel is None else Corpus(replace(utterance, channel=channel) for utterance in corpus)


def read_transcripts(path: PathLike) -> dict[str, str]:
    """Texts by id, from Kaldi text, NIST trn, a table, a folder that `decode` wrote, or a corpus in any layout."""
    path = Path(path)
    if os.path.isfile(path / "text"):  # noqa: PTH113  (it never raises)
        path /= "text"
    refuse_artefact(path, "transcripts", accept="the output of `decode`")
    if os.path.isdir(path) or path.suffix in (".scp", ".fileids"):  # noqa: PTH112
        if transcripts := read_corpus(path).transcripts():
            return transcripts
        raise UserError("this corpus has no transcripts", "Give a file with `id words` on each line.", path)
    if plain_suffix(path) in MANIFEST_SUFFIXES:
        return read_manifest_transcripts(path.absolute())
    lines = list(read_lines(path))
    return parse_trn(lines, path) if _is_trn(path, lines) else values(parse_keyed(lines, path))


def _is_trn(path: Path, lines: list[tuple[int, str]]) -> bool:
    """A few lines of Kaldi text may end in "(laughs)", but most do not end in a different word each."""
    if plain_suffix(path) in (".trn", ".transcription"):
        return True
    ids = {id[1] for _, line in lines if line[-1] == ")" and (id := TRN_ID.search(line))}
    return path.name != "text" and len(ids) > len(lines) / 2


def _read_paths(sources: Sequence[PathLike], allow_pipes: bool, text: bool) -> list[Utterance]:
    utterances, audio = [], []
    for path in dict.fromkeys(Path(source).absolute() for source in sources):
        if not os.path.exists(path):  # noqa: PTH110  (it never raises)
            raise UserError("there is no such file or folder", _WHAT_TO_GIVE, path)
        if len(sources) > 1 and is_clutter(path.name) and path.name != "..":
            continue
        if not (is_audio(path) or path.is_dir()):
            refuse_artefact(path, "a corpus")
        if path.is_dir() or plain_suffix(path) in _LISTING_SUFFIXES:
            found = (_read_directory if path.is_dir() else _read_listing)(path, allow_pipes, text)
            if not found:
                raise UserError("there are no utterances here", _WHAT_TO_GIVE, path)
            utterances += found
        else:
            audio.append(path)
    if not utterances and not audio:
        raise UserError("no audio was given", _WHAT_TO_GIVE)
    return utterances + [Utterance(id, path) for id, path in zip(ids_from_paths(audio), audio, strict=True)]


def _read_listing(path: Path, allow_pipes: bool, text: bool) -> list[Utterance]:
    if plain_suffix(path) in _TABLE_SUFFIXES:
        return read_manifest(path)
    if plain_suffix(path) == ".scp":
        return read_kaldi_directory(path, allow_pipes, text)
    return read_sphinx(path.with_suffix(".fileids"), text)


def _read_directory(root: Path, allow_pipes: bool, text: bool) -> list[Utterance]:
    for listing in (root / "wav.scp", root / "feats.scp"):
        if listing.exists():
            return read_kaldi_directory(listing, allow_pipes, text)
    if tables := sorted(filter(_is_common_voice, root.glob("*.tsv"))):
        return [utterance for table in tables for utterance in read_manifest(table)]
    files = list(files_under(root))
    if inner := [str(path.parent) for path in files if path.name == "wav.scp" or _is_common_voice(path)]:
        raise UserError("this folder holds corpora but is not one", f"Give one of them: {some_of(inner)}.", root)
    if parts := [path for path in files if path.suffix == ".fileids"]:
        if len(parts) > 1:
            log.warning("Reading all of %s. For one part, give its file.", some_of([str(path) for path in parts]))
        return list({utterance: None for path in parts for utterance in read_sphinx(path, text)})
    refuse_artefact(root, "a corpus")  # only now, as a selection may have been written into a corpus's folder
    return _read_own_manifest(root, files) or read_folder(root, files, text)


def _is_common_voice(path: Path) -> bool:
    """The main table of scripted or of spontaneous speech. Those beside it are parts of it, or rejects."""
    return path.name == "validated.tsv" or (path.name.startswith("ss-corpus-") and path.suffix == ".tsv")


def _read_own_manifest(root: Path, files: list[Path]) -> list[Utterance]:
    """The utterances of the one table at the top of the folder that lists audio, if there is one."""
    manifests = {}
    for path in files:
        if plain_suffix(path) in MANIFEST_SUFFIXES and path.parent == root:
            try:
                manifests[path.name] = read_manifest(path)
            except MissingColumns as error:
                log.warning("Not read as a manifest: %s", str(error).partition("\n")[0])
    if len(manifests) > 1:
        raise UserError("this folder has several manifests", f"Give one of them: {some_of(list(manifests))}.", root)
    utterances = next(iter(manifests.values()), [])
    listed = {utterance.audio for utterance in utterances}
    if listed and (others := [path.name for path in files if is_audio(path) and path not in listed]):
        log.warning("%s does not list %s", root / next(iter(manifests)), some_of(others))
    return utterances
