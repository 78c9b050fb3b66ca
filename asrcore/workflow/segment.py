"""From long recordings to a corpus of utterances."""

import functools
import logging
from dataclasses import replace

from asrcore.corpus.audio import duration
from asrcore.corpus.kaldi import write_kaldi_directory
from asrcore.corpus.model import Corpus, Problem, Utterance, report_problems
from asrcore.corpus.paths import ids_from_paths
from asrcore.corpus.pauses import cut_at_pauses
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.parallel import map_batches, workers

log = logging.getLogger(__name__)


def segment(
    audio: CorpusSource,
    out: PathLike,
    *,
    speaker: str | None = None,
    longest: float = 20.0,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Corpus:
    """Cut recordings at their pauses, and write the pieces to `out` as a Kaldi data directory.

    Each recording is its own speaker, unless `speaker` names one for all or the source says who speaks.
    """
    corpus = _with_speakers(read_corpus(audio, channel=channel, allow_pipes=allow_pipes), speaker)
    with workers(jobs):
        results = list(map_batches(functools.partial(_cut, longest), corpus, "Finding pauses"))
    report_problems([result for result in results if isinstance(result, Problem)], len(corpus))
    pieces = Corpus(piece for result in results if not isinstance(result, Problem) for piece in result)
    pieces = write_kaldi_directory(pieces, out)
    log.info("Wrote %d utterances, %.1f minutes, to %s", len(pieces), sum(map(duration, pieces)) / 60, out)
    return pieces


def _with_speakers(corpus: Corpus, speaker: str | None) -> Corpus:
    paths = list(dict.fromkeys(utterance.audio for utterance in corpus))
    recordings = dict(zip(paths, ids_from_paths(paths), strict=True))
    return Corpus(replace(each, speaker=speaker or each.speaker or recordings[each.audio]) for each in corpus)


def _cut(longest: float, utterance: Utterance) -> list[Utterance] | Problem:
    try:
        pieces = cut_at_pauses(utterance, longest)
    except UserError as error:
        return Problem(utterance.id, f"{utterance.audio}: {error.cause}", error.remedy)
    return pieces or Problem(utterance.id, "it holds only silence", "Is it the right file and channel?")
