import os
import signal
import subprocess
import sys

import pytest

from asrcore.cli import VERBS

# A program whose verb `info` runs the given statements.
PROGRAM = """
import logging, sys, time, types
import click
from asrcore import UserError
from asrcore.cli import main, options

@click.command()
{options}
def command(**_):
    {body}

sys.modules["asrcore.cli.info"] = types.SimpleNamespace(command=command)
main()
"""


def start(tmp_path, *statements, options=""):
    program = tmp_path / "program.py"
    text = PROGRAM.format(body="\n    ".join(statements), options=options)
    if not program.exists():  # rewriting it would make numba's cache stale
        program.write_text(text)
    return subprocess.Popen(
        [sys.executable, program, "info"],
        encoding="utf-8",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2", "PYTHONIOENCODING": "ascii"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )


def test_help_lists_every_verb_and_imports_nothing_heavy():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "asrcore", "-h"], capture_output=True, text=True)
    assert all(f"\n  {verb} " in result.stdout for verb in VERBS)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "rich"}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise UserError('no phones', 'Add some.', 'words.txt', 3)", "words.txt:3: no phones\nAdd some."),
        ("raise OSError(28, 'No space left on device', 'model')", "model: No space left on device"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(tmp_path, statement, message):
    process = start(tmp_path, statement)
    assert process.communicate() == ("", f"Error: {message}\n")
    assert process.returncode == 2


def test_messages_go_to_standard_error_and_blas_has_one_thread(tmp_path):
    process = start(
        tmp_path,
        "import numpy, threadpoolctl",
        "print(max([1] + [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]))",
        "log = logging.getLogger('asrcore.x'); log.debug('no'); log.info('working'); log.warning('odd')",
    )
    assert process.communicate() == ("1\n", "working\nWarning: odd\n")


def test_results_are_utf8_in_any_locale(tmp_path):
    assert start(tmp_path, r"print('\u5317')").communicate() == ("北\n", "")


@pytest.mark.parametrize("work", ["time.sleep(600)", "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"])
def test_ctrl_c_ends_even_work_that_cannot_be_interrupted(tmp_path, work):
    interrupt_soon = "threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()"
    process = start(tmp_path, "import hashlib, os, signal, threading", interrupt_soon, work)
    try:
        assert process.communicate(timeout=60) == ("", "")
    finally:
        process.kill()
    assert process.returncode == 130


def test_compiling_is_announced_once_and_loading_from_the_cache_is_not(tmp_path):
    statements = ["from asrcore.jit import kernel", "def twice(x): return 2 * x", "k = kernel(twice); k(1); k(1.0)"]
    first, second = (start(tmp_path, *statements, options="@options.jobs").communicate()[1] for _ in range(2))
    assert first.count("Compiling") == 1
    assert second == ""
