"""Takes readings of a running loop, and passes them to the terminal, the status file and the HTTP server."""

import logging
import math
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stream_nb.errors import StreamNbError
from stream_nb.monitoring.monitor import Monitor
from stream_nb.monitoring.pace import Pace, Reading
from stream_nb.monitoring.status import Status, read_status, summary_of, write_status
from stream_nb.monitoring.terminal import Terminal
from stream_nb.monitoring.verdict import describe_alarm

REFRESH_SECONDS = 1
ALARM_PAUSE_SECONDS = 10
MOST_FEATURES = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Vitals:
    """What the loop knows of itself just now."""

    progress: float | None
    lag: int | None
    waiting_labels: int
    checkpoint_time: float | None
    """Unix time."""
    model_bytes: int
    model: str
    source: str
    informative_features: Mapping[str, float]
    fields: Mapping[str, str]
    """How each field was read, such as "number" or "category"."""
    notes: Sequence[str]
    """Sentences that the summary must show."""
    positive: str | None = None
    """The positive class, if the user named one."""


type Look = Callable[[], tuple[Monitor, Vitals]]


class Reporter:
    """Lives as long as the process. Other threads see only `status`, which is replaced and never changed."""

    def __init__(self, state: Path | None, http: str | None, *, live: bool = True) -> None:
        """`live=False` keeps to plain lines, for when predictions go to the same terminal."""
        self.status: Status | None = None
        self._folder, self._http = state, http
        self._terminal = Terminal(live)
        self._pace: Pace | None = None
        self._started = time.time()
        self._last_beat = self._next_refresh = self._next_alarm = time.monotonic()
        self._alarms_logged: int | None = None
        self._unwritable = False

    def __enter__(self) -> Reporter:
        with ExitStack() as stack:
            stack.enter_context(self._terminal)
            if self._http is not None:
                from stream_nb.monitoring.server import serve  # Most runs need not wait for its imports.

                url = stack.enter_context(serve(self._http, lambda: self.status, self._silence))
                log.info("Dashboard at %s", url)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._stack:
            if self.status and self.status["run"]["state"] == "running":
                state = "failed" if kind and issubclass(kind, Exception) else "stopped"
                self._publish({**self.status, "run": {**self.status["run"], "state": state}})

    def beat(self, look: Look) -> None:
        """Note that the loop is alive, and take a reading if one is due."""
        self._last_beat = time.monotonic()
        if self._last_beat >= self._next_refresh:
            self._terminal.show(self._refresh(look, "running"))
            self._next_refresh = time.monotonic() + REFRESH_SECONDS

    def finish(self, look: Look, *, stopped: bool = False) -> dict[str, Any]:
        """Take the last reading, print the summary, and return it. `stopped`: before the source ended."""
        status = self._refresh(look, "stopped" if stopped else "finished")
        self._terminal.show_summary(status)
        return summary_of(status)

    def _silence(self) -> float:
        return time.monotonic() - self._last_beat

    def _refresh(self, look: Look, state: str) -> Status:
        ended = state != "running"
        monitor, vitals = look()
        figures = monitor.figures(vitals.positive)
        reading = Reading(time.monotonic(), figures["events"], vitals.progress)
        self._pace = self._pace or Pace(reading, self._earlier_timeline() if figures["events"] else [])
        self._pace.add(reading, time.time(), vitals.lag)
        run = {
            "state": state,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "started": self._started,
            "updated": time.time(),
            **self._pace.figures(ended),
            **_as_json(vitals),
        }
        timelines = {"timeline": self._pace.timeline, "recent_timeline": self._pace.recent_timeline}
        status = {"figures": figures, "run": run, **timelines}
        self._log_alarms(figures, ended)
        self._publish(status)
        return status

    def _earlier_timeline(self) -> list[list[Any]]:
        if self._folder:
            with suppress(StreamNbError):
                return list(read_status(self._folder)["timeline"])
        return []

    def _log_alarms(self, figures: Mapping[str, Any], ended: bool) -> None:
        """Log the new alarms. A fast replay can raise thousands, so close ones share a line."""
        if self._alarms_logged is None:
            self._alarms_logged = figures["drift_alarms"]
        new = figures["drift_alarms"] - self._alarms_logged
        if new > 0 and (ended or time.monotonic() >= self._next_alarm):
            others = f" (the last of {new:,} new alarms)" if new > 1 else ""
            log.warning("drift: %s%s", describe_alarm(figures["latest_alarms"][-1]), others)
            self._alarms_logged += new
            self._next_alarm = time.monotonic() + ALARM_PAUSE_SECONDS

    def _publish(self, status: Status) -> None:
        self.status = status
        if self._folder is None:
            return
        try:
            write_status(status, self._folder)
            self._unwritable = False
        except OSError as error:
            if not self._unwritable:
                log.warning(
                    "cannot write the status in %s (%s); the run goes on", self._folder, error.strerror
                )
            self._unwritable = True


def _as_json(vitals: Vitals) -> dict[str, Any]:
    scores = [
        (name, float(score)) for name, score in vitals.informative_features.items() if math.isfinite(score)
    ]
    return {
        "model": vitals.model,
        "source": vitals.source,
        "progress": vitals.progress,
        "lag": vitals.lag,
        "waiting_labels": int(vitals.waiting_labels),
        "checkpoint_time": vitals.checkpoint_time,
        "model_bytes": int(vitals.model_bytes),
        "informative_features": dict(sorted(scores, key=lambda item: -item[1])[:MOST_FEATURES]),
        "fields": dict(vitals.fields),
        "notes": list(vitals.notes),
    }
