"""Reads the batches of the learn log in order, and keeps a place in it that a snapshot can store."""

from dataclasses import dataclass, replace

from stream_nb.archive import State
from stream_nb.sharing.entries import Header, join, read_header
from stream_nb.sharing.ports import Log


@dataclass
class Cursor:
    """A place in the log. It follows from the records before `read`, so all workers agree on it."""

    log: str
    read: int = 0
    """Every entry that ends before this offset has been given."""
    needs: int = 0
    """Where the oldest entry that has not ended begins. Transactions interleave, and so do their parts."""
    grown: int = 0
    """Bytes of batches since the last snapshot."""
    snapshot_bytes: int = 0
    snapshot_needs: int = 0
    spare: int = 0
    """Neither of the last two snapshots needs what is before this offset, which spares a slow worker too."""


class Follower:
    def __init__(self, log: Log, cursor: Cursor) -> None:
        self.cursor = replace(cursor)
        self._log = log
        self._unfinished: dict[str, tuple[int, list[bytes]]] = {}
        log.seek(cursor.needs)

    def read(self, seconds: float) -> list[State]:
        """Return the next batches. The cursor is then past them, so learn them before storing it."""
        cursor, batches = self.cursor, []
        for offset, key, value in self._log.read(seconds):
            header, is_new = read_header(key, self._log, offset), offset >= cursor.read
            if header.kind == "snapshot":
                if is_new and header.is_last:
                    self._note_snapshot(header)
                continue
            _, parts = self._unfinished.setdefault(header.entry, (offset, []))
            parts.append(value)
            if header.is_last:
                del self._unfinished[header.entry]
                if is_new:
                    batches.append(join(parts, self._log, offset))
                    cursor.grown += sum(map(len, parts))
        if self._log.offset >= cursor.read:
            cursor.read = self._log.offset
            cursor.needs = min((first for first, _ in self._unfinished.values()), default=cursor.read)
        return batches

    def _note_snapshot(self, header: Header) -> None:
        # A last part is written only once the others are committed, so this snapshot has been read whole.
        cursor, needs = self.cursor, header.needs or 0
        cursor.spare, cursor.snapshot_needs = min(cursor.snapshot_needs, needs), needs
        cursor.grown, cursor.snapshot_bytes = 0, header.size
