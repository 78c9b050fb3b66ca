"""Tune a model's decoding weights and confidences on a development set."""

from dataclasses import replace

from asrcore.corpus.model import some_of
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.parallel import workers
from asrcore.recognizer.storage import save_model
from asrcore.recognizer.tuning import Tuning, fit_settings
from asrcore.workflow.inputs import (
    LexiconSource,
    LmSource,
    ModelSource,
    NamesSource,
    open_model,
    open_recognizer,
    read_speech,
)
from asrcore.workflow.outputs import check_model_out

_LONGEST_SECONDS = 120  # the oracle's table grows with the square of the length


def tune(
    model: ModelSource,
    corpus: CorpusSource,
    *,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    out: PathLike | None = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Tuning:
    """Fit the decoding settings to transcribed speech that the model was not trained on, and write the model to `out`.

    Nothing else in the model changes: it keeps its own grammar and lexicon.
    """
    check_model_out(out, model)
    model, corpus = open_model(model), read_corpus(corpus, channel=channel, allow_pipes=allow_pipes)
    if not (transcripts := corpus.transcripts()):
        raise UserError("the corpus has no transcripts", "Tune on transcribed speech that was not trained on.")
    with workers(jobs):
        speech = read_speech(model, corpus.subset(transcripts))
        most = _LONGEST_SECONDS / model.front_end.settings.frame_shift
        if long := [id for id, count in speech.frame_counts.items() if count > most]:
            cause = f"these utterances are longer than {_LONGEST_SECONDS} seconds: {some_of(long)}"
            raise UserError(cause, "Cut them with `asrcore align`, and tune on the corpus that it writes.")
        tuning = fit_settings(open_recognizer(model, names, lm, lexicon), speech, transcripts)
    model = replace(model, decoding=tuning.model.decoding).noting(step="tune", utterances=len(speech.frame_counts))
    if out is not None:
        save_model(model, out)
    return replace(tuning, model=model)


def summary(tuning: Tuning) -> str:
    settings = tuning.model.decoding
    lines = [f"LM weight {settings.lm_weight:g}, word penalty {settings.word_penalty:g}", ""]
    lines.append(f"{'':8}{'error':>8}{'calibration error':>20}{'ROC area':>11}")
    for name, (error, miscalibration, area) in (("before", tuning.before), ("after", tuning.after)):
        lines.append(f"{name:8}{error:8.2%}{miscalibration:20.2%}{area:11.3f}")
    lines += ["", f"The best paths in the lattices have {tuning.oracle_error:.2%} word error."]
    if tuning.rejection_area is not None:
        lines.append(f"Rejection tells listed queries from others with a ROC area of {tuning.rejection_area:.3f}.")
    return "\n".join(lines)
