"""Corpora listed in one table: CSV, TSV and JSON manifests, such as those of Common Voice."""

import json
import logging
import os
from pathlib import Path

from asrcore.corpus.entries import keyed, values
from asrcore.corpus.folders import find_audio
from asrcore.corpus.ljspeech import read_ljspeech
from asrcore.corpus.model import Utterance
from asrcore.corpus.numbers import channel_number, decimal_mark, seconds, span
from asrcore.corpus.paths import id_from_name, ids_from_paths, locate
from asrcore.errors import UserError
from asrcore.files import MissingColumns, column_names, plain_suffix, read_lines, read_table, read_text

log = logging.getLogger(__name__)

Row = tuple[int, dict[str, str]]

MANIFEST_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")

_OTHER_NAMES = {
    "audio": "audio_filepath audio_path audio_file audio_filename wav wav_filename wav_path wav_file "
    "path file_path filepath file_name filename file",
    "id": "utterance_id utt_id utt uid key",
    "text": "transcript transcription sentence normalized_text words wrd txt",
    "speaker": "speaker_id client_id spk_id spk",
    "start": "start_time begin offset",
    "end": "end_time stop",
}
_AUDIO_FOLDERS = ("clips", "wavs", "wav", "audio", "audios")
_TIMES = ("start", "end", "duration")
_ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}


def read_manifest(path: Path) -> list[Utterance]:
    """A row for each utterance. Only the audio column is required; an empty cell is an unknown value."""
    try:
        rows = _read_rows(path, "audio")
    except MissingColumns:
        if path.name.lower() == "metadata.csv" and (utterances := read_ljspeech(path)):
            return utterances
        raise
    if rows and not any("text" in row for _, row in rows):
        log.warning(
            "%s: none of the columns (%s) is named text, so nothing is transcribed", path, ", ".join(rows[0][1])
        )
    for number, row in rows:
        if not row.get("audio"):
            raise UserError("the row names no audio file", "Fill it in, or delete the row.", path, number)
    audio = _audio_paths([row["audio"] for _, row in rows], path)
    mark = decimal_mark(row.get(time, "") for _, row in rows for time in _TIMES)
    utterances = [_utterance(*each, mark, path) for each in zip(rows, audio, ids_from_paths(audio), strict=True)]
    keyed(((number, each.id, each) for (number, _), each in zip(rows, utterances, strict=True)), path)
    return list({utterance.id: utterance for utterance in utterances}.values())


def read_manifest_transcripts(path: Path) -> dict[str, str]:
    """The texts of a manifest, or of a table of ids and texts alone, in which an empty text means no words."""
    try:
        return {utterance.id: utterance.text for utterance in read_manifest(path) if utterance.text is not None}
    except MissingColumns:
        rows = _read_rows(path, "id", "text")
        return values(keyed(((at, id_from_name(row.get("id", "")), row.get("text", "")) for at, row in rows), path))


def _audio_paths(names: list[str], manifest: Path) -> list[Path]:
    """Names may lack their suffix, as in Common Voice's release of February 2019."""
    subfolders = list(filter(Path.is_dir, (manifest.parent / name for name in (*_AUDIO_FOLDERS, manifest.stem))))
    paths = locate(names, [manifest.parent, *subfolders, Path.cwd()])
    if not subfolders or any(path.suffix or os.path.exists(path) for path in paths):  # noqa: PTH110  (it never raises)
        return paths
    return find_audio(subfolders[0], names)


def _utterance(numbered: Row, audio: Path, name: str, mark: str, path: Path) -> Utterance:
    number, row = numbered
    start = seconds(row["start"], mark, path, number) if row.get("start") else 0.0
    end = seconds(row["end"], mark, path, number) if row.get("end") else None
    if end is None and row.get("start") and row.get("duration"):  # without a start it only describes the file
        end = start + seconds(row["duration"], mark, path, number)
    channel = channel_number(row["channel"], path, number) if row.get("channel") else None
    if row.get("start"):
        name += f"-{round(1000 * start):08d}"
    if channel is not None:
        name += f"-{channel}"
    speaker, text = id_from_name(row.get("speaker", "")), " ".join(row.get("text", "").split())
    id = id_from_name(row.get("id", "")) or name
    return Utterance(id, audio, *span(start, end, path, number), speaker or None, text or None, channel)


def _read_rows(path: Path, *required: str) -> list[Row]:
    if plain_suffix(path) not in (".json", ".jsonl"):
        return read_table(path, required, _ALIASES)
    rows = [(number, _json_row(record, path, number)) for number, record in _json_records(path)]
    if not any(row.keys() >= set(required) for _, row in rows):
        raise MissingColumns(f"no record has the keys {', '.join(required)}", "Add them to each record.", path)
    return rows


def _json_records(path: Path) -> list[tuple[int, object]]:
    """A record a line, or one list of records, which are then numbered in place of lines."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        return list(enumerate(_parse_json(text, path, 1), 1))
    return [(number, _parse_json(line, path, number)) for number, line in read_lines(path)]


def _parse_json(text: str, path: Path, line: int) -> list[object]:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        cause = f"this is not a JSON record: {getattr(error, 'msg', 'it is nested too deeply')}"
        kind = MissingColumns if line == 1 else UserError  # a bad line among good ones is a damaged manifest
        raise kind(
            cause, 'Write one {"audio": ..., "text": ...} on each line.', path, line + getattr(error, "lineno", 1) - 1
        ) from None


def _json_row(record: object, path: Path, line: int) -> dict[str, str]:
    if not isinstance(record, dict):
        raise MissingColumns("this is not a JSON object", 'Write {"audio": ..., "text": ...}.', path, line)
    row = {}
    for name, value in zip(column_names(list(record), _ALIASES), record.values(), strict=True):
        if name == "audio" and isinstance(value, dict):  # as Hugging Face data sets export it
            value = value.get("path")
        elif name in _TIMES and value is not None:  # NaN must be refused, or a segment would be its whole recording
            value = str(value)
        if isinstance(value, str):
            row[name] = value.encode(errors="replace").decode().strip()  # JSON can spell half a character
    return row
