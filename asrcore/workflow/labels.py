"""Move labels between a selection's store and files."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from asrcore.artefacts import refuse_artefact
from asrcore.corpus import label_studio
from asrcore.corpus.clips import write_clips
from asrcore.corpus.labels import Answer, LabelStore, Request, typed_answer
from asrcore.corpus.model import some_of
from asrcore.corpus.read import read_transcripts
from asrcore.corpus.sheet import SHEET_NAME, read_sheet, write_sheet
from asrcore.errors import UserError
from asrcore.files import MissingColumns, PathLike, plain_suffix, write_text

log = logging.getLogger(__name__)


def import_own_sheets(directory: PathLike) -> None:
    """Take in whatever has been typed into the selection's to-label.csv, or since into an earlier round's sheet."""
    sheet = Path(directory) / SHEET_NAME
    earlier = sorted(sheet.parent.glob(f"{sheet.stem}-[0-9]*.csv"))
    for path in filter(Path.exists, (sheet, *earlier)):
        try:
            count = import_labels(directory, path, only_new=path != sheet)
        except UserError as error:  # Going on would pass over every label in it.
            remedy = f"{error.remedy} If this sheet holds nothing that you need, move it away."
            raise UserError(error.cause, remedy.strip(), error.path or path, error.line) from None
        if count:
            log.info("Imported %d labels from %s", count, path)


def import_labels(directory: PathLike, file: PathLike, only_new: bool = False) -> int:
    """Take in a filled-in sheet, a Kaldi-style text or a Label Studio export. Returns how many answers changed.

    Either the whole file is imported or, if a row is at fault, none of it. An old file undoes no later correction.
    """
    store, path = LabelStore(directory), Path(file).absolute()
    answers = _read_answers(path, store.requests())
    if only_new:  # A sheet that comes back late may correct a sheet's answer, but none from elsewhere.
        given = (each for each in store.answers().values() if each.status != "skipped")
        kept = {each.id for each in given if not Path(each.source).match(f"{Path(SHEET_NAME).stem}*.csv")}
        answers = [answer for answer in answers if answer.id not in kept]
    source, saved = os.fsencode(path.resolve()).decode(errors="backslashreplace"), path.stat().st_mtime
    merged = store.merge([each._replace(source=source, time=each.time or saved) for each in answers], only_new)
    if merged.outdated:
        message = "%s: kept the later answers for %s. To go back to the file's, type them in with `asrcore label`."
        log.warning(message, file, some_of(merged.outdated))
    return len(merged.changed)


def export_labels(directory: PathLike, file: PathLike) -> list[Path]:
    """Write a new file, by its suffix, and return the paths written.

    `.csv` is a sheet of all rounds with the answers so far; `.json` holds Label Studio tasks for what has no answer
    yet, with their labelling configuration beside it as `.xml`; any other is a Kaldi-style text of the labels.
    """
    store, path = LabelStore(directory), Path(file)
    requests, answers, suffix = store.requests(), store.answers(), path.suffix.lower()
    paths = [path, path.with_suffix(".xml")] if suffix == ".json" else [path]
    for taken in filter(Path.exists, paths):
        raise UserError("exists already, and may hold someone's work", "Give another name, or delete it.", taken)
    if suffix in (".csv", ".json"):
        write_clips(store.directory, requests)
    if suffix == ".csv":
        write_sheet(path, store.directory, requests, answers)
    elif suffix == ".json":
        answered = {id for id, answer in answers.items() if answer.status != "skipped"}
        label_studio.write_tasks(path, [request for request in requests if request.id not in answered])
        write_text(paths[1], label_studio.CONFIG)
    else:
        write_text(path, "".join(f"{id} {text}".rstrip() + "\n" for id, text in sorted(store.labels().items())))
    return paths


def describe_progress(directory: PathLike) -> str:
    store = LabelStore(directory)
    unusable = len(store.unusable())
    labelled = f"{len(store.labels()):,} of {len(store.requests()):,} utterances are labelled"
    return labelled + (f" and {unusable:,} unusable." if unusable else ".")


def _read_answers(path: Path, requests: Sequence[Request]) -> list[Answer]:
    if path.name != "text":  # which a person may have corrected where `decode` left it
        refuse_artefact(path, "human labels")
    suffix = plain_suffix(path)
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError("a workbook cannot be read", "Save the sheet as CSV, in UTF-8.", path)
    if suffix == ".json":
        return _selected(label_studio.read_export(path), requests, path)
    try:
        if not path.is_dir():
            return read_sheet(path, requests)
    except MissingColumns:
        if suffix in (".csv", ".tsv"):
            raise
    answers = _selected([typed_answer(id, text) for id, text in read_transcripts(path).items()], requests, path)
    if silent := [answer.id for answer in answers if answer.status == "labelled" and not answer.text]:
        log.warning("%s: no words follow %s, which says that nobody speaks", path, some_of(silent))
    return answers


def _selected(answers: list[Answer], requests: Sequence[Request], path: Path) -> list[Answer]:
    ids = {request.id for request in requests}
    selected = [answer for answer in answers if answer.id in ids]
    if answers and ids and not selected:
        cause = f"none of its ids ({some_of([answer.id for answer in answers], 3)}) is in the selection"
        raise UserError(cause, f"Is it the right file? The selection has {some_of(sorted(ids), 3)}.", path)
    return selected
