"""What a selection has for `adapt`: how it was made, and what people have answered."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import LabelStore, Request
from asrcore.corpus.model import Corpus, some_of
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.workflow.labels import describe_progress, import_labels, import_own_sheets

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answers:
    """What people have said of a corpus."""

    texts: Mapping[str, str]
    held_out: Mapping[str, str] = field(default_factory=dict)  # a part of `texts`
    unusable: frozenset[str] = frozenset()


def open_selection(selection: PathLike | None, labels: PathLike | None) -> SelectionContext:
    """Import what has been typed, and return how the selection was made."""
    if selection is None:
        if labels is not None:
            raise UserError("--labels needs the selection that they answer", "Give its folder with --selection.")
        return SelectionContext()
    context = LabelStore(selection).context
    import_own_sheets(selection)
    if labels is not None:
        import_labels(selection, labels)
    return context


def read_answers(selection: PathLike, corpus: Corpus) -> Answers:
    store = LabelStore(selection)
    requests, texts = store.requests(), store.labels()
    if strangers := [request.id for request in requests if request.id in texts and not _is_in(corpus, request)]:
        cause = f"the corpus lacks these labelled utterances, or has other audio for them: {some_of(strangers)}"
        raise UserError(cause, "Give the corpus that the selection was made from.", store.directory)
    if requests and not texts:
        log.warning("Nothing in %s is labelled yet, so only machine labels are used.", store.directory)
    elif len(texts) < len(requests):
        log.info("%s", describe_progress(store.directory))
    held_out = {request.id: texts[request.id] for request in requests if request.held_out and request.id in texts}
    return Answers(texts, held_out, frozenset(store.unusable()))


def _is_in(corpus: Corpus, request: Request) -> bool:
    """More lenient than `select`: since the labelling, the corpus may have been moved, converted or trimmed."""
    asked, found = request.utterance, corpus.by_id.get(request.id)
    return found is not None and found.audio.stem == asked.audio.stem and abs(found.start - asked.start) < 0.05
