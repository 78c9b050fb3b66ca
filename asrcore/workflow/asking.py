"""Ask for labels: add a round to a selection, so that a run can be stopped at any point."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from asrcore.corpus.clips import write_clips
from asrcore.corpus.context import SelectionContext
from asrcore.corpus.labels import LabelStore, Request
from asrcore.corpus.sheet import SHEET_NAME, write_sheet
from asrcore.files import PathLike, write_text
from asrcore.workflow.labels import import_own_sheets

log = logging.getLogger(__name__)


def request_labels(directory: PathLike, requests: Sequence[Request], context: SelectionContext) -> list[Request]:
    """Add a round to a selection, new or not, with its clips and its sheet. Returns the requests that were new.

    What has been typed into the last round's sheet is imported, and that sheet is kept under another name.
    A call that was stopped after it had recorded its round is finished by the same call again, which adds no other.
    """
    store = LabelStore(directory)
    if rounds := store.rounds:
        import_own_sheets(directory)
        if _unfinished(store, rounds).exists():
            last = [request for request in store.requests() if request.round == rounds]
            _finish_round(store, rounds, last)
            if store.context == context and store.answers().keys().isdisjoint(request.id for request in last):
                return last
    # First, so that a run stopped here has added no round. The clips that it leaves may be of other audio.
    write_clips(store.directory, store.numbered(requests), afresh=True)
    write_text(_unfinished(store, rounds + 1), "")
    added = store.add_round(requests, context)
    _finish_round(store, rounds + 1, added)
    return added


def _unfinished(store: LabelStore, round: int) -> Path:
    """A mark that is there from before a round is recorded until its sheet is written."""
    return store.directory / f".round-{round}-unfinished"


def _finish_round(store: LabelStore, round: int, added: Sequence[Request]) -> None:
    sheet = store.directory / SHEET_NAME
    if added and sheet.exists():
        names = (sheet.with_stem(f"{sheet.stem}-{number}") for number in itertools.count(1))
        log.info("The earlier sheet is now %s", sheet.rename(next(name for name in names if not name.exists())))
    if not sheet.exists():
        write_sheet(sheet, store.directory, added, {})
    _unfinished(store, round).unlink(missing_ok=True)
