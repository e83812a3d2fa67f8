"""What every worker holds alike. It changes only by applying the learn log's batches, in order."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from stream_nb.archive import State
from stream_nb.contracts import Positions
from stream_nb.decoding.decoder import Decoder
from stream_nb.decoding.roles import Roles
from stream_nb.events import NO_EVENTS, Predicted
from stream_nb.join.interleave import Interleaver
from stream_nb.pipeline.engine import Engine

logger = logging.getLogger(__name__)


class Replica:
    """Its state is laid out as a lone worker's checkpoint, so that an app can be founded on one."""

    def __init__(self, engine: Engine, roles: Roles, state: State) -> None:
        """`state` has at least `positions`."""
        feed = state.get("feed") or {}
        decoder = Decoder(roles, feed.get("decoder"))
        self.engine = engine
        self.positions: Positions = state["positions"]
        self.events: int = state.get("events", 0)
        self.fields = decoder.fields
        self._classes = decoder.classes
        self._roles = roles
        self._order = Interleaver(roles.time is not None, feed.get("interleaver"))
        self._turn: int = state.get("turn", 0)

    def state(self) -> State:
        feed = {"decoder": self._decoder_state(), "interleaver": self._order.state()}
        return {
            "turn": self._turn,
            "positions": self.positions,
            "sinks": {},
            "feed": feed,
        } | self.engine.state()

    def decoder(self) -> Decoder:
        """Return a decoder that knows the fields and classes so far, and changes nothing here."""
        return Decoder(self._roles, self._decoder_state())

    @property
    def held_labels(self) -> int:
        """Labels that were read ahead of the events."""
        return len(self._order.state()["held"])

    def lag(self, role: str, ends: Sequence[int]) -> int:
        """Return how far all workers together are from these offsets."""
        offsets = self.positions[role]["next"] + [0] * len(ends)
        return sum(max(end - offset, 0) for offset, end in zip(offsets, ends, strict=False))

    def apply(self, batch: State) -> None:
        for role, moved in batch["moved"].items():
            self._advance(role, moved)
        self._turn += 1
        self._add_fields(batch["fields"])
        predicted = Predicted(**batch["predicted"]) if batch["predicted"] else self.engine.predict(NO_EVENTS)
        events = self._spelled(predicted.events)
        if batch["labels"] is not None:
            self._order.hold(self._spelled(batch["labels"]))
        due = self._order.release(events if self._roles.joined else NO_EVENTS, batch["drained"]).labels
        self.engine.learn(replace(predicted, events=events), due)
        self.events += len(predicted)
        self.engine.monitor.count(rejected=batch["rejected"])

    def _advance(self, role: str, moved: State) -> None:
        position = self.positions[role]
        if moved["id"] != position["id"]:  # The topic was created again, and the user chose to go on.
            position = position | {"id": moved["id"], "first": [], "next": []}
        added = [0] * (max(number for number, _, _ in moved["ranges"]) + 1 - len(position["next"]))
        offsets = position["next"] + added
        for number, start, end in moved["ranges"]:
            if start != offsets[number]:
                logger.warning(
                    "the learn log is out of step in partition %d of %r, going from offset %d to %d: "
                    "has the cluster lost records?",
                    *(number, position["topic"], offsets[number], start),
                )
            offsets[number] = end
        self.positions = self.positions | {
            role: position | {"first": position["first"] + added, "next": offsets}
        }

    def _add_fields(self, fields: Mapping[str, str]) -> None:
        if fields:
            kinds = {
                name: "".join(sorted({*new, *self.fields.get(name, "")})) for name, new in fields.items()
            }
            self.fields = self.fields | kinds

    def _spelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Two workers may meet a class at once, in two spellings. The first in the log wins."""
        return rows.with_columns(self._classes.admit(rows["label"])[0])

    def _decoder_state(self) -> State:
        return {"fields": self.fields, "classes": self._classes.names}
