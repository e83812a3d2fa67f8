"""What a running loop tells the reporter and the log."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stream_nb.decoding.roles import Roles
from stream_nb.events import Rejected
from stream_nb.monitoring.monitor import Monitor
from stream_nb.monitoring.reporter import Reporter, Vitals
from stream_nb.pipeline.engine import Engine
from stream_nb.spelling import suggestion

logger = logging.getLogger(__name__)

WARNING_PAUSE_SECONDS = 10
REJECTS_PER_WARNING = 5


class RejectWarnings:
    """Names a few rejected records now and then; the dead letters have them all."""

    def __init__(self) -> None:
        self._warned_at = -math.inf
        self._unmentioned = 0

    def warn_of(self, rejected: Sequence[Rejected]) -> None:
        self._unmentioned += len(rejected)
        if rejected and time.monotonic() - self._warned_at > WARNING_PAUSE_SECONDS:
            for record in rejected[:REJECTS_PER_WARNING]:
                logger.warning("rejected %s", record)
            if (others := self._unmentioned - min(len(rejected), REJECTS_PER_WARNING)) > 0:
                logger.warning("rejected %s more", f"{others:,}")
            self._warned_at, self._unmentioned = time.monotonic(), 0


@dataclass
class Observer:
    """Outlives reconnections. The loop keeps the attributes with defaults current."""

    reporter: Reporter
    roles: Roles
    model: str
    source: str
    positive: str | None
    notes: Sequence[str]
    named_classes: Sequence[str] = ()
    """Those that the costs or the threshold name."""
    engine: Engine | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    progress: float | None = None
    lag: int | None = None
    checkpoint_time: float | None = None
    rejects: RejectWarnings = field(default_factory=RejectWarnings)

    def beat(self) -> None:
        if self.engine:
            self.reporter.beat(self._look)

    def finish(self, stopped: bool) -> dict[str, Any]:
        return self.reporter.finish(self._look, stopped=stopped)

    def _unseen_classes(self, classes: list[str]) -> list[str]:
        unseen = [name for name in self.named_classes if name not in classes] if classes else []
        return [
            f"No event has had the class {name!r} that --set names: {suggestion(name, classes)}"
            for name in unseen
        ]

    def _look(self) -> tuple[Monitor, Vitals]:
        assert self.engine
        self.engine.settle()
        learner = self.engine.learner
        return self.engine.monitor, Vitals(
            progress=self.progress,
            lag=self.lag,
            waiting_labels=self.engine.scheduler.waiting,
            checkpoint_time=self.checkpoint_time,
            model_bytes=learner.nbytes,
            model=self.model,
            source=self.source,
            informative_features=learner.informative_features(),
            fields=self.roles.describe(self.fields),
            notes=[*self.notes, *self._unseen_classes(learner.classes)],
            positive=self.positive,
        )
