"""What the command line sets for the process, and the Python API leaves alone: threads, memory, messages, Ctrl-C."""

import atexit
import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_SECONDS_TO_CLEAN_UP = 1.0


def prepare_process() -> None:
    # Before numpy is imported, or BLAS starts a spinning thread for each core.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8 like every file we write, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger = logging.getLogger("asrcore")
    logger.addHandler(_Messages())
    logger.setLevel(logging.INFO)
    _collect_garbage_seldom()
    _exit_soon_after_interrupt()


def _collect_garbage_seldom() -> None:
    """Imports and lexicons make millions of objects that last, and the collector would walk them again and again."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


class _Messages(logging.Handler):
    """Looks up `sys.stderr` for each message, since a progress bar replaces it in order to stay below them."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno == logging.WARNING else ""
        print(prefix + self.format(record), file=sys.stderr)


def _exit_soon_after_interrupt() -> None:
    """Ctrl-C unwinds the stack, which removes half-written files, but a kernel cannot be interrupted.

    So a thread hears the signal too, and ends the process if it is still there a moment later.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())

    def watch() -> None:
        while receiver.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(_SECONDS_TO_CLEAN_UP)
        os._exit(130)

    threading.Thread(target=watch, daemon=True).start()
