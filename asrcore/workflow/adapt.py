"""Adapt a model to a task or to its speakers, from a selection's labels or a corpus's transcripts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from asrcore.adaptation.lineage import starting_point, utterance_hashes, with_record
from asrcore.adaptation.methods import DEFAULT_ADAPTER, find_adapter
from asrcore.adaptation.pool import Adapter, Labels, Pool
from asrcore.adaptation.proof import Proof, prove
from asrcore.adaptation.self_training import SelfTraining
from asrcore.cache import without_storing
from asrcore.corpus.model import Corpus, report_problems, some_of
from asrcore.corpus.read import CorpusSource
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.language.lexicon import Lexicon
from asrcore.language.names import NameList
from asrcore.parallel import workers
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Model
from asrcore.recognizer.new_words import describe_guesses
from asrcore.recognizer.storage import save_model
from asrcore.selection.evidence import require_speakers
from asrcore.selection.methods import find_selector
from asrcore.selection.selector import Selector
from asrcore.workflow.answers import Answers, open_selection, read_answers
from asrcore.workflow.inputs import (
    LexiconSource,
    LmSource,
    ModelSource,
    NamesSource,
    open_model,
    open_with_grammar,
    read_speech,
)
from asrcore.workflow.learning import learn, without_misfits
from asrcore.workflow.outputs import check_model_out
from asrcore.workflow.pieces import read_pieces

log = logging.getLogger(__name__)

_KEPT = (
    "Cross-validation found too little to gain, so the acoustic model is unchanged. The language side may have changed."
)
_FEWEST_TRANSCRIPTS = 4  # to tell that most are missing


@dataclass(frozen=True)
class Adaptation:
    """The adapted model, and what it learnt from. There is a proof if the selection has held-out labels."""

    model: Model
    method: str
    utterances: int
    human_labels: int
    proof: Proof | None
    new_words: Lexicon  # of the labels, with their guessed pronunciations
    kept_gaussians: bool  # as cross-validation found too little to gain

    def __str__(self) -> str:
        summary = (
            f"Adapted by {self.method} to {self.utterances:,} utterances, {self.human_labels:,} with human labels."
        )
        untested = "To measure the gain, decode and score a test set, or give `asrcore select` a --hold-out."
        guesses = f"\n{describe_guesses(self.new_words)}" if self.new_words else ""
        kept = f"\n{_KEPT}" * self.kept_gaussians
        return f"{summary}{kept}\n{self.proof or untested}{guesses}"


def adapt(
    model: ModelSource,
    corpus: CorpusSource,
    out: PathLike | None = None,
    *,
    selection: PathLike | None = None,
    labels: PathLike | None = None,
    method: str | Adapter | None = None,
    per_speaker: bool = False,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Adaptation:
    """Adapt a model, and write it to `out`.

    The human labels are those of `selection`, into which the file `labels` is imported first, or else the corpus's
    transcripts. The recogniser labels the rest. A selection also supplies the grammar and the adapter by default.
    """
    check_model_out(out, model)
    context = open_selection(selection, labels)
    selector = find_selector(context.method) if context.method else None
    method = method or (selector and selector.adapter) or DEFAULT_ADAPTER
    adapter = find_adapter(method)
    learn_from = partial(learn, adapter, selector or Selector(), per_speaker)
    if names is None and lm is None:
        names, lm = context.names_file, context.lm
    channel = context.channel if channel is None else channel
    with workers(jobs):
        corpus = read_pieces(
            corpus, channel=channel, allow_pipes=allow_pipes, keep_transcribed=True, text=not selection
        ).corpus
        if per_speaker:
            require_speakers(corpus)
        answers = Answers(corpus.transcripts()) if selection is None else read_answers(selection, corpus)
        if selection is None:
            _check_transcripts(answers.texts)
        pool, hashes = _open_pool(open_model(model), corpus, names, lm, lexicon or context.lexicon)
        if not per_speaker:
            _refuse_hidden_speakers(pool)
        pool = pool.without(answers.unusable)
        pool, human, problems = without_misfits(adapter, pool, _human_labels(pool, answers.texts))
        report_problems(problems, len(human) + len(problems))
        held_out = {id: text for id, text in answers.held_out.items() if id in pool.frame_counts}
        with without_storing("graph"):  # The proof's models are thrown away, and each has a grammar of its own.
            proof = prove(pool, human, held_out, learn_from) if held_out else None
        if proof:
            log.info("The gain is measured. Now learning from all labels.")
        adapted = _carrying_grammar(learn_from(pool, human), pool)
    facts: dict[str, Any] = {"method": _name_of(method), "utterances": len(pool.ids), "human_labels": len(human)}
    new_words = adapted.lexicon.subset(adapted.lexicon.entries.keys() - pool.model.lexicon.entries.keys())
    adapted = with_record(adapted, hashes, new_words.entries, **facts, per_speaker=per_speaker)
    if out is not None:
        save_model(adapted, out)
    kept = isinstance(adapter, SelfTraining) and adapter.acoustic and adapted.adapted == pool.model.adapted
    return Adaptation(adapted, **facts, proof=proof, new_words=new_words, kept_gaussians=kept)


def _check_transcripts(texts: Mapping[str, str]) -> None:
    """Screening finds a few empty transcripts of speech, but not if they are the rule."""
    if not texts:
        log.info("The corpus has no transcripts. To use the labels of a selection, add --selection.")
    empty = [id for id, text in texts.items() if not text.strip()]
    if len(texts) >= _FEWEST_TRANSCRIPTS and 2 * len(empty) >= len(texts):
        cause = f"{len(empty):,} of {len(texts):,} transcripts are empty, as if nobody spoke: {some_of(empty, 3)}"
        raise UserError(
            cause, "Delete the lines of those that are not transcribed, and the recogniser will label them."
        )


def _open_pool(
    model: Model, corpus: Corpus, names: NamesSource, lm: LmSource, lexicon: LexiconSource
) -> tuple[Pool, set[str]]:
    speech = read_speech(model, corpus)
    hashes = utterance_hashes(speech)
    start, grammar = open_with_grammar(starting_point(model, hashes), names, lm, lexicon)
    only_aligns = not model.is_speaker_adaptive and all(each.text is not None for each in corpus)
    return Pool(Recognizer(start, grammar, lazy=only_aligns), corpus, speech), hashes


def _refuse_hidden_speakers(pool: Pool) -> None:
    """A speaker's own Gaussians come before everyone's, so adapting for everyone would change nothing for them."""
    if own := sorted({each.speaker for each in pool.corpus if each.speaker and each.speaker in pool.model.adapted}):
        cause = f"the model is already adapted to each of these speakers: {some_of(own)}"
        raise UserError(cause, "Add --per-speaker, or start from the earlier model.")


def _human_labels(pool: Pool, texts: Mapping[str, str]) -> Labels:
    if not pool.ids:
        raise UserError("the corpus has no usable speech to adapt to")
    human = pool.human_labels({id: texts[id] for id in pool.ids if id in texts})
    if isinstance(names := pool.grammar, NameList):
        unlisted = {texts[id] for id, label in human.items() if label.words and names.name_of(label.words) is None}
        if unlisted:
            log.warning("These labels are not on the name list; add any that should be: %s", some_of(sorted(unlisted)))
    return human


def _carrying_grammar(model: Model, pool: Pool) -> Model:
    """An adapted model decodes by default with the grammar that it was adapted on."""
    is_new = pool.grammar is not pool.model.grammar and pool.grammar is not pool.model.adapted_grammar
    if is_new and model.grammar is not pool.grammar:
        return replace(model, grammar=pool.grammar, adapted_grammar=None)
    return model


def _name_of(method: str | Adapter) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
