"""Kaldi data directories: read leniently, written strictly."""

from collections.abc import Iterator
from pathlib import Path

from asrcore.corpus.entries import channel_number, locate, read_keyed, seconds, span, values, warn_unmatched
from asrcore.corpus.model import Utterance, some_of
from asrcore.errors import UserError

Segment = tuple[str, Path, float, float | None, int | None]  # id, audio, start, end, channel


def read_kaldi_directory(folder: Path, allow_pipes: bool = False) -> list[Utterance]:
    recordings = _read_recordings(folder / "wav.scp", allow_pipes)
    segments: list[Segment] = [(id, audio, 0.0, None, None) for id, audio in recordings.items()]
    if (folder / "segments").exists():
        segments = list(_read_segments(folder / "segments", recordings))
    ids = dict.fromkeys(segment[0] for segment in segments)
    texts, speakers = (_read_optional(folder / name, ids) for name in ("text", "utt2spk"))
    if all(id == speaker for id, speaker in speakers.items()):  # Kaldi's way to say that speakers are unknown
        speakers = {}
    return [
        Utterance(id, audio, start, end, speakers.get(id) or None, texts.get(id), channel)
        for id, audio, start, end, channel in segments
    ]


def _read_optional(path: Path, ids: dict[str, None]) -> dict[str, str]:
    if not path.exists():
        return {}
    table = values(read_keyed(path))
    warn_unmatched(ids, table, path)
    return table


def _read_recordings(path: Path, allow_pipes: bool) -> dict[str, Path]:
    entries = read_keyed(path)
    for id, (number, source) in entries.items():
        if not source:
            raise UserError(f"{id} has no audio file", "Write each line as `id path`.", path, number)
        if source.endswith("|"):
            raise UserError("the audio comes from a shell command", "Give --allow-pipes.", path, number)
    # Kaldi's own paths are relative to the recipe's folder, which is usually two levels up.
    folders = [path.parent, Path.cwd(), *path.parents[1:3]]
    return dict(zip(entries, locate([source.strip('"') for _, source in entries.values()], folders), strict=True))


def _read_segments(path: Path, recordings: dict[str, Path]) -> Iterator[Segment]:
    unknown: dict[str, int] = {}
    for id, (number, rest) in read_keyed(path).items():
        fields = rest.split()
        if len(fields) not in (3, 4):
            raise UserError("this is not a segment", "Write `id recording start end`, in seconds.", path, number)
        start, end = span(seconds(fields[1], path, number), seconds(fields[2], path, number), path, number)
        channel = channel_number(fields[3], path, number) if len(fields) == 4 else None
        if fields[0] in recordings:
            yield id, recordings[fields[0]], start, end, channel
        else:
            unknown.setdefault(fields[0], number)
    if unknown:
        cause = f"wav.scp lacks the recordings {some_of(list(unknown))}"
        raise UserError(cause, "Add them there, or remove their segments.", path, min(unknown.values()))
