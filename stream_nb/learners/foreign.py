"""The frames and series of pandas, polars and arrow, as the `*_many` methods take and give them."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.learners.batch import Floats
from stream_nb.learners.counting import NUMBER
from stream_nb.learners.frames import Column, Encoded, encode
from stream_nb.learners.kinds import Kinds, is_missing


def _library(data: Any) -> str:
    """Name the library that an object's class, or a class that it extends, comes from."""
    homes = (parent.__module__.partition(".")[0] for parent in type(data).__mro__)
    return next((home for home in homes if home in ("pandas", "polars", "pyarrow")), "")


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _pandas_column(series: Any) -> Column:
    column: Column
    if _is_plain_number(series.dtype):
        column = series.to_numpy()
    elif getattr(series.dtype, "storage", None) == "pyarrow":
        column = pl.Series(series)
    else:
        column = series.astype(object).to_numpy(na_value=None).tolist()
    return column


def encode_frame(frame: Any, kinds: Kinds) -> Encoded:
    library = _library(frame)
    if not library or len(getattr(frame, "shape", ())) != 2:
        raise TypeError(
            f"X must be a pandas or polars DataFrame or an arrow Table, not {type(frame).__name__}"
        )
    if library != "pandas":
        return encode(pl.DataFrame(frame).to_dict().items(), len(frame), kinds)
    if not frame.columns.is_unique:
        raise ValueError(
            f"X has two columns named {frame.columns[frame.columns.duplicated()][0]!r}: rename one"
        )
    features = [(name, kinds.reading(name, float)[0]) for name in frame.columns.tolist()]
    if all(kind == NUMBER for _, kind in features) and all(map(_is_plain_number, frame.dtypes)):
        # pandas keeps numbers column by column, as cells are, so this seldom copies.
        return Encoded(features, np.ascontiguousarray(frame.to_numpy(float).T), np.empty(0))
    return encode(((name, _pandas_column(series)) for name, series in frame.items()), len(frame), kinds)


def frame_like(frame: Any, proba: Floats, classes: list[Hashable]) -> Any:
    """Return the probabilities as a frame of the same library as `frame`."""
    if _library(frame) == "pandas":  # river's way would copy them, and costs as much as 5,000 rows.
        return sys.modules["pandas"].DataFrame(proba, frame.index, classes, copy=False)
    from river.utils.dataframe import into_frame, to_native_frame

    return to_native_frame(dict(zip(classes, proba.T, strict=True)), like=into_frame(frame))


def encode_labels(y: Any) -> tuple[NDArray[np.int32], list[Hashable]]:
    """Return each label's index among the distinct ones, or -1 if it is missing, and the distinct ones."""
    library = _library(y)
    if library == "pandas":
        codes, distinct = y.factorize()
        labels = distinct.tolist()
    elif library or (isinstance(y, np.ndarray) and y.dtype.kind in "biuf"):
        series = pl.Series(y)
        series = series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Null) else series
        distinct = series.unique().sort()
        codes, labels = distinct.search_sorted(series).to_numpy(), distinct.to_list()
    else:
        index: dict[Hashable, int] = {}
        codes = np.array([index.setdefault(label, len(index)) for label in y], np.int64)
        labels = list(index)
    usable = [-1 if is_missing(label) else at for at, label in enumerate(labels)]
    return np.array([*usable, -1], np.int32)[codes], labels
