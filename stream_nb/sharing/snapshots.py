"""Whole states in the learn log, which let it be trimmed and let a worker start with an empty disk."""

from collections.abc import Callable

from stream_nb.archive import State
from stream_nb.sharing.entries import join, read_header, split
from stream_nb.sharing.ports import Log

_PARTS_PER_TRANSACTION = 8


def write_snapshot(log: Log, state: State, needs: int) -> None:
    """Append a snapshot in short transactions, since nobody can learn past an open one."""
    keys, values = split(state, log, needs=needs)
    for start in range(0, len(keys), _PARTS_PER_TRANSACTION):
        parts = slice(start, start + _PARTS_PER_TRANSACTION)
        log.append(keys[parts], values[parts])
        log.commit()


def find_snapshot(log: Log, waiting: Callable[[], None]) -> State | None:
    """Return the first whole snapshot that the rest of the log follows on from."""
    start, end = log.start(), log.end()
    log.seek(start)
    unfinished: dict[str, list[bytes]] = {}
    while log.offset < end:
        waiting()
        for offset, key, value in log.read(0.05):
            header = read_header(key, log, offset)
            if header.needs is not None and header.needs >= start:
                parts = unfinished.setdefault(header.entry, [])
                parts.append(value)
                if len(parts) == header.parts:
                    return join(parts, log, offset)
    return None
