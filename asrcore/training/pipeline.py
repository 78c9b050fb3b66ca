"""From a transcribed corpus and a lexicon to a model."""

import logging
from collections import Counter
from dataclasses import replace
from typing import get_args

from asrcore.corpus.model import Corpus, Problem, report_problems, some_of, stop_if_too_many
from asrcore.errors import UserError
from asrcore.features.batches import extract_speech
from asrcore.features.settings import FeatureSettings
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.aligner import BatchAlignment, Transcripts
from asrcore.recognizer.model import Model
from asrcore.training import stages
from asrcore.training.checkpoints import Checkpoints, Progress
from asrcore.training.data import Data, Part, frame_count
from asrcore.training.mixtures import with_gaussians
from asrcore.training.screening import reconsidered, screened
from asrcore.training.settings import Stage, TrainSettings

log = logging.getLogger(__name__)

_MOST_UNKNOWN = 0.5
_MOST_PHONES = 1000
_FEWEST_FRAMES = 500
_MOST_HELD_FRAMES = 1_000_000  # a small corpus's passes are so short that opening its features for each would show
_LATER_STAGES = {
    "triphone": stages.triphones,
    "lda": stages.projected,
    "sat": stages.speaker_adaptive,
    "full": stages.full_covariances,
    "mmi": stages.discriminative,
}


def train_model(corpus: Corpus, lexicon: Lexicon, features: FeatureSettings, settings: TrainSettings) -> Model:
    transcripts = {id: lexicon.split(text) for id, text in corpus.transcripts().items()}
    _check_words(transcripts, lexicon)
    data, problems = _read(corpus.subset(transcripts), transcripts, features, settings)
    stop_if_too_many(problems, len(transcripts))

    checkpoints, order = Checkpoints(data, lexicon, settings), get_args(Stage)
    done, model, data, misfits = checkpoints.latest() or checkpoints.saved(_first_stage(data, lexicon, settings))
    later = order[order.index(done) + 1 : order.index(settings.last_stage) + 1]
    (stop_if_too_many if "triphone" in later else report_problems)(problems + misfits, len(transcripts))
    for name in later:
        log.info("Training: %s", name)
        model, data = _LATER_STAGES[name](model, data, settings)
        if name == "triphone":
            model, data, misfits = _second_opinion(model, data, transcripts, misfits, settings)
            report_problems(problems + misfits, len(transcripts))
        checkpoints.saved(Progress(name, model, data, misfits))
    model = stages.finished(model, data)
    checkpoints.remove()

    hours = frame_count(data) / len(settings.speeds) * features.frame_shift / 3600
    left_out = sorted(problem.id for problem in problems + misfits)
    used = len(transcripts) - len(left_out)
    return model.noting(step="trained", utterances=used, hours=round(hours, 3), left_out=left_out)


def _first_stage(data: Data, lexicon: Lexicon, settings: TrainSettings) -> Progress:
    log.info("Training: monophone")
    model, data = stages.monophones(data, lexicon, settings)
    return Progress("monophone", model, *screened(model, data))


def _second_opinion(
    model: Model, data: Data, transcripts: Transcripts, suspects: list[Problem], settings: TrainSettings
) -> tuple[Model, Data, list[Problem]]:
    data, misfits = reconsidered(model, data, transcripts, suspects)
    if misfits != suspects and settings.last_stage == "triphone":  # no later stage would learn from those taken back
        model = with_gaussians(model, stages.reestimated(model, data, full=False))
    return model, data, misfits


def _check_words(transcripts: Transcripts, lexicon: Lexicon) -> None:
    words = Counter(word for some in transcripts.values() for word in some)
    if not words:
        raise UserError("the corpus has no transcripts", "Training needs them. `asrcore select` helps to make a few.")
    if len(lexicon.phones) > _MOST_PHONES:
        raise UserError(f"the lexicon has over {_MOST_PHONES:,} phones", "Are its phones separated by spaces?")
    unknown = Counter({word: count for word, count in words.items() if word not in lexicon})
    listed = some_of([f"{word} ({count})" for word, count in unknown.most_common()])
    share = unknown.total() / words.total()
    if share > _MOST_UNKNOWN:
        remedy = "Is it this language's lexicon? `asrcore lexicon` proposes pronunciations."
        raise UserError(f"the lexicon lacks {share:.0%} of the transcripts' words: {listed}", remedy)
    if unknown:
        log.warning("The lexicon lacks %.2g%% of the words, which train the garbage model: %s", 100 * share, listed)


def _read(
    corpus: Corpus, transcripts: Transcripts, features: FeatureSettings, settings: TrainSettings
) -> tuple[Data, list[Problem]]:
    data = []
    problems: dict[str, Problem] = {}
    for speed in settings.speeds:
        speech = extract_speech(corpus, features, speed)
        problems |= {problem.id: problem for problem in speech.problems}
        if sum(speech.frame_counts.values()) < _FEWEST_FRAMES:
            report_problems(problems.values(), len(corpus))
            raise UserError("there are under 5 seconds of transcribed speech", "Training needs some minutes at least.")
        is_small = sum(speech.frame_counts.values()) * len(settings.speeds) <= _MOST_HELD_FRAMES
        for batch in speech.batches:
            own = {u.id: transcripts[u.id] for u in batch.utterances if u.id in speech.frame_counts}
            if own:
                batch = replace(batch, held=batch.static()) if is_small else batch
                data.append(Part(batch, own, BatchAlignment.empty(batch.static().offsets)))
    return data, list(problems.values())
