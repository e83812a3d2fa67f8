"""What the loop asks of sources, sinks and transactions."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

type Position = Any
"""A JSON value that says where a source's next read, or a sink's next write, begins."""

type Positions = dict[str, Position]
"""The position of each source by its role: "events" and, with late labels, "labels"."""

type Key = bytes | None

NOT_TEXT = "it is not text in the expected encoding; name a file's own with --encoding, such as cp1252"


@dataclass(frozen=True)
class Fault:
    """Why a record cannot be used, and what it held."""

    reason: str
    raw: bytes | None


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one source. It is empty when nothing arrived in time."""

    records: Sequence[bytes | None] | pl.DataFrame
    """JSON texts (None is a tombstone), or the rows of a table."""
    ids: pl.Series
    """Each record's id where the user names no id field: its row number or topic:partition:offset."""
    place: Callable[[int], dict[str, str | int]]
    """Where the record at an index came from, such as its file and line."""
    position: Position
    keys: Sequence[Key] | None = None
    faults: Mapping[int, Fault] = field(default_factory=dict)
    """By index, the records that the source could not take apart. Each still has a row."""
    caught_up: bool = False
    """Whether a live source has nothing more to give just now."""
    lag: int | None = None
    """The records still to read, where the source can tell."""
    progress: float | None = None
    """The share of a finite source that has been read: 1 with its last batch."""

    def raw(self, index: int) -> bytes | None:
        """Return what a record held, for its dead letter."""
        if index in self.faults:
            return self.faults[index].raw
        if isinstance(self.records, pl.DataFrame):
            return json.dumps(self.records.row(index, named=True), ensure_ascii=False, default=str).encode()
        return self.records[index]


class Source(Protocol):
    """Hands over batches. It is built from a position alone, and used by one thread at a time."""

    @property
    def position(self) -> Position:
        """Where the next read begins."""

    def read(self, until: Position | None = None) -> Batch | None:
        """Return the next batch within a fraction of a second, or None at the end.

        With `until`, wait for the records before that position, give none past it, and return None once
        there. If one earlier read led from here to `until`, give the same records in the same order.
        """

    def close(self) -> None: ...


class Sink(Protocol):
    """Buffers JSON Lines."""

    def write(self, lines: bytes, keys: Sequence[Key] | None) -> None:
        """Take whole lines, each with the key of the record that it answers."""

    def flush(self) -> Position:
        """Pass on what was written. A sink rebuilt from the result forgets all later writes."""

    def sync(self) -> None:
        """Make what was flushed survive a power cut. Another thread may be writing meanwhile."""

    def close(self) -> None: ...


class Ledger(Protocol):
    """Records, outside the state folder, how far the output reaches.

    Sinks that cannot take a write back publish only through `commit`, together with the positions.
    """

    def committed(self) -> Positions | None:
        """Return how far the published output reaches, or None if none was published."""

    def commit(self, positions: Positions, announce: Callable[[], None] | None = None) -> None:
        """Publish the writes since the last commit, or raise `InterruptionError`.

        `announce` is called just before the one step that decides it.
        """

    def has_committed(self, positions: Positions) -> bool:
        """Return whether the last commit that an earlier run announced went through, or raise if unknown."""
