"""Taking records apart into flat, named columns."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import repeat
from types import NoneType
from typing import Any, NamedTuple

import polars as pl
from pydantic_core import from_json

from stream_nb.contracts import NOT_TEXT
from stream_nb.limits import MAX_FIELDS, MAX_NESTING, MAX_RECORD_BYTES

RECORDS_AT_ONCE = 512
"""Few enough that their objects stay in the processor's cache, and the next ones reuse their memory."""
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
_JSON_KINDS = {list: "a list", str: "a string", bool: "true or false", NoneType: "null"}


@dataclass
class Cells:
    """Columns by dotted name, a row per record, and by row why a record is of no use."""

    scalars: dict[str, pl.Series] = field(default_factory=dict)
    tags: dict[str, pl.Series] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)


class _Column(NamedTuple):
    values: list[Any]
    types: set[type]


class _PastLimitError(Exception):
    pass


def table_cells(table: pl.DataFrame) -> Cells:
    """Return the columns of a table as text, Int64, Float64 or tags."""
    cells, columns = Cells(), table.get_columns()
    for column in columns:
        dtype, name = column.dtype, column.name
        if isinstance(dtype, pl.Struct):
            columns += [part.alias(f"{name}.{part.name}") for part in column.struct.unnest()]
        elif isinstance(dtype, pl.List | pl.Array):
            cells.tags[name] = _tag_column(column.to_list())
        elif dtype in (pl.String, pl.Int64, pl.Float64):
            cells.scalars[name] = column
        elif dtype == pl.Binary:
            cells.scalars[name] = column.bin.encode("hex")
        else:
            cells.scalars[name] = column.dt.to_string() if dtype.is_temporal() else column.cast(pl.String)
    return cells


def json_cells(
    records: Sequence[bytes | None], known: Collection[str], is_ignored: Callable[[str], bool]
) -> Cells:
    """Flatten JSON objects. `known` are the fields so far, which count towards the limit."""
    cells, names = Cells(), set(known)
    columns: defaultdict[str, _Column] = defaultdict(lambda: _Column([None] * len(records), set()))
    for start in range(0, len(records), RECORDS_AT_ONCE):
        faults: dict[int, str] = {}
        objects = _parse(records[start : start + RECORDS_AT_ONCE], faults)
        for name, (values, types) in _flatten(objects, names, is_ignored, cells.ignored, faults).items():
            columns[name].values[start : start + len(values)] = values
            columns[name].types.update(types)
        cells.faults |= {start + index: reason for index, reason in faults.items()}
    for name, (values, types) in columns.items():
        if list in types:
            cells.tags[name] = _tag_column(values)
            values = [None if type(value) is list else value for value in values]
        cells.scalars[name] = _scalar_column(values, types - {list, dict, NoneType})
    return cells


def _parse(records: Sequence[Any], faults: dict[int, str]) -> list[dict[str, Any]]:
    """Return an object for each record, an empty one where it has none. Python runs only for those."""
    parsed: Iterator[Any] = iter(records)
    if max(map(len, filter(None, records)), default=0) > MAX_RECORD_BYTES:
        parsed = (None if len(record or b"") > MAX_RECORD_BYTES else record for record in records)
    objects: list[Any] = []
    while len(objects) < len(records):
        try:
            objects.extend(map(from_json, parsed))
        except (TypeError, ValueError) as error:
            faults[len(objects)] = _cause(records[len(objects)], str(error))
            objects.append({})
    if set(map(type, objects)) != {dict}:
        for index, value in enumerate(objects):
            if type(value) is not dict:
                faults[index] = f"it is {_JSON_KINDS.get(type(value), 'a number')}, not a JSON object"
                objects[index] = {}
    return objects


def _cause(record: bytes | None, complaint: str) -> str:
    if record is None:
        return "it is a tombstone, with no value"
    if len(record) > MAX_RECORD_BYTES:
        return f"it is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"
    if record.decode(errors="ignore").encode() != record:
        return NOT_TEXT
    if "recursion limit" in complaint:
        return TOO_DEEP
    return f"it is not valid JSON ({complaint.replace('line 1 ', '')})"


def _flatten(
    objects: list[dict[str, Any]],
    known: set[str],
    is_ignored: Callable[[str], bool],
    ignored: set[str],
    faults: dict[int, str],
) -> dict[str, _Column]:
    """Return the objects' columns, and add those that have a value to `known`."""
    with suppress(_PastLimitError):
        columns = _columns(objects, is_ignored, ignored)
        if len(known) + len(columns.keys() - known) <= MAX_FIELDS:
            known.update(name for name, column in columns.items() if column.types - {dict, NoneType})
            return columns
    return _columns(list(_within_limits(objects, known, is_ignored, faults)), is_ignored, ignored)


def _columns(
    objects: list[dict[str, Any]], is_ignored: Callable[[str], bool], ignored: set[str]
) -> dict[str, _Column]:
    """Flatten a column at a time, which keeps the work per value out of Python's loop."""
    columns: dict[str, _Column] = {}
    levels: list[tuple[str, list[Any], int]] = [("", objects, 1)]
    for prefix, level, depth in levels:
        keys = sorted(set[str]().union(*level))
        ignored.update(filter(is_ignored, (prefix + key for key in keys)))
        keys = [key for key in keys if prefix + key not in ignored]
        if depth > MAX_NESTING or len(columns) + len(keys) > MAX_FIELDS or len(levels) > MAX_FIELDS:
            raise _PastLimitError
        for key in keys:
            name, values = prefix + key, list(map(dict.get, level, repeat(key)))
            types = set(map(type, values))
            if types == {dict}:
                levels.append((name + ".", values, depth + 1))
                continue
            if dict in types:
                levels.append((name + ".", [v if type(v) is dict else {} for v in values], depth + 1))
                values = [None if type(value) is dict else value for value in values]
            if name in columns:  # Both {"a.b": 1} and {"a": {"b": 1}} occur.
                values = [b if a is None else a for a, b in zip(columns[name].values, values, strict=True)]
                types |= columns[name].types
            columns[name] = _Column(values, types)
    return columns


def _within_limits(
    objects: list[dict[str, Any]], known: set[str], is_ignored: Callable[[str], bool], faults: dict[int, str]
) -> Iterator[dict[str, Any]]:
    """Flatten an object at a time, and empty those that pass a limit."""
    for index, nested in enumerate(objects):
        try:
            flat = dict(_leaves(nested, "", 1, is_ignored))
        except _PastLimitError:
            faults[index], flat = TOO_DEEP, {}
        new = flat.keys() - known
        if len(known) + len(new) > MAX_FIELDS:
            faults[index] = (
                f"its field {max(new)[:80]!r} is past the limit of {MAX_FIELDS:,} field names; "
                "--ignore an object whose keys are data"
            )
            flat = {}
        known.update(flat)
        yield flat


def _leaves(
    nested: dict[str, Any], prefix: str, depth: int, is_ignored: Callable[[str], bool]
) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise _PastLimitError
    for key, value in nested.items():
        if value is None or is_ignored(prefix + key):
            continue
        if type(value) is dict:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1, is_ignored)
        else:
            yield prefix + key, value


def _scalar_column(values: list[Any], types: set[type]) -> pl.Series:
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean).cast(pl.String)
    if types <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Int64 if types == {int} else pl.Float64, strict=False)
        # A long integer must keep all its digits.
        if int not in types or (numbers.null_count() == values.count(None) and numbers.lt(1e15).all()):
            return numbers
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _tag_column(values: list[Any]) -> pl.Series:
    sets = [sorted(set(_tags(value, ""))) if value and type(value) is list else None for value in values]
    flat = pl.Series([tag for tags in sets if tags for tag in tags], dtype=pl.String)
    lengths = pl.Series([len(tags) if tags else None for tags in sets], dtype=pl.Int64)
    # Slices of one flat column: polars builds a column from Python lists a hundred times more slowly.
    spans = pl.DataFrame({"start": lengths.fill_null(0).cum_sum() - lengths, "length": lengths})
    return spans.select(pl.lit(flat.implode()).first().list.slice("start", "length")).to_series()


def _tags(value: Any, prefix: str) -> Iterator[str]:
    """Yield the tags in a list. An object in it gives `key=value` tags."""
    if type(value) is list:
        for item in value:
            yield from _tags(item, prefix)
    elif type(value) is dict:
        for key, item in value.items():
            yield from _tags(item, f"{prefix}{key}=")
    elif type(value) is str:
        if tag := value.strip():
            yield prefix + tag
    elif value is not None and value == value:
        yield prefix + str(value).lower().removesuffix(".0")
