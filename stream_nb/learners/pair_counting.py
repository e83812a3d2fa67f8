"""The table of one feature against another and the class, and the parts of kernels that fill it.

`Pairs.table` is [parent row, class, child column]. A category has one row, and a number one for each of
its bins. A number has three columns, for Welford's moments; a categorical feature has one for its total,
and one for each value that holds a seat.
"""

from typing import NamedTuple

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.batch import Event, Floats, Records
from stream_nb.learners.bins import BINS, bin_of, sample_value
from stream_nb.learners.counting import Extent, welford

PAIR_HEAD = np.dtype(
    [
        ("min_parent_count", "f8"),
        ("choosing", "i8"),  # Whether the parent with the best record stands for all.
        ("lossy", "i8"),  # Whether a seat or a parent was given up for want of memory.
        ("rows", "i8"),  # In use.
        ("columns", "i8"),
        ("max_seats", "i8"),
        ("review", "i8"),  # Whether some feature is due for one.
    ]
)
ROLE = np.dtype(
    [
        ("row", "i8"),
        ("column", "i8"),
        ("is_parent", "i8"),
        ("seats", "i8"),
        ("seen", "i8"),  # Numbers sampled, or categories that found no seat.
        ("due", "i8"),  # The count of those at which bins or seats are reviewed.
        ("record", "f8"),  # As a super-parent: hits, less those of naive Bayes on the same events.
    ]
)
SEAT = np.dtype([("row", "i8"), ("column", "i8")])

# Rows of `Event.marks`. The first two are by cell, and -1 where the cell has no such place in the table.
ROW, COLUMN = 0, 1
_LISTED, _TOTALS = 2, 3


class Pairs(NamedTuple):
    head: Records
    """[1] of PAIR_HEAD"""
    roles: Records
    """[features] of ROLE"""
    seats: Records
    """[slots] of SEAT"""
    table: Floats
    edges: Floats
    """[rows]: the lower edge of each bin."""
    sample: Floats
    """[rows, SAMPLE / BINS]: past values of a number, spread over its rows."""


@inlined
def place_cells(pairs: Pairs, event: Event, extent: Extent) -> None:
    """Mark each number and category with its row and column."""
    for cell in range(extent.categories):
        row = column = -1
        if cell < extent.numbers:
            role = pairs.roles[event.feature[cell]]
            row, column = role["row"], role["column"]
            if row >= 0:
                row += bin_of(pairs.edges, row, event.value[cell])
        elif event.slot[cell] >= 0:
            seat = pairs.seats[event.slot[cell]]
            row, column = seat["row"], seat["column"]
        event.marks[ROW, cell], event.marks[COLUMN, cell] = row, column


@inlined
def lacks_places(pairs: Pairs, event: Event, extent: Extent) -> bool:
    """Whether the table needs attention before a placed event is learned."""
    head = pairs.head[0]
    rows, columns = head["rows"], head["columns"]
    for cell in range(extent.categories):
        role = pairs.roles[event.feature[cell]]
        if event.marks[COLUMN, cell] < 0 and cell < extent.numbers:
            rows, columns = rows + BINS * role["is_parent"], columns + 3
        elif event.marks[COLUMN, cell] < 0 and role["seats"] < head["max_seats"]:
            rows, columns = rows + role["is_parent"], columns + 1 + (role["column"] < 0)
    return bool(head["review"] > 0 or rows > pairs.table.shape[0] or columns > pairs.table.shape[2])


@inlined
def _take(pairs: Pairs, rows: int, columns: int) -> tuple[int, int]:
    """Return the first of some unused rows and columns: -1 for none, and for both if there is no room."""
    head = pairs.head[0]
    row, column = head["rows"], head["columns"]
    if row + rows > pairs.table.shape[0] or column + columns > pairs.table.shape[2]:
        return -1, -1
    head["rows"], head["columns"] = row + rows, column + columns
    return row if rows else -1, column


@inlined
def _seat_cells(pairs: Pairs, event: Event, extent: Extent) -> bool:
    """Give places to the cells that lack them, and sample the numbers. Return whether any lacked one."""
    head, lacked = pairs.head[0], False
    for cell in range(extent.categories):
        role = pairs.roles[event.feature[cell]]
        placed = event.marks[COLUMN, cell] >= 0
        if cell < extent.numbers:
            if not placed:
                role["row"], role["column"] = _take(pairs, BINS * role["is_parent"], 3)
            if role["row"] >= 0:
                sample_value(pairs.sample, role["row"], role["seen"], event.value[cell])
                role["seen"] += 1
        elif not placed:
            if role["column"] < 0:
                role["column"] = _take(pairs, 0, 1)[1]
            if event.slot[cell] >= 0 and role["seats"] < head["max_seats"] and role["column"] >= 0:
                seat = pairs.seats[event.slot[cell]]
                seat["row"], seat["column"] = _take(pairs, role["is_parent"], 1)
                role["seats"] += seat["column"] >= 0
            else:
                role["seen"] += 1
        head["review"] |= role["seen"] >= role["due"]
        lacked |= not placed
    return lacked


@inlined
def count_pairs(pairs: Pairs, event: Event, extent: Extent, label: int, weight: float) -> None:
    """Learn the pairs of a placed event that `count_event` has learned."""
    if _seat_cells(pairs, event, extent):
        place_cells(pairs, event, extent)
    columns, listed = event.marks[_LISTED], 0
    for cell in range(extent.numbers, extent.categories):
        if event.marks[COLUMN, cell] >= 0:
            columns[listed] = event.marks[COLUMN, cell]
            event.marks[_TOTALS, listed] = pairs.roles[event.feature[cell]]["column"]
            listed += 1
    for parent in range(extent.categories):
        if event.marks[ROW, parent] < 0:
            continue
        line = pairs.table[event.marks[ROW, parent], label]
        for cell in range(extent.numbers):
            at = event.marks[COLUMN, cell]
            if at >= 0:
                line[at], line[at + 1], line[at + 2] = welford(
                    line[at], line[at + 1], line[at + 2], event.value[cell], weight
                )
        for child in range(listed):
            line[np.uint32(columns[child])] += weight
            line[np.uint32(event.marks[_TOTALS, child])] += weight
