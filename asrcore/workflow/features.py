"""Compute a corpus's features and write them for other tools."""

import functools
import logging
import re
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import kaldiio
import numpy as np

from asrcore.corpus import htk
from asrcore.corpus.audio import native_rate, read_many
from asrcore.corpus.model import Corpus, Problem, Utterance, report_problems
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.features.extract import static_features
from asrcore.features.settings import FeatureSettings
from asrcore.files import PathLike, atomic_path, read_lines
from asrcore.parallel import map_batches, workers
from asrcore.settings import convert, read_config

log = logging.getLogger(__name__)

Features = Iterable[tuple[str, np.ndarray]]

_BATCH = 32  # utterances


def features(
    corpus: CorpusSource,
    out: PathLike,
    config: FeatureSettings | PathLike | None = None,
    *,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> FeatureSettings:
    """Write each utterance's static features, and return the settings that were used.

    The name of `out` chooses the format: `x.npz`; `x.ark`, with `x.scp` beside it; or a new folder, for HTK files.
    """
    out = Path(out)
    writer = {".npz": _write_npz, ".ark": _write_kaldi, "": _write_htk}.get(out.suffix.lower())
    if writer is None:
        remedy = "End it in .npz for numpy or .ark for Kaldi, or name a folder, with no suffix, for HTK files."
        raise UserError("the name does not say which format to write", remedy, out)
    corpus = read_corpus(corpus, channel=channel, allow_pipes=allow_pipes)
    settings = config if isinstance(config, FeatureSettings) else _read_settings(config or "mfcc", corpus)
    with workers(jobs):
        writer(out, _corpus_features(corpus, settings), settings)
    log.info("Wrote %d columns of %s features to %s", settings.columns, settings.kind, out)
    return settings


def _read_settings(config: PathLike, corpus: Corpus) -> FeatureSettings:
    table = read_config(config).get("features")
    if not isinstance(table, dict):
        raise UserError("there is no [features] table", "Put the line `[features]` above the settings.", config)
    return convert({"sample_rate": native_rate(corpus), **table}, FeatureSettings, config)


def _corpus_features(corpus: Corpus, settings: FeatureSettings) -> Features:
    """Too many problems raise before the last item ends, so the writer leaves nothing behind."""
    batches = [corpus[first : first + _BATCH] for first in range(0, len(corpus), _BATCH)]
    problems = []
    for results in map_batches(functools.partial(_batch_features, settings), batches, "Computing features"):
        problems += [result for _, result in results if isinstance(result, Problem)]
        yield from ((id, result) for id, result in results if not isinstance(result, Problem))
    report_problems(problems, len(corpus))


def _batch_features(settings: FeatureSettings, batch: Sequence[Utterance]) -> list[tuple[str, np.ndarray | Problem]]:
    results = []
    for utterance, result in read_many(batch, settings.sample_rate):
        if not isinstance(result, Problem):
            too_short = Problem(utterance.id, "it is shorter than one frame", "Check its times, or leave it out.")
            result = static_features(result, settings) if settings.frame_count(len(result)) else too_short
        results.append((utterance.id, result))
    return results


def _write_npz(out: Path, computed: Features, settings: FeatureSettings) -> None:
    """An array at a time, where `np.savez` would need them all in memory."""
    with atomic_path(out) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for id, frames in computed:
            with archive.open(f"{id}.npy", "w", force_zip64=True) as file:
                np.save(file, frames)


def _write_kaldi(out: Path, computed: Features, settings: FeatureSettings) -> None:
    scp, ark = out.with_suffix(".scp"), out.absolute()
    if scp.exists() and not all(f" {ark}:" in line for _, line in read_lines(scp)):
        raise UserError(f"this is not the index of {out.name}, and would be overwritten", "Give another --out.", scp)
    with (
        atomic_path(scp) as new_scp,
        atomic_path(ark) as new_ark,
        new_scp.open("w", encoding="utf-8", newline="") as index,
        new_ark.open("wb") as archive,
    ):
        for id, frames in computed:
            archive.write(f"{id} ".encode())
            index.write(f"{id} {ark}:{archive.tell()}\n")
            kaldiio.save_mat(archive, frames)
        scp.unlink(missing_ok=True)  # an old index must never point into the new archive


def _write_htk(out: Path, computed: Features, settings: FeatureSettings) -> None:
    kind = _htk_kind(settings)
    out = out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError("already exists and is not an empty folder", "Give a new folder for the HTK files.", out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", out.parent) as staging:
        folder = Path(staging, out.name)
        folder.mkdir()
        for id, frames in computed:
            ordered = np.roll(frames, -1, axis=1) if kind & (htk.WITH_C0 | htk.WITH_ENERGY) else frames
            with (folder / f"{_file_name(id)}.htk").open("xb") as file:
                file.write(htk.htk_bytes(htk.HtkFeatures(ordered, settings.frame_shift, kind)))
        folder.replace(out)


def _htk_kind(settings: FeatureSettings) -> int:
    if settings.has_tone:
        return htk.USER
    first = htk.WITH_C0 if settings.energy == "c0" else htk.WITH_ENERGY
    return {"mfcc": htk.MFCC | first, "plp": htk.PLP | first, "fbank": htk.FBANK}[settings.kind]


def _file_name(id: str) -> str:
    """An id may hold a slash, and must not lead out of the folder."""
    return re.sub(r'[%/\\:*?"<>|\0]', lambda match: quote(match[0], safe=""), id)
