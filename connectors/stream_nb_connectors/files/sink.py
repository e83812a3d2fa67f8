"""JSON Lines to a file, or to a pipe such as standard output."""

import os
import sys
import zlib
from collections.abc import Sequence
from io import FileIO
from pathlib import Path

from stream_nb.contracts import Key, Position, Sink
from stream_nb.errors import StreamNbError

CHECKED_BYTES = 2**12
WRITE_BACK_BYTES = 2**23


class FileSink:
    """Appends to a file that is new, empty or its own. It never empties another's."""

    def __init__(self, path: Path, position: Position | None) -> None:
        self._path, self._unsent = path, 0
        size = path.stat().st_size if path.exists() else 0
        is_same_path = position is not None and position["path"] == str(path.resolve())
        kept = position["size"] if position else 0
        if is_same_path and size < kept:
            raise StreamNbError(
                f"{path} has lost some of the {kept:,} bytes that this run wrote: restore it, or go on "
                "in a file of another name"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = FileIO(path, "a+")
        if size:
            is_own = position and (kept or is_same_path) and self._checksum(kept) == position["checksum"]
            if not is_own:
                self._file.close()
                raise StreamNbError(f"{path} exists and is not this run's: remove it, or name another file")
            self._file.truncate(kept)

    def write(self, lines: bytes, keys: Sequence[Key] | None) -> None:
        try:
            rest = memoryview(lines)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise StreamNbError(f"cannot write {self._path}: {error.strerror}") from error
        self._unsent += len(lines)
        if self._unsent > WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            # Starts the disk on it now, so that the next checkpoint has little to wait for.
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._unsent = 0

    def flush(self) -> Position:
        size = self._file.seek(0, os.SEEK_END)
        return {"path": str(self._path.resolve()), "size": size, "checksum": self._checksum(size)}

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _checksum(self, end: int) -> int:
        start = self._file.seek(max(end - CHECKED_BYTES, 0))
        return zlib.crc32(self._file.read(end - start))


def open_sink(target: str, position: Position | None) -> Sink:
    path = Path(target)
    is_stream = target == "-" or path.is_fifo() or path.is_char_device()
    return PipeSink(target) if is_stream else FileSink(path, position)


class PipeSink:
    """Cannot take a line back, so after a kill the lines since the last checkpoint come again."""

    def __init__(self, target: str) -> None:
        self._file = sys.stdout.buffer if target == "-" else Path(target).open("wb")  # noqa: SIM115

    def write(self, lines: bytes, keys: Sequence[Key] | None) -> None:
        self._file.write(lines)
        self._file.flush()

    def flush(self) -> Position:
        return None

    def sync(self) -> None:
        pass

    def close(self) -> None:
        if self._file is not sys.stdout.buffer:
            self._file.close()
