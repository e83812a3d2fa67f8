"""Several files in order, the last of which may grow or be rotated."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from stream_nb.contracts import Batch, Position
from stream_nb.errors import OtherInputError, StreamNbError
from stream_nb_connectors.files.opening import FileOptions, open_reader
from stream_nb_connectors.files.pieces import Mark, Piece, Reader
from stream_nb_connectors.files.rotation import Glance, holds, rotated_files
from stream_nb_connectors.files.streams import is_pipe

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.05


class FileSource:
    """A position is the number of `rows` so far, the number of the `file` and a `mark` in it.

    It moves only when records are read, so it always names a file that can be recognised.
    """

    def __init__(self, names: Sequence[str], options: FileOptions, position: Position | None = None) -> None:
        for name in names:
            if not is_pipe(name) and not Path(name).is_file():
                cause = "is a folder: name the files in it" if Path(name).is_dir() else "does not exist"
                raise StreamNbError(f"{name} {cause}")
        self._names, self._options = list(names), options
        self._sizes = [0 if is_pipe(name) else Path(name).stat().st_size for name in names]
        self.position: Position = position or {"rows": 0, "file": 0, "mark": None}
        self._file: int = self.position["file"]
        # Past the last name, numbers count the rotations of a followed log.
        self._queue = self._names[min(self._file, len(names) - 1) :]
        self._reader = self._resume(self.position["mark"])

    @staticmethod
    def start_after(position: Position) -> Position:
        """Return the start of other files, with row numbers that go on from `position`."""
        return {"rows": position["rows"], "file": 0, "mark": None}

    def read(self, until: Position | None = None) -> Batch | None:
        while until is None or self.position["rows"] < until["rows"]:
            growing = self._options.follow and len(self._queue) == 1 and not is_pipe(self._queue[0])
            if growing and self._was_rotated():
                continue
            stop = until["mark"]["offset"] if until and until["file"] == self._file else None
            piece = self._reader.read(stop, growing)
            if piece and len(piece.lines):
                return self._batch(piece, until)
            if piece:
                continue
            if self._reader.ended and not growing and not self._has_given_records():
                logger.warning("%s holds no records", self._reader.name)
            if self._reader.ended and len(self._queue) > 1:
                self._open_next()
            elif until:
                raise self._other_input()
            elif growing or is_pipe(self._queue[0]):
                return self._wait(growing)
            elif self._reader.ended:
                return None
        return None

    def close(self) -> None:
        self._reader.close()

    def _resume(self, mark: Mark | None) -> Reader:
        name = self._queue[0]
        if mark is None or is_pipe(name):
            return self._open(name)
        if self._options.follow and len(self._queue) == 1 and not holds(name, mark, self._options):
            self._queue = [*rotated_files(name, mark, self._options), name]
        reader = self._open(self._queue[0])
        if not reader.resume(mark):
            reader.close()
            raise self._other_input()
        return reader

    def _open(self, name: str) -> Reader:
        self._glance = Glance() if is_pipe(name) else Glance.at(name)
        return open_reader(name, self._options)

    def _has_given_records(self) -> bool:
        return self.position["file"] == self._file and self.position["mark"] is not None

    def _open_next(self) -> None:
        self._reader.close()
        self._queue.pop(0)
        self._file += 1
        self._reader = self._open(self._queue[0])

    def _was_rotated(self) -> bool:
        """If the log now holds other text, queue what is left of the old one before it."""
        name, mark = self._queue[0], self._reader.mark
        # While there is no new log, or it is empty, its writer may still be adding to the old one.
        if not (glance := Glance.at(name)).size:
            return False
        before, self._glance = self._glance, glance
        if glance.continues(before):
            return False
        if not self._has_given_records():
            self._reader.close()
            self._reader = self._open(name)
        elif holds(name, mark, self._options):  # Written anew with the same start, as editors and rsync do.
            self._reader.close()
            self._reader = self._resume(mark)
        elif copies := rotated_files(name, mark, self._options):
            self._reader.close()
            self._queue = [*copies, name]
            self._reader = self._resume(mark)
        else:
            logger.warning("%s was replaced and no copy of it lies beside it", name)
            self._queue = [name, name]
            # A log that was moved away, not emptied in place, is still open and is first read to its end.
            if glance.inode == before.inode:
                self._open_next()
        return True

    def _wait(self, growing: bool) -> Batch | None:
        if growing:
            time.sleep(POLL_SECONDS)
        elif self._reader.ended:
            return None
        return Batch([], pl.Series(dtype=pl.Int64), lambda _: {}, self.position, caught_up=True)

    def _batch(self, piece: Piece, until: Position | None) -> Batch:
        name, unit, first = self._reader.name, self._reader.unit, self.position["rows"] + 1
        ids = np.arange(first, first + len(piece.lines))
        self.position = {"rows": int(ids[-1]), "file": self._file, "mark": self._reader.mark}
        if until and self.position["rows"] >= until["rows"] and self.position != until:
            raise self._other_input()
        return Batch(
            piece.records,
            pl.Series(ids),
            lambda index: {"file": name, unit: int(piece.lines[index])},
            self.position,
            faults=piece.faults,
            progress=self._progress(),
        )

    def _progress(self) -> float | None:
        if self._options.follow:
            return None
        if self._reader.ended and len(self._queue) == 1:
            return 1
        done = sum(self._sizes[: self._file]) + self._reader.bytes_read
        return min(done / sum(self._sizes), 0.999) if all(self._sizes) else None

    def _other_input(self) -> OtherInputError:
        return OtherInputError(f"{self._queue[0]} is not the file that this run was reading")
