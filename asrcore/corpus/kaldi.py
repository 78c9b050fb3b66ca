"""Kaldi data directories: read leniently, written strictly."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asrcore.corpus.audio import duration, write_wav
from asrcore.corpus.entries import read_keyed, values, warn_unmatched
from asrcore.corpus.model import Corpus, Utterance, some_of
from asrcore.corpus.numbers import channel_number, decimal_mark, seconds, span
from asrcore.corpus.paths import id_from_name, ids_from_paths, locate
from asrcore.corpus.pipes import run_pipes
from asrcore.corpus.recording import Recording
from asrcore.corpus.stored import holds_features
from asrcore.errors import UserError
from asrcore.files import PathLike, write_text

log = logging.getLogger(__name__)

_CONVERTED = "converted-wav"
_WRITTEN = ("segments", "text", "utt2spk", "spk2utt", "wav.scp")  # wav.scp comes last: it marks a whole directory
_RESERVED_WORDS = re.compile(r"</?s>|#0\b")

Segment = tuple[str, Path, float, float | None, int | None, str]  # id, audio, start, end, channel, recording


def read_kaldi_directory(listing: Path, allow_pipes: bool = False, text: bool = True) -> list[Utterance]:
    """The utterances of the wav.scp at `listing`, and of the segments, text and utt2spk beside it."""
    folder = listing.parent
    recordings = _read_recordings(listing, allow_pipes)
    segments: list[Segment] = [(id, audio, 0.0, None, None, id) for id, audio in recordings.items()]
    is_cut_already = all(map(holds_features, recordings.values()))  # a feats.scp lists utterances, not recordings
    if (folder / "segments").exists() and not is_cut_already:
        segments = list(_read_segments(folder / "segments", recordings))
    ids = dict.fromkeys(segment[0] for segment in segments)
    texts = _read_optional(folder / "text", ids) if text else {}
    speakers = _read_optional(folder / "utt2spk", ids)
    if all(id == speaker for id, speaker in speakers.items()):  # Kaldi's way to say that speakers are unknown
        speakers = {}
    return [
        Utterance(id, audio, start, end, speakers.get(id) or None, texts.get(id), channel, recording)
        for id, audio, start, end, channel, recording in segments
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
        if source.endswith("|") and not allow_pipes:
            remedy = "Commands can do anything. If you trust this file, run them with --allow-pipes."
            raise UserError(f"the audio of {id} comes from a shell command", remedy, path, number)
    commands = {id: source[:-1] for id, (_, source) in entries.items() if source.endswith("|")}
    names = {id: source.strip('"') for id, (_, source) in entries.items() if id not in commands}
    # Kaldi's own paths are relative to the recipe's folder, which is usually two levels up.
    folders = [path.parent, Path.cwd(), *path.parents[1:3]]
    return dict(zip(names, locate(list(names.values()), folders), strict=True)) | run_pipes(commands, path)


def _read_segments(path: Path, recordings: dict[str, Path]) -> Iterator[Segment]:
    unknown: dict[str, int] = {}
    segments = read_keyed(path)
    mark = decimal_mark(time for _, rest in segments.values() for time in rest.split()[1:3])
    for id, (number, rest) in segments.items():
        fields = rest.split()
        if len(fields) not in (3, 4):
            raise UserError("this is not a segment", "Write `id recording start end`, in seconds.", path, number)
        start, end = span(seconds(fields[1], mark, path, number), seconds(fields[2], mark, path, number), path, number)
        channel = channel_number(fields[3], path, number) if len(fields) == 4 else None
        if fields[0] in recordings:
            yield id, recordings[fields[0]], start, end, channel, fields[0]
        else:
            unknown.setdefault(fields[0], number)
    if unknown:
        cause = f"wav.scp lacks the recordings {some_of(list(unknown))}"
        raise UserError(cause, "Add them there, or remove their segments.", path, min(unknown.values()))


def write_kaldi_directory(corpus: Corpus, directory: PathLike) -> Corpus:
    """Write a data directory that Kaldi's scripts and programs accept, and return the corpus as it was written.

    Kaldi reads only 16-bit WAV, so other recordings are converted into the directory. It also needs utterances to
    sort by speaker, so ids that do not are led by their speaker.
    """
    folder = Path(directory).absolute()
    if existing := [name for name in _WRITTEN if (folder / name).exists()]:
        raise UserError(f"already holds {some_of(existing)}", "Give a new folder, or remove those files.", folder)
    corpus = _with_plain_wav(_sorted_by_speaker(corpus), folder / _CONVERTED)
    tables = _audio_tables(corpus) | _speaker_tables(corpus)
    if texts := corpus.transcripts():
        tables["text"] = {id: _plain_words(text) for id, text in texts.items()}
        if len(texts) < len(corpus):
            log.warning("%s: some utterances have no transcript; Kaldi's fix_data_dir.sh would drop them", folder)
    for name in filter(tables.__contains__, _WRITTEN):
        write_text(
            folder / name, "".join(f"{key} {value}".rstrip() + "\n" for key, value in sorted(tables[name].items()))
        )
    return corpus


def _sorted_by_speaker(corpus: Corpus) -> Corpus:
    corpus = Corpus(
        replace(each, id=id_from_name(each.id), speaker=each.speaker and id_from_name(each.speaker)) for each in corpus
    )
    speakers = [utterance.speaker or utterance.id for utterance in corpus]
    if speakers == sorted(speakers):
        return corpus
    # The joint must sort before whatever continues a longer speaker's name.
    joint = "-" if min("".join(speakers)) > "-" else "!"
    log.warning("Ids are written as SPEAKER%sID, because Kaldi needs them to sort by speaker.", joint)
    return Corpus(
        replace(each, id=f"{speaker}{joint}{each.id}", speaker=speaker)
        for each, speaker in zip(corpus, speakers, strict=True)
    )


def _with_plain_wav(corpus: Corpus, folder: Path) -> Corpus:
    sources = list(dict.fromkeys((utterance.audio.absolute(), utterance.channel) for utterance in corpus))
    paths = {}
    for (audio, channel), name in zip(sources, ids_from_paths([audio for audio, _ in sources]), strict=True):
        with Recording(audio) as recording:
            usable = recording.is_plain_wav and not channel and audio.suffix.lower() == ".wav"
        paths[audio, channel] = audio
        if not (usable and str(audio).isprintable()):
            paths[audio, channel] = folder / (f"{name}.wav" if channel is None else f"{name}.channel-{channel}.wav")
            write_wav(Utterance(name, audio, channel=channel), recording.rate, paths[audio, channel])
    return Corpus(replace(each, audio=paths[each.audio.absolute(), each.channel], channel=None) for each in corpus)


def _audio_tables(corpus: Corpus) -> dict[str, dict[str, str]]:
    if all(utterance.start == 0 and utterance.end is None for utterance in corpus):
        return {"wav.scp": {utterance.id: str(utterance.audio) for utterance in corpus}}
    paths = list(dict.fromkeys(utterance.audio for utterance in corpus))
    names = dict(zip(paths, ids_from_paths(paths), strict=True))
    return {
        "wav.scp": {name: str(path) for path, name in names.items()},
        "segments": {
            each.id: f"{names[each.audio]} {round(each.start, 6)} {round(each.start + duration(each), 6)}"
            for each in corpus
        },
    }


def _speaker_tables(corpus: Corpus) -> dict[str, dict[str, str]]:
    speaker_of = {utterance.id: utterance.speaker or utterance.id for utterance in corpus}
    ids_of = defaultdict(list)
    for id, speaker in speaker_of.items():
        ids_of[speaker].append(id)
    return {"utt2spk": speaker_of, "spk2utt": {speaker: " ".join(ids) for speaker, ids in ids_of.items()}}


def _plain_words(text: str) -> str:
    words = ("".join(filter(str.isprintable, word)) for word in _RESERVED_WORDS.sub(" ", text).split())
    return " ".join(filter(None, words))
