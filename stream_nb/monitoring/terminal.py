"""Standard error during a run: a live view on a terminal, plain periodic lines anywhere else."""

import logging
import sys
import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from stream_nb.monitoring.status import Status
from stream_nb.monitoring.text import printable
from stream_nb.monitoring.views import full_view, live_view, progress_line

LOGGERS = ("stream_nb", "stream_nb_connectors")
FIRST_LINE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60
PLAIN_WIDTH = 1000


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # rich would end the process. A run outlives whoever reads its messages.
        self.quiet = True


class Terminal(logging.Handler):
    """Shows statuses, and as a context manager the project's log messages too."""

    def __init__(self, live: bool) -> None:
        super().__init__()
        self._console = _Console(stderr=True, width=None if sys.stderr.isatty() else PLAIN_WIDTH)
        self._live = None
        if live and sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False
            )
        self._next_line: float = FIRST_LINE_SECONDS
        self._levels = {name: logging.getLogger(name).level for name in LOGGERS}

    def __enter__(self) -> Terminal:
        for name, level in self._levels.items():
            logging.getLogger(name).addHandler(self)
            logging.getLogger(name).setLevel(level or logging.INFO)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_live_view()
        for name, level in self._levels.items():
            logging.getLogger(name).removeHandler(self)
            logging.getLogger(name).setLevel(level)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._say(f"{record.levelname.lower()}: {record.getMessage()}", "yellow")
        else:
            self._say(record.getMessage())

    def show(self, status: Status) -> None:
        seconds = status["run"]["seconds"]
        if self._live:
            with suppress(OSError):
                self._live.update(live_view(status))
                self._live.start()
                self._console.show_cursor()  # A killed run could not bring it back.
                self._live.refresh()
        elif seconds >= self._next_line:
            self._next_line = seconds + min(seconds, LONGEST_PAUSE_SECONDS)
            self._say(progress_line(status))

    def show_summary(self, status: Status) -> None:
        self._stop_live_view()
        with suppress(OSError):
            self._console.print(full_view(status))

    def _say(self, message: str, style: str = "") -> None:
        line = Text.assemble((time.strftime("%Y-%m-%d %H:%M:%S "), "dim"), (printable(message), style))
        with suppress(OSError):
            self._console.print(line, soft_wrap=True)

    def _stop_live_view(self) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()
