"""Saying why a first run is slow to start."""

import logging
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

logger = logging.getLogger(__name__)


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, _: Any) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            logger.info("Compiling the kernels for this machine. It takes some seconds, and is done once.")

    def on_end(self, _: Any) -> None:
        pass


def announcing_compilation() -> AbstractContextManager[None]:
    """Log one line if a kernel has to be compiled, rather than loaded from the cache."""
    listening: AbstractContextManager[None] = event.install_listener("numba:compile", _Announcer())
    return listening
