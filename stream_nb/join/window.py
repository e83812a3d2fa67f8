"""A queue in which a kernel can look up the newest entry of an id.

Each entry points to the one before it in its bucket, so an entry leaves the index just by leaving the queue.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from stream_nb.compiling import inlined, kernel

ENTRY = np.dtype(
    [
        ("key", "<u8", (2,)),
        ("number", "i8"),  # Of the event, or of the event that a label came before.
        ("time", "f8"),
        ("previous", "i8"),  # The position of the entry before it in its bucket.
        ("label", "i4"),  # An index into the join's labels, or -1.
        ("is_waiting", "?"),
    ],
    align=True,
)
ENDS = np.dtype([("start", "i8"), ("end", "i8"), ("waiting", "i8")])


class Window(NamedTuple):
    ends: NDArray[Any]
    """[1] of ENDS: which entries are in the queue, and how many of them wait for their partner."""
    entries: NDArray[Any]
    buckets: NDArray[np.int64]

    @staticmethod
    def of(entries: NDArray[Any], room: int = 0) -> Window:
        """Return a window of these entries, which can take at least `room` more."""
        size = len(entries) + max(len(entries) // 2, 4 * room)
        window = Window(
            np.zeros(1, ENDS), np.zeros(size, ENTRY), np.full(1 << size.bit_length(), -1, np.int64)
        )
        _add_all(window, entries)
        return window

    @property
    def queued(self) -> NDArray[Any]:
        return self.entries[self.ends["start"][0] : self.ends["end"][0]]

    def with_room(self, room: int) -> Window:
        return self if self.ends["end"][0] + room <= len(self.entries) else Window.of(self.queued, room)


def keys_of(ids: pl.Series) -> NDArray[np.uint64]:
    """Return [id, 2]: 128-bit hashes, too long for two ids ever to share one. Checkpoints depend on them."""
    digests = b"".join(map(xxh3_128_digest, ids.cast(pl.Binary).to_list()))
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


@inlined
def _bucket(window: Window, entry: Any) -> Any:
    return entry["key"][0] & np.uint64(len(window.buckets) - 1)


@inlined
def find(window: Window, wanted: Any) -> int:
    """Return the position of the newest entry with the same id, or -1."""
    at = int(window.buckets[_bucket(window, wanted)])
    while at >= window.ends[0]["start"]:
        entry = window.entries[at]
        if entry["key"][0] == wanted["key"][0] and entry["key"][1] == wanted["key"][1]:
            return at
        at = entry["previous"]
    return -1


@inlined
def add(window: Window, entry: Any) -> None:
    ends, bucket = window.ends[0], _bucket(window, entry)
    window.entries[ends["end"]] = entry
    window.entries[ends["end"]]["previous"] = window.buckets[bucket]
    window.buckets[bucket] = ends["end"]
    ends["end"] += 1
    ends["waiting"] += entry["is_waiting"]


@inlined
def settle(window: Window, at: int) -> Any:
    """End an entry's wait, and return it."""
    entry = window.entries[at]
    window.ends[0]["waiting"] -= entry["is_waiting"]
    entry["is_waiting"] = False
    return entry


@kernel(allocates=False)
def _add_all(window: Window, entries: NDArray[Any]) -> None:
    for at in range(len(entries)):
        add(window, entries[at])
