"""Long work that the page asks for, run in the background so that labelling can go on."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from asrcore.errors import UserError

log = logging.getLogger(__name__)


class Job:
    """One piece of work at a time. `state` has its `name`, `status`, latest `progress` and, in the end, its
    `result` and `warnings`."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {"status": "idle"}
        self._busy = threading.Lock()

    def start(self, name: str, work: Callable[[], object]) -> None:
        """Do nothing if a job is running: a second tab then follows that one."""
        if self._busy.acquire(blocking=False):
            self.state = {"name": name, "status": "running", "progress": ""}
            threading.Thread(target=self._run, args=(name, work), daemon=True).start()

    def _run(self, name: str, work: Callable[[], object]) -> None:
        progress = _Progress(self.state)
        logging.getLogger("asrcore").addHandler(progress)
        try:
            status, result = "done", work()
        except (UserError, OSError) as error:
            status, result = "failed", str(error)
        except Exception as error:  # a fault of ours, but the page must not wait for ever
            log.exception("The job failed")
            status, result = "failed", f"{type(error).__name__}: {error}\nThe terminal has the details."
        logging.getLogger("asrcore").removeHandler(progress)
        self.state = {"name": name, "status": status, "result": result, "warnings": list(progress.warnings)}
        self._busy.release()


class _Progress(logging.Handler):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(logging.INFO)
        self._state = state
        self.warnings: dict[str, None] = {}  # in order, and each once

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            self.warnings[record.getMessage()] = None
        else:
            self._state["progress"] = record.getMessage()
