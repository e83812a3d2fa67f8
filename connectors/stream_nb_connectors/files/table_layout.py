"""Delimited tables. polars reads the regular lines; the few others are first mended or set aside."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from stream_nb.contracts import NOT_TEXT, Fault
from stream_nb.limits import MAX_RECORD_LINES
from stream_nb_connectors.files.decimals import standardise_decimals
from stream_nb_connectors.files.header import Header
from stream_nb_connectors.files.pieces import Piece, whole_lines

ROWS_PER_BLOCK = 2**16
MOST_CELLS_IN_A_PATTERN = 200
"""A pattern that also counts the cells is several times faster, until it outgrows the regex cache."""


class _UnfinishedError(Exception):
    """A quoted cell runs past the text read so far."""


@dataclass(frozen=True)
class Table:
    """Rows under a header. Empty rows and repeats of the header are passed over."""

    header: Header
    start: int
    decimal_mark: str | None

    @cached_property
    def block_bytes(self) -> int:
        rows = self.header.sample or [self.header.cells]
        row_bytes = sum(len(cell) + 1 for row in rows for cell in row) // len(rows)
        return min(ROWS_PER_BLOCK * row_bytes, 2**23)

    def cut(self, text: bytes, line: int, final: bool) -> tuple[Piece, int, int]:
        used = whole_lines(text, final)
        block = text[:used]
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if block and not block.endswith(b"\n"):
            block += b"\n"
        faults: dict[int, Fault] = {}
        table = self._read_if_plain(block)
        if table is None:
            mended, faults, left = self._mend(block, final)
            table = self._read(mended)
            if left:
                used = sum(map(len, text[:used].splitlines(keepends=True)[: table.height]))
        if self.decimal_mark != ".":
            table, ambiguous = standardise_decimals(table, self.decimal_mark)
            lines = block.split(b"\n") if ambiguous else []
            faults |= {row: Fault(reason, lines[row]) for row, reason in ambiguous.items()}
        return self._without_filler(table, faults, line), used, table.height

    def placeholder(self) -> pl.DataFrame:
        return self._read(b"\n")

    def _read(self, block: bytes) -> pl.DataFrame:
        """Return a row for each line."""
        # The made-up header fixes the width, and stops polars from taking a first row for a gzip signature.
        names, separator = self.header.names, self.header.separator
        numbers = separator.join(map(str, range(len(names)))).encode()
        table = pl.read_csv(numbers + b"\n" + block, separator=separator, infer_schema=False)
        table.columns = names
        return table

    def _read_if_plain(self, block: bytes) -> pl.DataFrame | None:
        """Read a block that has no quotes and as many separators as whole rows need."""
        if b'"' in block:
            return None
        codes = np.frombuffer(block, np.uint8)
        separators, lines = (np.count_nonzero(codes == ord(mark)) for mark in (self.header.separator, "\n"))
        try:
            return self._read(block) if separators == lines * (len(self.header.cells) - 1) else None
        except pl.exceptions.PolarsError:
            return None

    def _mend(self, block: bytes, final: bool) -> tuple[bytes, dict[int, Fault], bool]:
        """Rewrite the block so that polars gives a row for each line, an empty one where it is of no use.

        Also return the faults by line, and whether an unfinished record was left out.
        """
        starts = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1).tolist()
        faults: dict[int, Fault] = {}
        parts, done = [], 0
        for index in self._irregular_lines(block):
            if index < done:
                continue
            parts.append(block[starts[done] : starts[index]])
            try:
                cells, taken = self._parse(_lines_from(block, starts, index, final))
            except _UnfinishedError:
                return b"".join(parts), faults, True
            except ValueError as error:
                cells, taken = [], 1
                faults[index] = Fault(str(error), block[starts[index] : starts[index + 1] - 1])
            quoted = ('"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells)
            parts.append((self.header.separator.join(quoted) + "\n" * taken).encode())
            done = index + taken
        return b"".join([*parts, block[starts[done] :]]), faults, False

    def _irregular_lines(self, block: bytes) -> list[int]:
        gaps, separator = len(self.header.cells) - 1, rf"\x{ord(self.header.separator):02x}"
        # U+FFFD stands where the bytes were not text.
        cell = rf'(?:[^"{separator}\x{{fffd}}]*|"(?:[^"\x{{fffd}}]|"")*")'
        lines = pl.Series([block.decode(errors="replace")]).str.split("\n")[0].head(-1)
        if gaps <= MOST_CELLS_IN_A_PATTERN:
            return list(lines.str.contains(rf"^{cell}(?:{separator}{cell}){{{gaps}}}$").not_().arg_true())
        counts = lines.str.replace_all('"[^"]*"', "").str.count_matches(self.header.separator, literal=True)
        return list((~lines.str.contains(rf"^{cell}(?:{separator}{cell})*$") | (counts != gaps)).arg_true())

    def _parse(self, lines: Iterator[str]) -> tuple[list[str], int]:
        """Return the cells of the first record and the lines that it takes, or raise ValueError."""
        reader = csv.reader(lines, delimiter=self.header.separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            raise ValueError(f"its quotes do not pair up ({error})") from error
        if re.search("[\udc80-\udcff]", "".join(cells)):
            raise ValueError(NOT_TEXT)
        width, filled = len(self.header.cells), _filled_width(cells)
        if filled > width or (filled and len(cells) < _filled_width(self.header.cells)):
            raise ValueError(f"it has {len(cells)} cells where the header has {width}")
        return cells[:filled], reader.line_num

    def _without_filler(self, table: pl.DataFrame, faults: dict[int, Fault], line: int) -> Piece:
        first = table.to_series()
        rows = np.arange(table.height)
        suspects = (first.is_null() | (first == self.header.cells[0]) | first.str.starts_with(" ")).arg_true()
        if len(suspects):
            columns = [column.fill_null("").str.strip_chars() for column in table[suspects]]
            is_blank = np.all([(column == "").to_numpy() for column in columns], axis=0)
            names = zip(columns, self.header.cells, strict=True)
            is_header = np.all([(column == name).to_numpy() for column, name in names], axis=0)
            rows = np.delete(rows, np.setdiff1d(suspects.to_numpy()[is_blank | is_header], list(faults)))
        renumbered = {int(np.searchsorted(rows, row)): fault for row, fault in faults.items()}
        return Piece(table if len(rows) == table.height else table[rows], rows + line, renumbered)


def _lines_from(block: bytes, starts: list[int], first: int, final: bool) -> Iterator[str]:
    for index in range(first, first + MAX_RECORD_LINES):
        if index + 1 == len(starts):
            if final:
                return
            raise _UnfinishedError
        yield block[starts[index] : starts[index + 1]].decode(errors="surrogateescape")


def _filled_width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)
