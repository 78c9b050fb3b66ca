import socket

import pytest

from asrcore.errors import UserError
from asrcore.labelling.app import create_app
from asrcore.labelling.server import open_server

ANSWER = {"id": "a", "status": "labelled", "text": "one"}


@pytest.fixture
def store(select):
    return select({"a": "guess"})


@pytest.fixture
def client(store):
    """Calls the application in this process, without a socket."""
    return create_app(store.directory).test_client()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:1234"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Selection": "a page that an earlier server left open"},
    ],
)
def test_other_hosts_origins_and_selections_are_refused(client, store, headers):
    for path in ("/api/selection", "/clips/00001_a.wav"):
        assert client.get(path, headers=headers).status_code in (400, 403)
    assert client.post("/api/answers", json=ANSWER, headers=headers).status_code in (400, 403)
    assert store.history() == []
    assert client.post("/api/answers", json=ANSWER, headers={"Origin": "http://localhost"}).status_code == 200
    assert store.labels() == {"a": "one"}


def test_only_the_selections_clips_are_served(client, store):
    clip = store.directory / "clips" / "00001_a.wav"
    with client.get("/clips/00001_a.wav") as response:
        assert response.data == clip.read_bytes()
    clip.with_name("00001_other.wav").write_bytes(b"private")
    for path in ("/clips/00001_other.wav", "/clips/../labels.sqlite", "/static/../server.py", "/to-label.csv"):
        assert client.get(path).status_code == 404


@pytest.mark.parametrize("change", [{"id": "z"}, {"status": "fine"}, {"text": 3}, {"text": "\ud800"}, {"seconds": -1}])
def test_a_malformed_answer_is_refused(client, store, change):
    assert client.post("/api/answers", json=ANSWER | change).status_code == 400
    assert client.post("/api/answers", data=ANSWER).status_code == 415
    assert store.history() == []


def test_deleted_clips_are_made_again(store):
    clip = store.directory / "clips" / "00001_a.wav"
    before = clip.read_bytes()
    clip.unlink()
    create_app(store.directory)
    assert clip.read_bytes() == before


def test_a_busy_port_is_explained(store):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(UserError, match="--port"):
        open_server(store.directory, busy.getsockname()[1])
