"""The page, in headless Chromium, used from the keyboard as a person would."""

import logging
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server

from asrcore.errors import UserError
from asrcore.labelling.app import create_app

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--autoplay-policy=no-user-gesture-required"])


@pytest.fixture
def visit(browser):
    """Opens a tab. No tab may raise an error, or ask for anything but its own server."""
    context, faults = browser.new_context(), []

    def visit(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(address)
        expect(page.locator("#text")).to_be_focused()
        return page

    yield visit
    context.close()
    assert faults == []


@pytest.fixture
def serve():
    servers = []

    def serve(store, **work):
        servers.append(make_server("127.0.0.1", 0, create_app(store.directory, **work), threaded=True))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].port}/"

    yield serve
    for server in servers:
        server.shutdown()


def press(page, *keys, then):
    """Press keys, and wait for the utterance `then`, or for None the last screen."""
    for key in keys:
        page.keyboard.press(key)
    if then is None:
        expect(page.locator("#end")).to_be_visible()
    else:
        expect(page.locator("#id:visible")).to_have_text(then)


def test_a_session_from_the_keyboard(select, serve, visit):
    fields = {"word_confidences": (0.9, 0.2, 0.3), "alternatives": ("the cat sat", "the cap sat")}
    store = select(dict.fromkeys("abcdef", "the cat sat"), **fields)
    page = visit(serve(store))
    expect(page.locator("mark")).to_have_text(["cat", "sat"])
    press(page, "Enter", then="b")
    assert store.labels() == {"a": "the cat sat"}
    press(page, "Tab", *"tiger", then="b")
    expect(page.locator("mark")).to_have_text(["sat"])
    press(page, "Tab", *"ran", "Enter", then="c")
    press(page, "ArrowDown", "Enter", then="d")
    press(page, "Alt+s", then="e")
    press(page, "Alt+x", then="f")
    expect(page.locator("#count")).to_have_text("5 of 6")
    expect(page.locator("#time-left")).to_have_text("under a minute left")
    press(page, "PageUp", "PageUp", "PageUp", then="c")
    expect(page.locator("#text")).to_have_value("the cap sat")
    press(page, *" up", "Enter", then="f")
    press(page, "ControlOrMeta+a", "Delete", "Enter", then=None)
    assert store.labels() == {"a": "the cat sat", "b": "the tiger ran", "c": "the cap sat up", "f": ""}
    assert store.unusable() == {"e"}
    press(page, "Tab", "Tab", "Enter", then="d")  # try the skipped ones


def test_the_clip_is_drawn_plays_by_itself_and_replays(select, serve, visit):
    page = visit(serve(select({"a": ""})))
    expect(page.locator("#clock")).to_have_text("1.0 / 1.0 s")
    inked = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.filter(Boolean).length"
    assert page.locator("#waveform").evaluate(inked) > 50_000
    press(page, "Escape", "Alt+p", then="a")
    expect(page.locator("#clock")).not_to_have_text("1.0 / 1.0 s")


def test_a_key_held_down_accepts_only_one_guess(select, serve, visit):
    store = select({"a": "one", "b": "two", "c": "three"})
    page = visit(serve(store))
    page.keyboard.down("Enter")
    press(page, then="b")
    page.keyboard.down("Enter")
    press(page, "Alt+s", then="c")
    assert store.labels() == {"a": "one"}


def test_names_with_an_input_method_and_by_pinyin(select, serve, visit):
    store = select({"a": "南京", "b": "南京"}, names=["上海", "北京大学", "北京", "南京"])
    page = visit(serve(store))
    input_method = page.context.new_cdp_session(page)
    input_method.send("Input.imeSetComposition", {"text": "bei", "selectionStart": 3, "selectionEnd": 3})
    for key in ("ArrowDown", "Enter"):  # these choose among the input method's candidates
        input_method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "code": key})
    input_method.send("Input.insertText", {"text": "北"})
    expect(page.locator("#text")).to_have_value("北")
    expect(page.locator("#options li")).to_have_text(["北京", "北京大学"])
    assert store.history() == []
    press(page, "ArrowDown", "ArrowDown", "Enter", then="b")
    press(page, *"sh", then="b")
    expect(page.locator("#hint")).to_contain_text("Not in the name list")
    press(page, "Tab", "Enter", then=None)
    assert store.labels() == {"a": "北京大学", "b": "上海"}


def test_text_stays_text(select, serve, visit):
    markup = "<u>x</u>&amp;"
    store = select({markup: markup}, names=[f"{markup}!"], alternatives=(f"{markup}?",), word_confidences=(0.1,))
    page = visit(serve(store, adapt=lambda _: markup))
    for selector in ("#id", "mark", "#options", "#list"):
        expect(page.locator(selector)).to_contain_text(markup)
    press(page, "Enter", then=None)
    page.keyboard.press("Enter")
    expect(page.locator("#job-result")).to_have_text(markup)
    assert page.locator("u").count() == 0
    assert store.labels() == {markup: markup}


def test_two_tabs_lose_nothing(select, serve, visit):
    store = select(dict.fromkeys("abc", ""))
    address = serve(store)
    first, second = visit(address), visit(address)
    press(first, *"one", "Enter", then="b")
    press(first, *"two", "Enter", then="c")
    press(second, *"uno", "Enter", then="a")
    expect(second.locator("#problem")).to_contain_text("saved this as “one”")
    assert store.labels()["a"] == "one"
    press(second, "Enter", then="c")
    assert store.labels() == {"a": "uno", "b": "two"}
    assert [answer.text for answer in store.history()] == ["one", "two", "uno", "uno"]


@contextmanager
def command(store, port):
    arguments = [sys.executable, "-m", "asrcore", "label", store.directory, "--port", str(port)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_a_killed_server_loses_nothing(select, visit):
    store = select(dict.fromkeys("abc", ""))
    with command(store, port=0) as address:
        page = visit(address)
        press(page, *"one", "Enter", then="b")
    press(page, *"two", "Enter", then="b")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    assert store.labels() == {"a": "one"}
    with command(store, port=address.rstrip("/").rpartition(":")[2]):
        press(page, "Enter", then="c")
        press(page, *"draft", then="c")
        page.reload()
        expect(page.locator("#text")).to_have_value("draft")
    assert store.labels() == {"a": "one", "b": "two"}


def test_the_end_offers_to_adapt_and_then_the_next_round(select, serve, visit):
    store, may_finish = select({"a": "one"}), threading.Event()
    attempts = []

    def adapt(directory):
        attempts.append(directory)
        if len(attempts) == 1:
            raise UserError("the model has moved", "Put it back.")
        may_finish.wait(10)
        logging.getLogger("asrcore.workflow").warning("1 label is left out")
        return f"Adapted on {len(store.labels())} label"

    page = visit(serve(store, adapt=adapt, next_round=lambda _: len(select({"b": "two"}).requests()) - 1))
    press(page, "Enter", then=None)
    page.keyboard.press("Enter")
    expect(page.locator("#job-result.failed")).to_have_text("the model has moved Put it back.")
    page.keyboard.press("Enter")
    expect(page.locator("#job-progress")).to_contain_text("Adapting")
    page.reload()
    expect(page.locator("#adapt")).to_be_disabled()
    may_finish.set()
    expect(page.locator("#job-result")).to_have_text("Adapted on 1 label")
    expect(page.locator("#job-warnings")).to_have_text("1 label is left out")
    press(page, "Enter", then="b")
    expect(page.locator("#count")).to_have_text("1 of 2")
    assert attempts == [store.directory] * 2
