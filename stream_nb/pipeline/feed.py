"""Reading and decoding the sources, a turn of the loop at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TypedDict

from stream_nb.archive import State
from stream_nb.contracts import Position, Positions, Source
from stream_nb.decoding.decoder import Decoded, Decoder
from stream_nb.decoding.roles import Roles
from stream_nb.events import NO_EVENTS, Arrivals, Rejected
from stream_nb.join.interleave import Interleaver


class Route(TypedDict):
    """All that it takes to read a turn again in the same order."""

    positions: Positions
    label_stops: list[Position]
    all_labels: bool


@dataclass(frozen=True)
class Turn:
    """One batch of events, and the labels read with it."""

    events: Decoded | None
    labels: Sequence[Decoded]
    arrivals: Arrivals
    rejected: list[Rejected]
    route: Route
    bookmark: State
    """The feed's state after this turn, since the feed itself has already read on."""


class Feed:
    def __init__(self, sources: Mapping[str, Source], roles: Roles, state: State | None = None) -> None:
        self._sources = sources
        self._decoder = Decoder(roles, state and state["decoder"])
        self._order = Interleaver(roles.time is not None, state and state["interleaver"])

    @property
    def positions(self) -> Positions:
        return {role: source.position for role, source in self._sources.items()}

    def state(self) -> State:
        return {"decoder": self._decoder.state(), "interleaver": self._order.state()}

    def turns(self, stop: Event, until: Positions | None = None) -> Iterator[Turn]:
        """Read on until the sources end or reach `until`."""
        limits = until or {}
        while not stop.is_set():
            batch = self._sources["events"].read(limits.get("events"))
            events = self._decoder.events(batch) if batch else None
            is_drained = batch is None or batch.caught_up
            labels = list(self._labels_for(events, is_drained, limits.get("labels"), stop))
            if stop.is_set():
                return  # The labels due among these events may not all have been read.
            yield self._turn(events, labels, is_drained)
            if batch is None and not labels:
                return

    def replay(self, route: Route) -> Iterator[Turn]:
        """Read what an earlier turn read. It may take several."""
        labels = []
        for label_stop in route["label_stops"]:
            for batch in iter(partial(self._sources["labels"].read, label_stop), None):
                labels.append(self._decoder.labels(batch))
                self._order.hold(labels[-1].rows)
        for batch in iter(partial(self._sources["events"].read, route["positions"]["events"]), None):
            yield self._turn(self._decoder.events(batch), [], False)
        yield self._turn(None, labels, route["all_labels"])

    def _labels_for(
        self, events: Decoded | None, is_drained: bool, until: Position | None, stop: Event
    ) -> Iterator[Decoded]:
        """Read every label that is due among the events and, once they run dry, a batch more."""
        source, rows = self._sources.get("labels"), events.rows if events else NO_EVENTS
        while source and not stop.is_set() and (is_drained or self._order.needs_labels(rows)):
            if (batch := source.read(until)) is None:
                return
            labels = self._decoder.labels(batch)
            self._order.hold(labels.rows)
            yield labels
            if batch.caught_up:
                return
            is_drained = False

    def _turn(self, events: Decoded | None, labels: Sequence[Decoded], all_labels: bool) -> Turn:
        rows = events.rows if events else NO_EVENTS
        arrivals = self._order.release(rows, all_labels) if "labels" in self._sources else Arrivals(rows)
        rejected = [record for decoded in (events, *labels) if decoded for record in decoded.rejected]
        stops = [decoded.batch.position for decoded in labels]
        route = Route(positions=self.positions, label_stops=stops, all_labels=all_labels)
        return Turn(events, labels, arrivals, rejected, route, self.state())
