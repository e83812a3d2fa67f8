"""Decoded records, as the stages hand them on."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.contracts import Fault

type Indices = NDArray[np.int64]
type Codes = NDArray[np.int32]
"""Indices into a list of classes, with -1 for none."""

LABEL_COLUMNS = pl.Schema({"id": pl.String, "label": pl.String, "time": pl.Float64, "before": pl.Int64})
NO_EVENTS = pl.Schema(
    {"id": pl.String, "label": pl.String, "time": pl.Float64, "record": pl.Int64}
).to_frame()


@dataclass(frozen=True)
class Rejected:
    """A record that is set aside as a dead letter."""

    place: dict[str, str | int]
    fault: Fault

    def letter(self) -> dict[str, Any]:
        """Return the dead letter as a JSON object."""
        letter, raw = {**self.place, "reason": self.fault.reason}, self.fault.raw
        try:
            return {**letter, "raw": None if raw is None else raw.decode()}
        except UnicodeDecodeError:
            return {**letter, "raw_base64": base64.b64encode(raw or b"").decode()}

    def __str__(self) -> str:
        return f"{describe_place(self.place)}: {self.fault.reason}"


@dataclass(frozen=True)
class Arrivals:
    """What one turn of the loop takes in."""

    events: pl.DataFrame
    """A row per accepted event: `id`, `label`, `time`, its `record` index in the batch, and the features.

    A field's numbers are in the column `n:FIELD`, its categories in `c:FIELD` and its tags in `t:FIELD`.
    """
    labels: pl.DataFrame = field(default_factory=LABEL_COLUMNS.to_frame)
    """A row per late label. It arrives `before` the event in that row, or after them all."""

    def split(self, most: int) -> Iterator[Arrivals]:
        """Yield the same arrivals in parts of at most `most` events."""
        events, labels = self.events, self.labels
        while events.height > most:
            due = int((labels["before"] < most).sum())
            yield Arrivals(events.head(most), labels.head(due))
            events, labels = events.slice(most), labels.slice(due).with_columns(pl.col("before") - most)
        yield Arrivals(events, labels)


@dataclass(frozen=True)
class Predicted:
    """Events, with everything about their prediction that is needed when their labels come."""

    events: pl.DataFrame
    guesses: Codes
    """[event, 3]: the model's decision, then those of the majority and previous-label baselines."""
    proba: NDArray[np.float64]
    """[event, class], NaN for a class that was not yet known."""
    scores: NDArray[np.float32]
    """[event, width]: what the learner needs to learn late, padded with NaN."""

    def __len__(self) -> int:
        return len(self.guesses)

    def take(self, rows: Indices | slice) -> Predicted:
        return Predicted(self.events[rows], self.guesses[rows], self.proba[rows], self.scores[rows])

    @staticmethod
    def join(parts: Sequence[Predicted]) -> Predicted:
        """Put parts under one another. Later ones may know more fields and classes."""
        if len(parts) == 1:
            return parts[0]
        return Predicted(
            pl.concat([part.events for part in parts], how="diagonal", rechunk=True),
            np.concatenate([part.guesses for part in parts]),
            _stacked([part.proba for part in parts]),
            _stacked([part.scores for part in parts]),
        )


def _stacked(tables: list[NDArray[Any]]) -> NDArray[Any]:
    width = max(table.shape[1] for table in tables)
    return np.concatenate([_widened(table, width) for table in tables])


def _widened(table: NDArray[Any], width: int) -> NDArray[Any]:
    added = width - table.shape[1]
    return np.pad(table, ((0, 0), (0, added)), constant_values=np.nan) if added else table


def features_of(events: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in events if ":" in column.name])


def describe_place(place: dict[str, str | int]) -> str:
    return ", ".join(f"{key} {value}" for key, value in place.items())
