"""Finding a table's header, separator and decimal mark in its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from stream_nb.errors import StreamNbError
from stream_nb.limits import MAX_FIELDS, MAX_RECORD_BYTES
from stream_nb.spelling import folded

SEPARATORS = ",;\t| "
SAMPLED_ROWS = 200
MOST_TITLE_ROWS = 50

csv.field_size_limit(MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Header:
    """What the top of a table says about the rest."""

    separator: str
    cells: list[str]
    size: int
    """The bytes up to the end of the header."""
    sample: list[list[str]]

    @property
    def names(self) -> list[str]:
        return [cell or f"column {number}" for number, cell in enumerate(self.cells, 1)]

    @property
    def decimal_mark(self) -> str | None:
        """The mark that the sample's numbers show, or None where `1,234` could mean either."""
        cells = [cell for row in self.sample for cell in row if len(cell) < 40]
        commas, points = (sum(map(bool, map(_decimals(*marks).fullmatch, cells))) for marks in (",.", ".,"))
        if commas != points:
            return "," if commas > points else "."
        return "." if self.separator == "," else None


def find_header(head: bytes, name: str, expected: Collection[str]) -> Header | None:
    """Choose the header among the rows of `head`. One that has an `expected` name is preferred."""
    lines = [line.decode(errors="surrogateescape") for line in head.splitlines(keepends=True)]
    expected = {folded(field) for field in expected}
    candidates = [best for separator in SEPARATORS if (best := _best_header(lines, separator, expected))]
    if not candidates:
        return None
    header = max(candidates, key=lambda candidate: candidate[0])[1]
    if re.search("[\0\udc80-\udcff]", "".join(header.cells)):
        raise StreamNbError(
            f"{name} is not text in the expected encoding: name its own with --encoding, such as "
            "cp1252 or utf-16"
        )
    if len(header.cells) > MAX_FIELDS:
        raise StreamNbError(f"{name} has {len(header.cells):,} columns, past the limit of {MAX_FIELDS:,}")
    repeated, count = Counter(header.names).most_common(1)[0]
    if count > 1:
        raise StreamNbError(
            f"{name} has {count} columns named {repeated!r}: rename them, or add a header if it has none"
        )
    return header


def _best_header(
    lines: list[str], separator: str, expected: set[str]
) -> tuple[tuple[bool, int, int], Header] | None:
    """Return the header that this separator gives, and how convincing it is."""
    rows = list(islice(_rows(lines, separator), SAMPLED_ROWS))
    top = [cells for cells, _ in rows[:MOST_TITLE_ROWS]]
    if not top:
        return None
    filled = [sum(map(bool, cells)) for cells in top]
    named = [index for index, cells in enumerate(top) if not expected.isdisjoint(map(folded, cells))]
    width = Counter(len(cells) for cells, _ in rows).most_common(1)[0][0]
    if named:
        index = max(named, key=lambda index: (len(top[index]) == width, filled[index]))
    else:
        # A title leaves most cells empty, and a header at most the one above the row numbers.
        most = max(
            (count for cells, count in zip(top, filled, strict=True) if len(cells) == width), default=0
        )
        index = next(index for index, count in enumerate(filled) if count >= most - (most > 2))
    cells, end = rows[index]
    sample = [row for row, _ in rows[index + 1 :]]
    if sample and _holds_units(cells, sample, expected):
        sample, end = sample[1:], rows[index + 1][1]
    agreeing = 1 + sum(len(row) == len(cells) for row in sample) if len(cells) > 1 else 0
    size = len("".join(lines[:end]).encode(errors="surrogateescape"))
    is_convincing = bool(named) and (separator != " " or 2 * agreeing > len(sample))
    return (is_convincing, agreeing, len(cells) * (separator != " ")), Header(separator, cells, size, sample)


def _holds_units(header: list[str], sample: list[list[str]], expected: set[str]) -> bool:
    """Return whether the first row has no label and no digit, only words above columns of numbers."""
    first, *rest = (dict(zip(header, row, strict=False)) for row in sample[:20])
    first = {name: cell for name, cell in first.items() if cell.strip("-")}
    named = [first.get(name) for name in header if folded(name) in expected]
    if not rest or not named or any(named) or re.search("[0-9]", "".join(first.values())):
        return False
    columns = [[row.get(name, "") for row in rest] for name in first]
    return all(re.search("[0-9]", cell) for column in columns for cell in column if cell)


def _rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Yield each row that has content, and the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield cells, reader.line_num


def _decimals(mark: str, other: str) -> re.Pattern[str]:
    """Match the numbers in which `mark` can only be the decimal mark."""
    return re.compile(
        rf"\D{{0,2}}(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}})|\d{{4,}}[{mark}]\d+"
        rf"|\d+([{other}\s']\d{{3}})+[{mark}]\d+|\d+([{other}]\d{{3}}){{2}})\D{{0,2}}"
    )
