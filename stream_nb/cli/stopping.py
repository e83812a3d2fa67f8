"""Signals only ask the loop to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import typer


@contextmanager
def stopping_on_signals() -> Iterator[Event]:
    """Yield an event that SIGTERM and Ctrl-C set. After Ctrl-C exit with 130; a second one ends at once."""
    # Importing polars adds a hook that aborts its queries on Ctrl-C. Only a handler set later removes it.
    import polars  # noqa: F401

    stop, received = Event(), []

    def ask_to_stop(number: int, frame: object) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, ask_to_stop)
    yield stop
    if signal.SIGINT in received:
        raise typer.Exit(128 + signal.SIGINT)
