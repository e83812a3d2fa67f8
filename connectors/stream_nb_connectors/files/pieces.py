"""What the reader of each file format gives the source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.contracts import Fault


class Mark(TypedDict):
    """A place in one file."""

    offset: int
    """Bytes of decompressed UTF-8 text before it, or rows of a Parquet file."""
    line: int
    checksum: int
    """Of the file's first bytes and of those just before the offset. It tells this file from another."""


@dataclass(frozen=True)
class Piece:
    """Consecutive records of one file."""

    records: Sequence[bytes] | pl.DataFrame
    lines: NDArray[np.int64]
    """The line on which each record starts."""
    faults: dict[int, Fault] = field(default_factory=dict)


class Reader(Protocol):
    """Reads one file."""

    name: str
    unit: str
    """What `Piece.lines` counts."""

    @property
    def mark(self) -> Mark: ...

    @property
    def bytes_read(self) -> int:
        """How much of the file, as it is on disk, has been read."""

    @property
    def ended(self) -> bool: ...

    def resume(self, mark: Mark) -> bool:
        """Move to `mark`, and return whether it was taken from this file."""

    def read(self, stop: int | None, growing: bool) -> Piece | None:
        """Return the next records before the offset `stop`, or None if there are none just now."""

    def close(self) -> None: ...


class Layout(Protocol):
    """How records lie in a text file."""

    @property
    def start(self) -> int:
        """The bytes before the first record."""

    @property
    def block_bytes(self) -> int:
        """How much to read at a time."""

    def cut(self, text: bytes, line: int, final: bool) -> tuple[Piece, int, int]:
        """Return the whole records in `text`, which starts on `line`, and the bytes and lines they take.

        Unless `final`, more text may follow, so an unfinished record is left.
        """

    def placeholder(self) -> Sequence[bytes] | pl.DataFrame:
        """Return the one empty record that stands for a line too long to hold."""


def whole_lines(text: bytes, final: bool) -> int:
    """Return the length of the complete lines in `text`. A last CR may be the first half of a CR LF."""
    if final:
        return len(text)
    feed = text.rfind(b"\n")
    return max(feed, text.rfind(b"\r", feed + 1, -1)) + 1


def count_lines(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
