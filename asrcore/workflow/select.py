"""Choose what to transcribe, and ask for it."""

import logging
from dataclasses import replace
from pathlib import Path

from asrcore.adaptation.pool import Pool
from asrcore.artefacts import STORE_NAME
from asrcore.corpus.labels import LabelStore, Request
from asrcore.corpus.model import Corpus, Utterance, some_of
from asrcore.corpus.read import CorpusSource
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.language.names import NameList
from asrcore.parallel import workers
from asrcore.recognizer.model import Model
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.evidence import Evidence, require_speakers
from asrcore.selection.methods import DEFAULT_SELECTOR, checked_choice, find_selector
from asrcore.selection.selector import Random, Selector
from asrcore.workflow.asking import request_labels
from asrcore.workflow.inputs import (
    LexiconSource,
    LmSource,
    ModelSource,
    NamesSource,
    open_model,
    open_recognizer,
    read_speech,
)
from asrcore.workflow.labels import import_own_sheets
from asrcore.workflow.outputs import check_writable
from asrcore.workflow.pieces import read_pieces
from asrcore.workflow.sources import corpus_sources, recognizer_sources

log = logging.getLogger(__name__)

_ALTERNATIVES = 5

_Grammar = tuple[NamesSource, LmSource, LexiconSource]


def select(
    model: ModelSource,
    corpus: CorpusSource,
    *,
    budget: BudgetLike,
    out: PathLike,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    method: str | None = None,
    per_speaker: bool = False,
    seed: int = 0,
    hold_out: BudgetLike = 0,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> list[Request]:
    """Add a round to the selection in the folder `out`, and return what it asks for. No transcript is read.

    `hold_out` is a random sample, on top of the budget, that is labelled first and on which `adapt` proves its gain.
    """
    if not isinstance(method or DEFAULT_SELECTOR, str):
        raise UserError("a selection must be able to name its method", "Give your own selector as 'module:name'.")
    selector, budget, hold_out, store = find_selector(method), Budget.parse(budget), Budget.parse(hold_out), _store(out)
    with workers(jobs):
        opened, pieces = open_model(model), read_pieces(corpus, channel=channel, allow_pipes=allow_pipes, text=False)
        _check_apart(store, pieces.whole)
        evidence = _evidence(opened, (names, lm, lexicon), pieces.corpus, store, per_speaker, seed)
        recognizer = evidence.pool.recognizer
        requests = _requests(selector, evidence, budget, hold_out)
    context = replace(
        recognizer_sources(store.directory, recognizer, model, names, lm, lexicon),
        corpus=corpus_sources(store.directory, corpus, pieces.whole),
        channel=channel,
        allow_pipes=allow_pipes,
        method=method or DEFAULT_SELECTOR,
        budget=str(budget),
        per_speaker=per_speaker,
        seed=seed,
        hold_out=str(hold_out),
        names=list(recognizer.grammar.names) if isinstance(recognizer.grammar, NameList) else [],
    )
    return request_labels(out, requests, context)


def select_again(directory: PathLike, model: ModelSource | None = None, jobs: int | None = None) -> list[Request]:
    """One more round like the last, as `model` hears the pool. That is best the one adapted to the labels so far."""
    store = LabelStore(directory)
    context = store.context
    with workers(jobs):
        opened, grammar = open_model(model or context.model), (context.names_file, context.lm, context.lexicon)
        pieces = read_pieces(context.corpus, channel=context.channel, allow_pipes=context.allow_pipes, text=False)
        evidence = _evidence(opened, grammar, pieces.corpus, store, context.per_speaker, context.seed)
        requests = _requests(find_selector(context.method), evidence, Budget.parse(context.budget), Budget(0))
    return request_labels(directory, requests, context)


def _store(out: PathLike) -> LabelStore:
    if Path(out).exists() and not Path(out).is_dir():
        raise UserError("is a file, not a folder", "Give a new folder, or that of an earlier selection.", out)
    check_writable(Path(out) / STORE_NAME)
    return LabelStore(out)


def _check_apart(store: LabelStore, corpus: Corpus) -> None:
    folders = {folder.resolve() for folder in {each.audio.parent for each in corpus}}
    if not store.rounds and any(folder.is_relative_to(store.directory.resolve()) for folder in folders):
        cause = "this folder holds the corpus's audio, and the clips and the sheet would pass for part of it"
        raise UserError(cause, "Give --out a folder of its own.", store.directory)


def _evidence(
    model: Model, grammar: _Grammar, corpus: Corpus, store: LabelStore, per_speaker: bool, seed: int
) -> Evidence:
    """The checks come first, as a graph may take long to compile."""
    if not corpus:
        raise UserError("there is nothing to select from: the recordings hold only silence")
    if per_speaker:
        require_speakers(corpus)
    asked, texts = _earlier_rounds(store, corpus) if store.rounds else (frozenset(), {})
    speech = read_speech(model, corpus)
    pool = Pool(open_recognizer(model, *grammar), corpus, speech)
    return Evidence(pool, per_speaker, seed, pool.human_labels(texts), asked)


def _earlier_rounds(store: LabelStore, corpus: Corpus) -> tuple[frozenset[str], dict[str, str]]:
    """The ids that were asked for, and the texts that came back."""
    asked = [request.utterance for request in store.requests()]
    if changed := [each.id for each in asked if _place(corpus.by_id.get(each.id, each)) != _place(each)]:
        cause = f"earlier rounds gave the ids {some_of(changed, 3)} to other audio than this corpus does"
        raise UserError(cause, "Select from this corpus into a new folder.", store.directory)
    if asked and not any(each.id in corpus.by_id for each in asked):  # No one corpus could be adapted to any more.
        cause = "the earlier rounds are from another corpus"
        raise UserError(cause, "Select from this corpus into a new folder.", store.directory)
    import_own_sheets(store.directory)
    return frozenset(each.id for each in asked), store.labels()


def _place(utterance: Utterance) -> tuple[str, float, float | None]:
    """Without the folder, as a corpus may have been moved."""
    return utterance.audio.stem, utterance.start, utterance.end


def _requests(selector: Selector, evidence: Evidence, budget: Budget, hold_out: Budget) -> list[Request]:
    held_out = Random().choose(replace(evidence, per_speaker=False), hold_out)
    if held_out:
        log.info("Held out %s utterances, to be labelled first, on top of the budget.", f"{len(held_out):,}")
    evidence = replace(evidence, asked=evidence.asked.union(held_out))
    chosen = checked_choice(selector, evidence, budget)
    _report(evidence, chosen, budget)
    # People lean toward the guess that they are shown, so an adapted model's would flatter it in the proof.
    requests = [_request(evidence.pool, id, held_out=True) for id in held_out]
    heard = selector.prepare(evidence).pool if chosen else evidence.pool
    return requests + [_request(heard, id, held_out=False) for id in chosen]


def _report(evidence: Evidence, chosen: list[str], budget: Budget) -> None:
    seconds = dict(zip(evidence.ids, evidence.seconds, strict=True))
    taken = sum(seconds[id] for id in chosen)
    message = "Chose %s of %s utterances: %.1f of %.1f minutes."
    log.info(message, f"{len(chosen):,}", f"{len(seconds):,}", taken / 60, evidence.seconds.sum() / 60)
    left = budget.within(evidence.seconds).amount - (taken if budget.unit else len(chosen))
    if budget.amount and (not chosen or left >= budget.costs(evidence.seconds).max()):
        if len(chosen) == len(evidence.candidates):
            log.warning("The budget is not spent, as no other utterance is left to ask for.")
        else:
            log.warning("The budget is not spent: the other utterances are too long, or too confident for this method.")


def _request(pool: Pool, id: str, held_out: bool) -> Request:
    result = pool.results[id]
    confidences = tuple(word.confidence or 0.0 for word in result.words)
    of_words = confidences if len(confidences) == len(result.text.split()) else ()
    alternatives = tuple(each.text for each in result.hypotheses[:_ALTERNATIVES])
    return Request(pool.corpus.by_id[id], result.text, result.confidence, of_words, alternatives, held_out)
