"""From a batch of records to a frame of events or of late labels."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from stream_nb.archive import State
from stream_nb.contracts import Batch, Fault, Key
from stream_nb.decoding.cells import Cells, json_cells, table_cells
from stream_nb.decoding.classes import TOO_MANY_CLASSES, Classes
from stream_nb.decoding.roles import KIND_NAMES, Roles
from stream_nb.decoding.times import read_times
from stream_nb.decoding.values import read_categories, read_columns, read_ids, read_numbers
from stream_nb.errors import StreamNbError
from stream_nb.events import Rejected
from stream_nb.limits import MAX_FIELDS, MAX_NAME_LENGTH
from stream_nb.spelling import folded, suggestion


@dataclass(frozen=True)
class Decoded:
    """The usable records of a batch, as `Arrivals.events` describes them, and the faults of the rest."""

    batch: Batch
    rows: pl.DataFrame
    faults: dict[int, str]
    names: list[str]
    """Every field in the batch, blank ones too."""

    @property
    def rejected(self) -> list[Rejected]:
        batch, faults = self.batch, sorted(self.faults.items())
        return [Rejected(batch.place(index), Fault(reason, batch.raw(index))) for index, reason in faults]

    @property
    def keys(self) -> Sequence[Key] | None:
        """The key of each usable record."""
        keys = self.batch.keys
        return [keys[index] for index in self.rows["record"]] if keys and self.faults else keys


class Decoder:
    """Types the fields of records. It remembers only which fields and classes there are."""

    def __init__(self, roles: Roles, state: State | None = None) -> None:
        self.roles = roles
        self.fields: dict[str, str] = state["fields"] if state else {}
        """Each field so far, and the first letters of its columns. Replaced, never changed in place."""
        self.classes = Classes(state["classes"] if state else ())
        self.classes.add(filter(None, [roles.expired_label]))
        self._options = roles.named
        self._declared = {folded(name): name for name in self._options}
        self._is_ignored = lru_cache(4 * MAX_FIELDS)(self._lies_in_ignored_field)

    def state(self) -> State:
        return {"fields": self.fields, "classes": self.classes.names}

    def events(self, batch: Batch) -> Decoded:
        """Decode events."""
        cells = self._cells(batch, self.roles.in_events)
        features = list(self._features(cells.scalars))
        features += [tags.alias(f"t:{name}") for name, tags in cells.tags.items() if self._is_feature(name)]
        decoded = self._decoded(batch, cells, self.roles.time, features)
        self._remember(decoded.rows)
        return decoded

    def labels(self, batch: Batch) -> Decoded:
        """Decode late labels."""
        time = self.roles.label_time or self.roles.time
        return self._decoded(batch, self._cells(batch, self.roles.in_labels), time, [])

    def _cells(self, batch: Batch, needed: list[str]) -> Cells:
        if not isinstance(batch.records, pl.DataFrame):
            cells = json_cells(batch.records, self.fields, self._is_ignored)
            cells.scalars = _respelled(cells.scalars, self._declared)
            return cells
        cells = table_cells(batch.records)
        # Tomorrow's export may spell its header in another case.
        header = {folded(name) for name in cells.scalars}
        earlier = {folded(name): name for name in self.fields} if len(header) == len(cells.scalars) else {}
        cells.scalars = _respelled(cells.scalars, earlier | self._declared)
        for name in needed:
            if name not in cells.scalars and len(batch.ids):
                raise StreamNbError(
                    f"{batch.place(0)['file']} has no field {name!r} (--{self._options[name]}): "
                    + suggestion(name, cells.scalars)
                )
        return cells

    def _features(self, scalars: dict[str, pl.Series]) -> Iterator[pl.Series]:
        undeclared = [name for name in scalars if name not in self._options and self._is_feature(name)]
        typed = dict(zip(undeclared, read_columns([scalars[name] for name in undeclared]), strict=True))
        for name, column in scalars.items():
            option = self._options.get(name)
            if name in typed:
                parts = zip("nc", typed[name], strict=True)
                yield from (part.alias(f"{kind}:{name}") for kind, part in parts if part is not None)
            elif option == "numeric":
                yield read_numbers(column).alias(f"n:{name}")
            elif option == "categorical":
                yield read_categories(column).alias(f"c:{name}")
            elif option == "text":
                yield column.cast(pl.String).str.normalize("NFC").alias(f"c:{name}")

    def _decoded(self, batch: Batch, cells: Cells, time: str | None, features: list[pl.Series]) -> Decoded:
        count = len(batch.ids)
        blank = pl.Series([None], dtype=pl.String).new_from_index(0, count)
        ids, labels, times = (
            cells.scalars.get(name or "", blank) if name else blank
            for name in (self.roles.id, self.roles.label, time if self.roles.joined else None)
        )
        has_ids = self.roles.id and (self.roles.are_required or self.roles.id in cells.scalars)
        has_times = times.null_count() < count
        rows = pl.DataFrame(
            [
                (read_ids(ids) if has_ids else batch.ids).alias("id"),
                read_categories(labels).alias("label"),
                (read_times(times, self.roles.time_format) if has_times else blank.cast(pl.Float64)).alias(
                    "time"
                ),
                pl.Series("record", np.arange(count)),
                *(column for column in features if column.null_count() < count),
            ]
        )
        faults = self._faults(rows, cells, times) | _totals(batch, rows["label"]) | cells.faults
        faults |= {index: fault.reason for index, fault in batch.faults.items()}
        rows = _without(rows, faults)
        spelled, surplus = self.classes.admit(rows["label"])
        faults |= dict.fromkeys(rows["record"].gather(surplus), TOO_MANY_CLASSES)
        rows = rows.replace_column(1, spelled)
        return Decoded(
            batch,
            _without(rows, faults) if len(surplus) else rows,
            faults,
            [*cells.scalars, *cells.tags, *cells.ignored],
        )

    def _faults(self, rows: pl.DataFrame, cells: Cells, times: pl.Series) -> dict[int, str]:
        checks = {
            f"its {name} is longer than the limit of {MAX_NAME_LENGTH:,} characters": (
                rows[name].str.len_chars() > MAX_NAME_LENGTH
            )
            for name in (("label", "id") if self.roles.id in cells.scalars else ("label",))
        }
        if self.roles.label in cells.tags:
            checks[f"its label {self.roles.label!r} is a list"] = cells.tags[self.roles.label].is_not_null()
        if self.roles.joined:
            checks[f"it has no {self.roles.id!r} to be joined by"] = rows["id"].is_null()
        faults = {index: reason for reason, failed in checks.items() for index in failed.arg_true()}
        if rows["time"].null_count() > times.null_count():
            unread = rows["time"].is_null() & read_categories(times).is_not_null()
            for index in unread.arg_true():
                faults[index] = (
                    f"its time {str(times[index])[:40]!r} is unreadable or ambiguous; write ISO 8601 or an "
                    "epoch value, or pass a --time-format such as '%d/%m/%Y %H:%M:%S'"
                )
        return faults

    def _remember(self, rows: pl.DataFrame) -> None:
        news: dict[str, str] = {}
        for column in rows:
            kind, _, name = column.name.partition(":")
            kinds = news.get(name, self.fields.get(name, ""))
            if kind in KIND_NAMES and kind not in kinds and column.null_count() < len(column):
                news[name] = "".join(sorted(kinds + kind))
        if news:
            self.fields = self.fields | news

    def _is_feature(self, name: str) -> bool:
        return self._options.get(name) in (None, *Roles.LISTS) and not self._is_ignored(name)

    def _lies_in_ignored_field(self, name: str) -> bool:
        path = folded(name) + "."
        wanted = (folded(other) + "." for other, option in self._options.items() if option != "ignore")
        return any(path.startswith(folded(ignored) + ".") for ignored in self.roles.ignore) and not any(
            other.startswith(path) for other in wanted
        )


def _totals(batch: Batch, labels: pl.Series) -> dict[int, str]:
    """Find the rows that a spreadsheet adds below its data."""
    if not isinstance(batch.records, pl.DataFrame) or not labels.has_nulls():
        return {}
    first = batch.records.to_series()
    if first.dtype != pl.String:
        return {}
    is_total = labels.is_null() & first.str.contains(r"(?i)^\s*(grand |sub)?(totals?|sum):?\s*$")
    return dict.fromkeys(is_total.arg_true(), "it is a row of totals, not an event")


def _without(rows: pl.DataFrame, faults: Collection[int]) -> pl.DataFrame:
    return rows.filter(~rows["record"].is_in(list(faults))) if faults else rows


def _respelled(columns: dict[str, pl.Series], spellings: Mapping[str, str]) -> dict[str, pl.Series]:
    """Rename the columns that differ from a known name only in letter case. The exact name wins."""
    result: dict[str, pl.Series] = {}
    for name, column in columns.items():
        known = spellings.get(folded(name), name)
        if known in result:
            first, second = (column, result[known]) if name == known else (result[known], column)
            column = first.cast(pl.String).fill_null(second.cast(pl.String))
        result[known] = column
    return result
