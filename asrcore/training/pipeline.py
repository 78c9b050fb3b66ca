"""From a transcribed corpus and a lexicon to a model."""

import logging

from asrcore.corpus.model import Corpus, Problem, report_problems, stop_if_too_many
from asrcore.features.settings import FeatureSettings
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.aligner import Transcripts
from asrcore.recognizer.model import Model
from asrcore.training import stages
from asrcore.training.checkpoints import Checkpoints, Progress
from asrcore.training.data import Data, frame_count
from asrcore.training.mixtures import reestimated, with_gaussians
from asrcore.training.preparation import check_words, read_data
from asrcore.training.screening import reconsidered, screened
from asrcore.training.settings import STAGES, TrainSettings

log = logging.getLogger(__name__)

_LATER_STAGES = {
    "triphone": stages.triphones,
    "lda": stages.projected,
    "sat": stages.speaker_adaptive,
    "full": stages.full_covariances,
    "mmi": stages.discriminative,
}


def train_model(corpus: Corpus, lexicon: Lexicon, features: FeatureSettings, settings: TrainSettings) -> Model:
    transcripts = {id: lexicon.split(text) for id, text in corpus.transcripts().items()}
    check_words(transcripts, lexicon)
    data, unreadable = read_data(corpus, transcripts, features, settings.speeds)

    checkpoints = Checkpoints(data, lexicon, settings)
    done, model, data, misfits = checkpoints.latest() or checkpoints.saved(_first_stage(data, lexicon, settings))
    later = STAGES[STAGES.index(done) + 1 : STAGES.index(settings.last_stage) + 1]
    if "triphone" in later:  # which may take some back, so they are not listed yet
        stop_if_too_many(unreadable + misfits, len(transcripts))
    else:
        report_problems(unreadable + misfits, len(transcripts))
    for name in later:
        log.info("Training: %s", name)
        model, data = _LATER_STAGES[name](model, data, settings)
        if name == "triphone":
            model, data, misfits = _second_opinion(model, data, transcripts, misfits, settings)
            report_problems(unreadable + misfits, len(transcripts))
        checkpoints.saved(Progress(name, model, data, misfits))
    model = stages.finished(model, data)
    checkpoints.remove()

    hours = frame_count(data) / len(settings.speeds) * features.frame_shift / 3600
    left_out = sorted(problem.id for problem in unreadable + misfits)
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
        model = with_gaussians(model, reestimated(model, data, full=False))
    return model, data, misfits
