"""What the labelling page can ask for. No label is kept here: each is in the store before the reply is sent."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import flask
import msgspec

from asrcore.corpus.clips import clip_seconds, write_clips
from asrcore.corpus.labels import Answer, LabelStore, Request, Status
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.labelling.completion import search_keys
from asrcore.labelling.jobs import Job

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Submission(msgspec.Struct):
    id: str
    status: Status
    text: str = ""
    seconds: Annotated[float, msgspec.Meta(ge=0)] | None = None
    seen: int = 0  # the revision of this utterance's answer that the page showed


def _adapt(directory: Path) -> str:
    from asrcore.workflow.rounds import adapt_selection

    return adapt_selection(directory)


def _next_round(directory: Path) -> int:
    from asrcore.workflow.rounds import next_round

    return next_round(directory)


def create_app(
    directory: PathLike,
    adapt: Callable[[Path], str] = _adapt,
    next_round: Callable[[Path], int] = _next_round,
) -> flask.Flask:
    """The page for one selection. `adapt` returns a summary, and `next_round` how many utterances it added."""
    store = LabelStore(directory)
    write_clips(store.directory, store.requests())
    app = flask.Flask(__name__)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    app.config.update(STORE=store, JOB=Job(), WORK={"adapt": adapt, "next": next_round})
    app.register_blueprint(_page)
    return app


_page = flask.Blueprint("page", __name__)


def _store() -> LabelStore:
    return flask.current_app.config["STORE"]


def _selection_key() -> str:
    return hashlib.sha256(os.fsencode(_store().directory.resolve())).hexdigest()[:16]


@_page.before_app_request
def _refuse_strangers() -> None:
    """Other sites, and other ports of this machine, may link to the page but neither read from it nor write to it."""
    request = flask.request
    own_origin = f"http://{request.host}"  # Flask has checked the host against TRUSTED_HOSTS
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", own_origin) != own_origin or (is_foreign and request.path != "/"):
        flask.abort(403)
    if request.method == "POST" and not request.is_json:  # which no form can send
        flask.abort(415)
    if request.headers.get("X-Selection", _selection_key()) != _selection_key():
        raise UserError("this address now serves another selection", "Reload the page.")


@_page.after_app_request
def _add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


@_page.app_errorhandler(UserError)
@_page.app_errorhandler(msgspec.DecodeError)
@_page.app_errorhandler(UnicodeDecodeError)
def _explain(error: Exception) -> tuple[dict[str, str], int]:
    return {"error": str(error)}, 400


@_page.get("/")
def _index() -> flask.Response:
    return flask.current_app.send_static_file("index.html")


@_page.get("/clips/<name>")
def _clip(name: str) -> flask.Response:
    number = name.partition("_")[0]
    request = _store().request(int(number)) if number.isdecimal() and len(number) < 10 else None
    if request is None or request.clip != f"clips/{name}":
        flask.abort(404)
    return flask.send_from_directory(_store().directory, request.clip, mimetype="audio/wav")


@_page.get("/api/selection")
def _selection() -> dict[str, Any]:
    store = _store()
    items = [_describe(store.directory, request) for request in store.requests()]
    has_names = bool(store.context.names)
    return {"key": _selection_key(), "title": store.directory.name, "items": items, "hasNames": has_names}


def _describe(directory: Path, request: Request) -> dict[str, Any]:
    return {
        "id": request.id,
        "clip": request.clip,
        "duration": clip_seconds(directory, request),
        "guess": request.guess,
        "wordConfidences": request.word_confidences,
        "alternatives": request.alternatives,
        "heldOut": request.held_out,
        "round": request.round,
    }


@_page.get("/api/names")
def _completions() -> list[list[str]]:
    return [[name, *search_keys(name)] for name in _store().context.names]


@_page.get("/api/answers")
def _answers() -> list[dict[str, Any]]:
    """The answers that the page does not have yet, whichever tab or file they came from."""
    after = flask.request.args.get("after", 0, type=int)
    return [_shown(answer) for answer in _store().history(after=min(max(after, 0), 1 << 62)) if answer.counts]


@_page.post("/api/answers")
def _submit() -> dict[str, Any]:
    sent = msgspec.json.decode(flask.request.get_data(), type=_Submission)
    return _shown(_store().record(Answer(sent.id, sent.status, sent.text, seconds=sent.seconds), sent.seen))


def _shown(answer: Answer) -> dict[str, Any]:
    return {field: getattr(answer, field) for field in ("id", "status", "text", "seconds", "revision")}


@_page.get("/api/job")
def _job() -> dict[str, Any]:
    return flask.current_app.config["JOB"].state


@_page.post("/api/job/<any(adapt, next):name>")
def _start_job(name: str) -> dict[str, Any]:
    work, directory = flask.current_app.config["WORK"][name], _store().directory
    flask.current_app.config["JOB"].start(name, lambda: work(directory))
    return _job()
