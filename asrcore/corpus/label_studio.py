"""Tasks for Label Studio, and the annotations in its JSON export."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from asrcore.corpus.labels import NO_SPEECH, UNUSABLE, Answer, Request, typed_answer
from asrcore.errors import UserError
from asrcore.files import read_text, write_text

CONFIG = f"""\
<View>
  <Audio name="audio" value="$audio"/>
  <Header value="Correct the transcript, or say why there is none"/>
  <TextArea name="transcription" toName="audio" rows="3" editable="true" maxSubmissions="1"/>
  <Choices name="problem" toName="audio" choice="single" showInline="true">
    <Choice value="{NO_SPEECH}"/>
    <Choice value="{UNUSABLE}"/>
  </Choices>
</View>
"""


def write_tasks(path: Path, requests: Sequence[Request]) -> None:
    """Tasks whose guess is a prediction, and whose clip Label Studio serves from the selection's folder."""
    write_text(path, json.dumps([_task(request) for request in requests], ensure_ascii=False, indent=1) + "\n")


def _task(request: Request) -> dict[str, Any]:
    guess = {"from_name": "transcription", "to_name": "audio", "type": "textarea", "value": {"text": [request.guess]}}
    prediction = {"model_version": "asrcore", "score": request.confidence or 0.0, "result": [guess]}
    data = {"audio": f"/data/local-files/?d={request.clip}", "utterance": request.id}  # `id` is Label Studio's own
    return {"data": data, "predictions": [prediction] if request.guess else []}


class _Value(msgspec.Struct):
    text: list[str] = []
    choices: list[str] = []


class _Result(msgspec.Struct):
    from_name: str = ""
    value: _Value = msgspec.field(default_factory=_Value)


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    updated_at: datetime | None = None
    lead_time: float | None = None


class _Data(msgspec.Struct):
    utterance: str


class _Task(msgspec.Struct):
    data: _Data
    annotations: list[_Annotation] = []


def read_export(path: Path) -> list[Answer]:
    """The latest annotation of each utterance. Predictions, drafts and skipped tasks are nobody's answer."""
    try:
        tasks = msgspec.json.decode(read_text(path), type=list[_Task])
    except (msgspec.DecodeError, RecursionError) as error:
        remedy = "Export the project in the format JSON, not JSON-MIN."
        raise UserError(f"this is not Label Studio's export of a selection's tasks: {error}", remedy, path) from None
    answers = [_answer(task.data.utterance, annotation) for task in tasks for annotation in task.annotations]
    return list({answer.id: answer for answer in sorted(filter(None, answers), key=lambda a: a.time)}.values())


def _answer(id: str, annotation: _Annotation) -> Answer | None:
    values = {result.from_name: result.value for result in annotation.result}
    # A ticked problem outranks the text, which may be the guess left standing.
    problems = [choice for choice in values.get("problem", _Value()).choices if choice in (NO_SPEECH, UNUSABLE)]
    text = " ".join(problems[:1] or values.get("transcription", _Value()).text)
    if annotation.was_cancelled or not text.strip():
        return None
    time = annotation.updated_at.timestamp() if annotation.updated_at else 0.0
    return typed_answer(id, text)._replace(seconds=annotation.lead_time, time=time)
