"""Columns of a data frame as cells, with no Python per row unless a column mixes types."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.distinct import factorize
from stream_nb.learners.batch import Feature, Floats, Integers
from stream_nb.learners.counting import CATEGORY, NUMBER, TOKENS
from stream_nb.learners.keys import string_keys, word_keys
from stream_nb.learners.kinds import Kinds

type Column = pl.Series | NDArray[Any] | list[Any]
"""An array must hold numbers; a list may hold anything."""


class Encoded(NamedTuple):
    """Cells, with the feature of each column still as a name and a kind."""

    features: list[Feature]
    values: Floats
    tokens: Floats


def encode(columns: Iterable[tuple[Hashable, Column]], rows: int, kinds: Kinds) -> Encoded:
    encoder = _Encoder(rows, kinds)
    for name, column in columns:
        encoder.add(name, column)
    return encoder.finish()


def _bytes_of(strings: pl.Series) -> tuple[bytes, Integers]:
    lengths = strings.str.len_bytes().to_numpy()
    if strings.has_nulls():
        lengths = np.where(np.isnan(lengths), -1, lengths)
    return strings.str.join("").item().encode(), lengths.astype(np.int64)


def _tag_keys(lists: pl.Series) -> tuple[Floats, Floats]:
    """Return where each list's run of keys starts, and the runs: sorted, and with no key twice."""
    keys = string_keys(*_bytes_of(lists.explode(empty_as_null=False, keep_nulls=False)))
    rows = np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).to_numpy())
    pairs = pl.DataFrame({"row": rows, "key": keys}).drop_nans().unique().sort("row", "key")
    rows = pairs["row"].to_numpy()
    sizes = np.bincount(rows, minlength=len(lists))
    tokens = np.full(len(rows) + len(lists), np.nan)
    tokens[np.arange(len(rows)) + rows] = pairs["key"].to_numpy()
    return np.where(sizes > 0, np.cumsum(sizes + 1) - sizes - 1, np.nan), tokens


class _Encoder:
    def __init__(self, rows: int, kinds: Kinds) -> None:
        self._rows, self._kinds = rows, kinds
        self._ready: dict[Feature, NDArray[Any]] = {}
        self._categories: list[tuple[Feature, pl.Series]] = []  # Hashed together: a polars call is dear.
        self._tokens = [np.empty(0)]

    def add(self, name: Hashable, column: Column) -> None:
        if isinstance(column, pl.Series):
            self._add_series(name, column)
        elif isinstance(column, list):
            self._add_values(name, column)
        elif self._kinds.reading(name, float)[0] == NUMBER:
            self._put((name, NUMBER), column)
        else:
            self._add_series(name, pl.Series(column))

    def finish(self) -> Encoded:
        values = np.empty((len(self._ready) + len(self._categories), self._rows))
        for position, column in enumerate(self._ready.values()):
            values[position] = column
        if self._categories:
            distinct, codes, _ = factorize([series for _, series in self._categories])
            string_keys(*_bytes_of(distinct)).take(codes, out=values[len(self._ready) :], mode="clip")
        features = [*self._ready, *(feature for feature, _ in self._categories)]
        return Encoded(features, values, np.concatenate(self._tokens))

    def _put(self, feature: Feature, column: NDArray[Any]) -> None:
        # A declaration can make one feature of two columns, of which a row sets at most one.
        self._ready[feature] = np.fmax(self._ready[feature], column) if feature in self._ready else column

    def _add_series(self, name: Hashable, series: pl.Series) -> None:
        if series.null_count() == self._rows:
            return
        dtype = series.dtype
        if dtype == pl.String:
            self._add_strings(name, series)
        elif dtype.is_numeric() and self._kinds.reading(name, float)[0] == NUMBER:
            numbers = series if dtype == pl.Float64 else series.cast(pl.Float64)
            self._put((name, NUMBER), numbers.to_numpy())
        elif dtype == pl.Boolean and self._kinds.reading(name, bool)[0] == NUMBER:
            self._add_series(name, series.cast(pl.Float64))
        elif dtype.is_integer() or dtype in (pl.Boolean, pl.Categorical, pl.Enum):
            self._add_strings(name, series.cast(pl.String))
        elif dtype.is_float() and self._kinds.reading(name, float)[0] == CATEGORY:
            distinct, positions = np.unique(series.to_numpy(), return_inverse=True)
            keys = np.array(list(map(self._kinds.reading(name, float)[1], distinct.tolist())))
            self._put((name, CATEGORY), keys[positions])
        elif dtype == pl.List(pl.String):
            self._add_tokens(name, *_tag_keys(series))
        else:
            self._add_each(name, series.to_list())

    def _add_strings(self, name: Hashable, strings: pl.Series) -> None:
        kind = self._kinds.reading(name, str)[0]
        if kind == CATEGORY:
            self._categories.append(((name, CATEGORY), strings))
        elif kind == TOKENS:
            self._add_tokens(name, *word_keys(*_bytes_of(strings)))
        else:
            self._add_each(name, strings.to_list())

    def _add_values(self, name: Hashable, values: list[Any]) -> None:
        if set(map(type, values)) <= {str, type(None)}:
            try:
                return self._add_series(name, pl.Series(values, dtype=pl.String))
            except UnicodeEncodeError:  # polars holds no lone surrogates.
                pass
        return self._add_each(name, values)

    def _add_each(self, name: Hashable, values: Sequence[Any]) -> None:
        readings = {of: self._kinds.reading(name, of) for of in set(map(type, values))}
        columns = {kind: np.full(self._rows, np.nan) for kind, _ in readings.values()}
        tokens: list[float] = []
        for row, value in enumerate(values):
            kind, convert = readings[type(value)]
            columns[kind][row] = append_run(tokens, convert(value)) if kind == TOKENS else convert(value)
        if TOKENS in columns:
            self._add_tokens(name, columns.pop(TOKENS), np.array(tokens))
        for kind, column in columns.items():
            self._put((name, kind), column)

    def _add_tokens(self, name: Hashable, starts: Floats, tokens: Floats) -> None:
        self._put((name, TOKENS), starts + sum(map(len, self._tokens)))
        self._tokens.append(tokens)


def append_run(tokens: list[float], keys: list[float]) -> float:
    """Add a run of keys to `tokens`, and return the cell that stands for it."""
    start = len(tokens)
    tokens += keys
    tokens.append(np.nan)
    return start if keys else np.nan
