"""Reading the time field."""

import polars as pl

_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
_CLOCKS = (" %H:%M:%S%.f%#z", " %H:%M:%S%.f", " %H:%M", " %H:%M%#z", "", " %I:%M:%S %p", " %I:%M %p")
_FORMATS = (*(date + clock for date in _DATES for clock in _CLOCKS), "%Y%m%d %H%M%S%#z", "%Y%m%d %H%M%S")
_WITHOUT_T = {f"{digit}T": f"{digit} " for digit in range(10)}

# As seconds this is the year 5138, and as milliseconds 1973: a larger value is in a finer unit.
_LARGEST_SECONDS = 1e11


def read_times(cells: pl.Series, time_format: str | None) -> pl.Series:
    """Return seconds since 1970, null where a cell is unreadable. A time with no zone is UTC."""
    if time_format:
        return _parsed(cells.cast(pl.String).str.strip_chars(), time_format)
    if cells.dtype != pl.String:
        return _in_seconds(cells.cast(pl.Float64))
    texts = cells.str.strip_chars()
    seconds = _in_seconds(texts.cast(pl.Float64, strict=False))
    texts = texts.set(seconds.is_not_null(), None).str.replace_many(_WITHOUT_T).str.strip_suffix(" UTC")
    for known_format in _FORMATS:
        unread = (seconds.is_null() & texts.is_not_null()).arg_true()
        if unread.is_empty():
            break
        seconds.scatter(unread, _parsed(texts.gather(unread), known_format))
    return seconds


def _parsed(texts: pl.Series, time_format: str) -> pl.Series:
    return texts.str.to_datetime(time_format, strict=False, time_unit="us", cache=False).dt.epoch("us") / 1e6


def _in_seconds(epochs: pl.Series) -> pl.Series:
    for _finer_unit in ("ms", "µs", "ns"):
        epochs = epochs.zip_with(epochs.abs() < _LARGEST_SECONDS, epochs / 1000)
    return epochs.set(~(epochs.abs() < _LARGEST_SECONDS), None)
