"""Find the times of words and phones, in exact transcripts or in the untidy text of whole chapters."""

import contextlib
import itertools
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from asrcore.corpus.audio import duration
from asrcore.corpus.kaldi import write_kaldi_directory
from asrcore.corpus.mlf import write_mlf
from asrcore.corpus.model import Corpus, Problem, Utterance, describe_problems, some_of
from asrcore.corpus.nist import write_ctm
from asrcore.corpus.read import CorpusSource
from asrcore.corpus.textgrid import textgrid_text
from asrcore.corpus.timed import Timed
from asrcore.errors import UserError
from asrcore.features.batches import extract_speech
from asrcore.files import PathLike, stage_texts, write_text
from asrcore.parallel import map_batches, workers
from asrcore.recognizer.chapters import book_words, read_stretches
from asrcore.recognizer.misfit import largest_usual
from asrcore.recognizer.model import Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.timing import Timing, time_batch
from asrcore.workflow.inputs import (
    LexiconSource,
    ModelSource,
    open_model,
    with_lexicon,
)
from asrcore.workflow.outputs import by_track, output_folder, track_files, track_of
from asrcore.workflow.pieces import Pieces, read_pieces

log = logging.getLogger(__name__)

_WRITTEN = ("words.ctm", "phones.ctm", "words.mlf", "phones.mlf", "failed.txt", "textgrids/")
_LEVELS = ("words", "phones")
_TOLERATED_MISFIT = 8.0  # a guessed pronunciation or an odd voice stays below it, and wrong words seldom do
_YARDSTICK_FRAMES = 60_000  # Measuring every misfit in full would take several times as long as aligning.
_REMEDY = "Check that each text belongs to its audio, and that the audio is whole."


@dataclass(frozen=True)
class Aligned:
    corpus: Corpus  # the utterances that were aligned; of a long recording, the stretches that were read as written
    timings: dict[str, Timing]
    failed: list[Problem]


def align(
    model: ModelSource,
    corpus: CorpusSource,
    *,
    lexicon: LexiconSource = None,
    out: PathLike | None = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Aligned:
    """Align every transcript. `out` gets CTM, MLF and TextGrid files and, if long recordings were cut, `corpus`."""
    model = with_lexicon(open_model(model), lexicon)
    with workers(jobs), contextlib.ExitStack() as stack:
        pieces = read_pieces(corpus, channel=channel, allow_pipes=allow_pipes)
        if not pieces.whole.transcripts():
            raise UserError(
                "the corpus has no transcripts", "Give a corpus, or a folder with name.txt beside name.wav."
            )
        if out is not None and pieces.cut and (Path(out) / "corpus").exists():
            raise UserError("exists already", "Remove it, or give another --out.", Path(out) / "corpus")
        folder = None if out is None else stack.enter_context(output_folder(out, "align", _WRITTEN))
        aligned = _align(model, pieces)
        if not aligned.timings:
            raise UserError("nothing could be aligned:", describe_problems(aligned.failed, limit=5))
        if aligned.failed:
            log.warning("%d could not be aligned:\n%s", len(aligned.failed), describe_problems(aligned.failed, 100))
        if folder:
            _write(folder, aligned)
    if out is not None and pieces.cut:
        write_kaldi_directory(aligned.corpus, Path(out) / "corpus")
    return aligned


def _align(model: Model, pieces: Pieces) -> Aligned:
    words = {
        id: book_words(text, model.lexicon) if id in pieces.cut else model.lexicon.split(text)
        for id, text in pieces.whole.transcripts().items()
    }
    model = with_new_words(model, vocabulary := {key for keys in words.values() for key in keys})
    if unspoken := sorted(key for key in vocabulary if key not in model.lexicon):
        log.warning("These words have no pronunciation; write numbers in words: %s", some_of(unspoken, 30))
    failed = [Problem(each.id, "it has no transcript") for each in pieces.whole if each.id not in words]
    utterances = [pieces.whole.by_id[id] for id in words if id not in pieces.cut]
    for id in filter(words.__contains__, pieces.cut):
        utterances += _chapter(model, id, pieces.cut[id], words[id], failed)
    corpus = Corpus(utterances)
    timings = _timings(model, corpus, failed)
    return Aligned(corpus.subset(timings), timings, sorted(failed))


def _chapter(model: Model, id: str, pieces: list[Utterance], text: list[str], failed: list[Problem]) -> list[Utterance]:
    speech = extract_speech(Corpus(pieces), model.front_end.settings)
    stretches = read_stretches(model, pieces, speech, text)
    failed += speech.problems
    if not stretches:
        failed.append(Problem(id, "no passage of the text was heard", _REMEDY))
    found = sum(len((each.text or "").split()) for each in stretches)
    seconds = (sum(map(duration, some)) for some in (stretches, pieces))
    log.info("%s: found %d of the text's %d words, in %.0f of %.0f seconds", id, found, len(text), *seconds)
    return stretches


def _timings(model: Model, corpus: Corpus, failed: list[Problem]) -> dict[str, Timing]:
    speech = extract_speech(corpus, model.front_end.settings)
    transcripts = {id: model.lexicon.split(text) for id, text in corpus.transcripts().items()}
    yardstick = sorted(speech.frame_counts)[:: max(sum(speech.frame_counts.values()) // _YARDSTICK_FRAMES, 1)]
    rough = transcripts.keys() - yardstick
    work = partial(time_batch, model, transcripts, rough)
    timings = {id: timing for some in map_batches(work, speech.batches, "Aligning") for id, timing in some.items()}
    limit = max(largest_usual(np.array([timings[id].misfit for id in timings.keys() - rough])), _TOLERATED_MISFIT)
    fitting = {id: timings[id] for id in sorted(timings) if timings[id].misfit <= limit}
    failed += speech.problems
    failed += (
        Problem(id, "the audio does not match its transcript", _REMEDY) for id in speech.frame_counts.keys() - fitting
    )
    return fitting


def _write(folder: Path, aligned: Aligned) -> None:
    for level in _LEVELS:
        labels = {id: getattr(timing, level) for id, timing in aligned.timings.items()}
        write_mlf(folder / f"{level}.mlf", labels)
        write_ctm(folder / f"{level}.ctm", by_track(aligned.corpus, labels))
    recordings = defaultdict(list)
    for utterance in aligned.corpus:
        recordings[track_of(utterance)].append(utterance)
    files = track_files(Path(), recordings, ".TextGrid")
    grids = ((path.name, _textgrid(recordings[track], aligned.timings)) for track, path in files.items())
    stage_texts(folder / "textgrids", grids)
    write_text(folder / "failed.txt", "".join(f"{problem.id} {problem.cause}\n" for problem in aligned.failed))


def _textgrid(utterances: list[Utterance], timings: Mapping[str, Timing]) -> str:
    """Where a recording has several speakers each has tiers of their own, since they may overlap."""
    tiers: dict[str, list[Timed]] = defaultdict(list)
    several = len({each.speaker for each in utterances}) > 1
    for each, level in itertools.product(utterances, _LEVELS):
        name = f"{each.speaker} - {level}" if several else level
        tiers[name] += (item.later(each.start) for item in getattr(timings[each.id], level))
    return textgrid_text(tiers, duration(replace(utterances[0], start=0.0, end=None)))
