"""Explain the wait while numba compiles."""

import logging
from contextlib import AbstractContextManager

from numba.core import event

log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            log.info("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, _event: event.Event) -> None:
        pass


def announce_compiling() -> AbstractContextManager[None]:
    """Log one line at the first compilation inside the block. Loading a kernel from the cache is not one."""
    return event.install_listener("numba:compile", _Announcer())
