"""`stream-nb run`: one attempt after another, each from the last checkpoint."""

import logging
import sys
import time
from contextlib import ExitStack
from functools import partial
from threading import Event
from typing import Any

from stream_nb.errors import InterruptionError, OtherInputError, StreamNbError
from stream_nb.monitoring.reporter import Reporter
from stream_nb.pipeline.feed import Feed
from stream_nb.pipeline.folder import StateFolder
from stream_nb.pipeline.loop import Keeping, Loop
from stream_nb.pipeline.observer import Observer
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.pipeline.warm_up import announcing_compilation
from stream_nb.settings import Settings
from stream_nb.wiring.ends import Ends
from stream_nb.wiring.resuming import resume, setup_of
from stream_nb.wiring.stages import learner_arguments, new_engine, new_learner, roles_of

logger = logging.getLogger(__name__)

RETRY_SECONDS = 1
OPTIMISTIC = (
    "Without --time, labels alternate with events, and so come sooner than they really did: "
    "these figures are optimistic."
)


def run(settings: Settings, stop: Event) -> dict[str, Any]:
    """Run until the sources end or `stop` is set, and return the summary."""
    if settings.label is None:
        raise StreamNbError(
            "name the field to predict with --label; `stream-nb init SOURCE` lists the fields"
        )
    new_learner(settings)  # Refuses a bad argument before any folder is made.
    with ExitStack() as stack:
        path = settings.state_folder
        folder = stack.enter_context(StateFolder(path)) if path else None
        shares_terminal = "-" in (settings.output, settings.rejected) and sys.stdout.isatty()
        reporter = stack.enter_context(Reporter(path, settings.http, live=not shares_terminal))
        stack.enter_context(announcing_compilation())
        observer = _observer(settings, reporter)
        attempt, first_start = _attempt, True
        if settings.shared:
            from stream_nb.wiring.shared import run_shared  # Only then is a Kafka client imported.

            attempt = run_shared
        while True:
            try:
                attempt(settings, folder, observer, stop, first_start)
                break
            except InterruptionError as error:
                _pause(error, observer)
                if stop.is_set():
                    break
            first_start = False
        return observer.finish(stopped=stop.is_set())


def _attempt(
    settings: Settings, folder: StateFolder | None, observer: Observer, stop: Event, first_start: bool
) -> None:
    engine, saved = (folder and folder.read(partial(resume, settings))) or (new_engine(settings), None)
    observer.engine = engine
    with Ends(settings, first_start) as ends:
        # Sources first, so that a missing or different input leaves every output file as it was.
        sources = ends.sources(saved)
        outputs = ends.outputs(saved)
        feed = Feed(sources, observer.roles, saved and saved["feed"])
        turn = saved["turn"] if saved else 0
        first_turn = saved["first_turn"] if saved and not ends.is_new_input else turn
        setup = setup_of(settings) | {"first_turn": first_turn}
        every = settings.checkpoint_every
        keeping = Keeping(folder, every, setup, turn, ends.is_new_input) if folder else None
        is_new = turn == first_turn or not (engine.learner.classes or engine.scheduler.waiting)
        checks = {
            role: StartCheck(observer.roles, role) for role in sources if is_new and settings.start_check
        }
        try:
            Loop(feed, engine, outputs, keeping, observer).run(stop, checks)
        except OtherInputError as error:
            raise StreamNbError(f"{error}: give a new input its own --app-id") from error


def _pause(error: InterruptionError, observer: Observer) -> None:
    logger.warning("%s; waiting, and then going on from the last checkpoint", error)
    observer.beat()
    time.sleep(RETRY_SECONDS)  # Not stop.wait: it takes a lock that the signal handler would then wait for.


def _observer(settings: Settings, reporter: Reporter) -> Observer:
    is_replay = (
        settings.labels is not None and settings.time is None and settings.labels not in settings.topics
    )
    more = f" and {len(settings.sources) - 1} more" if len(settings.sources) > 1 else ""
    arguments = learner_arguments(settings)
    positive, costs = arguments.get("positive"), arguments.get("costs") or {}
    named = {positive, *costs, *(name for row in costs.values() for name in row)}
    return Observer(
        reporter,
        roles_of(settings),
        model=settings.model,
        source=settings.sources[0] + more,
        positive=positive,
        named_classes=sorted(filter(None, named)),
        notes=[OPTIMISTIC] if is_replay else [],
    )
