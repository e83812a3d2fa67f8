"""What a worker asks of the learn log and of its group. Both write into one transaction."""

from collections.abc import Sequence
from typing import Protocol

from stream_nb.contracts import Batch, Positions


class Log(Protocol):
    """Records in one order, of which only the committed ones are read."""

    name: str
    id: str
    """Changes when the log is deleted and created again."""
    room: int
    """The bytes of key and value that a record may have."""
    offset: int
    """Where the next read begins."""

    def start(self) -> int:
        """Return the first offset that has not been trimmed."""

    def end(self) -> int:
        """Return the offset after the last record written, whether or not its transaction has ended."""

    def seek(self, offset: int) -> None: ...

    def read(self, seconds: float) -> list[tuple[int, bytes, bytes]]:
        """Return the offset, key and value of the next records."""

    def append(self, keys: Sequence[bytes], values: Sequence[bytes]) -> None: ...

    def commit(self) -> None:
        """Commit what was appended, with no input to account for."""

    def trim(self, offset: int) -> None: ...


class Group(Protocol):
    """This worker's share of the input."""

    positions: Positions
    """What has been taken. Only this worker's partitions are kept up to date."""

    @property
    def leads(self) -> bool:
        """Whether this is the one worker that looks after the log."""

    def partitions(self, role: str) -> list[int]: ...

    def ends(self) -> dict[str, list[int]]:
        """Return, by role, where each partition ended a moment ago."""

    def join(self) -> None: ...

    def fetch(self, enough: int) -> bool:
        """Gather records for a moment, unless there are enough. True: a new share waits for `start`."""

    def start(self, positions: Positions) -> None: ...

    def take(self, role: str, most: int) -> Batch | None:
        """Hand over fetched records, or None if the position would not move."""

    def commit(self) -> None:
        """Commit the transaction, unless the group has moved on without this worker."""
