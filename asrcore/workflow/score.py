"""Score systems against a reference, in whichever formats they come."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from asrcore.corpus.entries import read_keyed, values
from asrcore.corpus.mlf import read_mlf
from asrcore.corpus.model import Corpus, some_of
from asrcore.corpus.nist import read_ctm, read_stm
from asrcore.corpus.read import read_corpus, read_transcripts
from asrcore.corpus.timed import Timed, Track, Turn
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.scoring.comparison import Comparison, System
from asrcore.scoring.tokens import Unit, natural_unit
from asrcore.scoring.turns import scored_turns, words_by_turn
from asrcore.text import split_words

log = logging.getLogger(__name__)


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


Transcripts = PathLike | Corpus | Mapping[str, str | _HasText]  # such as what `decode` returns

_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")
_SPEAKER_PREFIX = re.compile(r"[^-_]+(?=[-_])")


class _Reference(NamedTuple):
    texts: Mapping[str, str]
    speakers: Mapping[str, str]
    turns: Mapping[Track, Sequence[Turn]] | None = None


def score(
    reference: Transcripts, *hypotheses: Transcripts, names: Sequence[str] | None = None, unit: Unit | None = None
) -> Comparison:
    """Score each system, and compare the others with the first.

    Each argument is a file, a folder, a corpus or a mapping from id to text or result. `unit` is what the intervals and
    details count: by default words, but characters for a reference in unsegmented Chinese.
    """
    names = names or _system_names(hypotheses)
    if not hypotheses or len(names) != len(hypotheses):
        raise UserError("there must be hypotheses to score, and a name for each", "Call score(reference, hypotheses).")
    truth = _read_reference(reference)
    _check_reference(truth.texts, _path(reference))
    systems = [_score_system(name, truth, source) for name, source in zip(names, hypotheses, strict=True)]
    return Comparison(systems, truth.speakers, unit or natural_unit(systems[0].words.said))


def _score_system(name: str, reference: _Reference, source: Transcripts) -> System:
    if reference.turns is None:
        heard = _read_texts(source)
    elif _format(source) == "ctm":
        heard = words_by_turn(reference.turns, read_ctm(str(source)))
    else:
        raise UserError(
            "an STM reference needs words with times", "Give a .ctm file, such as words.ctm.", _path(source)
        )
    extra = [id for id in heard if id not in reference.texts]
    if extra and len(extra) == len(heard):
        remedy = (
            f"Is it for this corpus? It has {some_of(extra, 3)}; the reference has {some_of([*reference.texts], 3)}."
        )
        raise UserError("none of its ids is in the reference", remedy, _path(source) or name)
    if extra:
        log.warning("%s: not in the reference, so not scored: %s", name, some_of(extra))
    system = System.scored(name, reference.texts, heard)
    if system.missing:
        log.warning("%s: no hypothesis, so counted as deleted: %s", name, some_of(system.missing))
    return system


def _read_reference(source: Transcripts) -> _Reference:
    if _format(source) == "stm":
        turns = read_stm(str(source))
        scored = scored_turns(turns).items()
        return _Reference({id: turn.text for id, turn in scored}, {id: turn.speaker for id, turn in scored}, turns)
    texts = _read_texts(source)
    return _Reference(texts, _read_speakers(source) or _speakers_from_ids(texts))


def _check_reference(texts: Mapping[str, str], path: Path | None) -> None:
    if not any(map(split_words, texts.values())):
        raise UserError("the reference has no words", "Give the true transcripts first.", path)
    if choices := [id for id, text in texts.items() if _ALTERNATIVES.search(text)]:
        cause = f"alternatives in braces cannot be scored: {some_of(choices)}"
        raise UserError(cause, "Replace each { this / that } with one spelling.", path)


def _read_texts(source: Transcripts) -> Mapping[str, str]:
    if isinstance(source, Corpus):
        return source.transcripts()
    if isinstance(source, Mapping):
        return {id: each if isinstance(each, str) else each.text for id, each in source.items()}
    if _format(source) == "stm":
        raise UserError("an STM file can only be the reference", "Give it first, and a .ctm file after it.", source)
    if _format(source) == "mlf":
        return {id: _text(labels) for id, labels in read_mlf(source).items()}
    if _format(source) == "ctm":
        tracks = read_ctm(source)
        if len({track.recording for track in tracks}) < len(tracks):
            raise UserError("a recording has words on several channels", "Score it against an .stm file.", source)
        return {track.recording: _text(words) for track, words in tracks.items()}
    return read_transcripts(source)


def _text(words: Sequence[Timed]) -> str:
    return " ".join(word.label for word in words)


def _read_speakers(source: Transcripts) -> Mapping[str, str]:
    """From the corpus, or from the `utt2spk` beside a Kaldi `text`. Empty if neither says."""
    if isinstance(source, Mapping):
        return {}
    if not isinstance(source, Corpus):
        folder = Path(source).parent if Path(source).name == "text" else Path(source)
        if (folder / "utt2spk").is_file():
            return values(read_keyed(folder / "utt2spk"))
        if (folder / "text").is_file():
            return {}
    try:
        return {utterance.id: utterance.speaker for utterance in read_corpus(source) if utterance.speaker}
    except UserError:  # transcripts alone
        return {}


def _speakers_from_ids(texts: Mapping[str, str]) -> dict[str, str]:
    """sclite's convention: the id up to its first hyphen or underscore."""
    return {id: match[0] for id in texts if (match := _SPEAKER_PREFIX.match(id))}


def _system_names(sources: Sequence[Transcripts]) -> list[str]:
    """The part of each path that tells it from the others: `exp/base/text` and `exp/map/text` are base and map."""
    paths = {i: path.absolute() for i, source in enumerate(sources) if (path := _path(source))}
    paths = {i: path.parent if path.name == "text" else path for i, path in paths.items()}
    shared = len(Path(os.path.commonpath([path.parent for path in paths.values()])).parts) if paths else 0
    return ["/".join(paths[i].parts[shared:]) if i in paths else f"system {i + 1}" for i in range(len(sources))]


def _path(source: Transcripts) -> Path | None:
    return None if isinstance(source, Corpus | Mapping) else Path(source)


def _format(source: Transcripts) -> str | None:
    """The timed format that a file's name gives: `stm`, `ref.stm` and `ref.STM.gz` are all "stm"."""
    path = _path(source)
    parts = path.name.lower().split(".") if path and not path.is_dir() else []
    return next((part for part in reversed(parts) if part in ("stm", "ctm", "mlf")), None)
