"""Reading a Parquet file a slice at a time."""

import os
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from stream_nb.errors import StreamNbError
from stream_nb.limits import MAX_FIELDS
from stream_nb_connectors.files.pieces import Mark, Piece

CELLS_PER_SLICE = 2**22
ROWS_PER_PIECE = 2**16
FOOTER_BYTES = 2**16


class ParquetReader:
    """Decodes large slices, since each costs a row group, and hands them on in smaller pieces."""

    unit = "row"

    def __init__(self, name: str) -> None:
        self.name = name
        self._size = Path(name).stat().st_size
        with Path(name).open("rb") as file:
            file.seek(-min(FOOTER_BYTES, self._size), os.SEEK_END)
            self._checksum = zlib.crc32(file.read())
        self._scan = pl.scan_parquet(Path(name).resolve(), glob=False, hive_partitioning=False)
        self._rows: int = self._collect(self._scan.select(pl.len())).item()
        self._unread = self._collect(self._scan.head(0))
        self._offset = 0
        if self._unread.width > MAX_FIELDS:
            raise StreamNbError(
                f"{name} has {self._unread.width:,} columns, past the limit of {MAX_FIELDS:,}"
            )

    @property
    def mark(self) -> Mark:
        return Mark(offset=self._offset, line=self._offset + 1, checksum=self._checksum)

    @property
    def bytes_read(self) -> int:
        return self._size * self._offset // max(self._rows, 1)

    @property
    def ended(self) -> bool:
        return self._offset >= self._rows

    def resume(self, mark: Mark) -> bool:
        self._offset = mark["offset"]
        return self.mark == mark

    def read(self, stop: int | None, growing: bool) -> Piece | None:
        count = min(ROWS_PER_PIECE, (self._rows if stop is None else min(stop, self._rows)) - self._offset)
        if count <= 0:
            return None
        if self._unread.is_empty():
            self._unread = self._collect(
                self._scan.slice(self._offset, CELLS_PER_SLICE // self._unread.width)
            )
        table, self._unread = self._unread.head(count), self._unread.slice(count)
        self._offset += table.height
        return Piece(table, np.arange(self._offset - table.height, self._offset) + 1)

    def close(self) -> None:
        pass

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).splitlines()[0]
            raise StreamNbError(f"{self.name} is cut short or damaged ({cause}): get a whole copy") from error
