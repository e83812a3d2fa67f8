"""Typing cells. Each value is typed alone, so no result depends on its neighbours in a batch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_nb.distinct import factorize

_MISSING = r"|(?i:null|n/a)|[-+]?(?:NaN|nan|[Ii]nf|Infinity)|#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
_BOOLEAN = r"(?i:true|false)"
# A leading zero, or more digits than a float keeps, marks a code such as a zip or a card number.
_CODE = r"[-+]?0[0-9]+|[0-9]{16,}"
_GROUPED = r"[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]+)?"
_DECIMAL_COMMA = r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+),[0-9]+"
_AMOUNT = rf"(?:[$€£¥₹] ?)?-?(?:{_GROUPED}|{_DECIMAL_COMMA}|[0-9]*\.?[0-9]+)(?: ?[$€£¥₹%])?"
_DRESSED = rf"[-+]?{_AMOUNT}|{_AMOUNT}-|\({_AMOUNT}\)"

# The texts that a plain cast might read wrongly, among those that it does and does not take for numbers.
_ODD_NUMBER = rf"^(?:{_CODE})$|^[-+]?[a-zA-Z]"
_ODD_WORD = rf"^\s|\s$|[^\x00-\x7f]|^(?:{_MISSING}|True|TRUE|False|FALSE|{_DRESSED})$"


class Values(NamedTuple):
    """A column as typed. A missing value is null in both parts, and a part with no value is None."""

    numbers: pl.Series | None
    categories: pl.Series | None


def _whole(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(f"^(?:{pattern})$")


def _undressed(text: pl.Expr) -> pl.Expr:
    """The value of an amount with a currency sign, thousands marks, a decimal comma or a ledger's minus."""
    digits = text.str.replace_all(r"[^0-9.,]", "")
    size = (
        pl.when(_whole(digits, _GROUPED))
        .then(digits.str.replace_all(",", ""))
        .when(digits.str.contains(","))
        .then(digits.str.replace_all(r"\.", "").str.replace(",", "."))
        .otherwise(digits)
        .cast(pl.Float64, strict=False)
    )
    return pl.when(text.str.contains(r"[-(]")).then(-size).otherwise(size)


def _read_carefully(texts: pl.Series) -> pl.DataFrame:
    """Return the `number` or the `category` that each text stands for."""
    word, plain, number = pl.col("word"), pl.col("plain"), pl.col("number")
    cast = plain.cast(pl.Float64, strict=False)
    return (
        pl.LazyFrame({"word": texts.str.normalize("NFC").str.strip_chars().str.replace_all(r"\p{Zs}", " ")})
        .with_columns(plain=word.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"]))
        .with_columns(
            number=pl.when(_whole(plain, _CODE))
            .then(None)
            .when(cast.is_finite())
            .then(cast)
            .when(_whole(plain, _DRESSED))
            .then(_undressed(plain))
        )
        .select(
            number,
            category=pl.when(number.is_not_null() | _whole(word, _MISSING))
            .then(None)
            .when(_whole(word, _BOOLEAN))
            .then(word.str.to_lowercase())
            .otherwise(word),
        )
        .collect()
    )


def _read_texts(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the number and the category of each text. A plain cast does for all but the odd ones."""
    numbers = texts.cast(pl.Float64, strict=False)
    is_word, values = numbers.is_null(), numbers.to_numpy()
    words, is_odd = texts.set(~is_word, None), np.zeros(len(texts), bool)
    may_be_code = ~is_word & pl.Series(~(values > np.floor(values)))  # A fraction is surely a number.
    for pattern, among in (_ODD_WORD, is_word & texts.is_not_null()), (_ODD_NUMBER, may_be_code):
        if among.any():
            is_odd[among.to_numpy()] = texts.filter(among).str.contains(pattern).to_numpy()
    odd = np.flatnonzero(is_odd)
    if len(odd):
        careful = _read_carefully(texts.gather(odd))
        numbers.scatter(odd, careful["number"])
        words.scatter(odd, careful["category"])
    return numbers, words


def read_columns(columns: Sequence[pl.Series]) -> list[Values]:
    """Split each of a batch's columns into its numbers and its categories."""
    is_typed = [c.dtype == pl.Float64 or (c.dtype == pl.Int64 and c.lt(10**15).all()) for c in columns]
    texts = [column.cast(pl.String) for column, typed in zip(columns, is_typed, strict=True) if not typed]
    from_texts = _read_text_columns(texts)
    return [
        _finite(column) if typed else next(from_texts)
        for column, typed in zip(columns, is_typed, strict=True)
    ]


def _finite(column: pl.Series) -> Values:
    numbers = column.cast(pl.Float64)
    is_finite = numbers.is_finite()
    numbers = numbers if is_finite.all() else numbers.set(~is_finite, None)
    return Values(numbers if numbers.null_count() < len(numbers) else None, None)


def _read_text_columns(columns: list[pl.Series]) -> Iterator[Values]:
    distinct, codes, bounds = factorize(columns)
    numbers, words = _read_texts(distinct)
    values = numbers.to_numpy()
    is_word, is_kept = words.is_not_null().to_numpy(), words.eq_missing(distinct).to_numpy()
    for column, own, (start, end) in zip(columns, codes, pairwise(bounds), strict=True):
        is_blank = np.isnan(values[start:end])
        own_numbers = (
            None if is_blank.all() else pl.Series(values.take(own), nan_to_null=bool(is_blank.any()))
        )
        own_words = None
        if is_word[start:end].any():
            own_words = column if is_kept[start:end].all() else words.gather(own)
        yield Values(own_numbers, own_words)


def read_values(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split one column into its numbers and its categories. A missing value is null in both."""
    numbers, words = read_columns([cells])[0]
    return (
        _nothing(cells, pl.Float64) if numbers is None else numbers,
        _nothing(cells, pl.String) if words is None else words,
    )


def read_numbers(cells: pl.Series) -> pl.Series:
    """Read a column declared numeric: a code or a number with a unit counts, any other word is missing."""
    numbers, words = read_values(cells)
    if words.null_count() == len(words):
        return numbers
    bare = words.str.replace(r"\s*[\p{L}°][\p{L}°/²³]*$", "").str.replace(r"^([-+]?)0+([0-9])", "${1}${2}")
    return numbers.fill_null(bare.cast(pl.Float64, strict=False)).fill_null(read_values(bare)[0])


def read_categories(cells: pl.Series) -> pl.Series:
    """Read a column of labels or declared categories: `1`, `1.0` and `"1"` are all "1"."""
    distinct, codes, _ = factorize([texts := cells.cast(pl.String)])
    numbers, words = _read_texts(distinct)
    words = words.fill_null(_spelled(numbers)) if numbers.null_count() < len(numbers) else words
    return texts if words.equals(distinct) else words.gather(codes[0])


def read_ids(cells: pl.Series) -> pl.Series:
    """Read ids as written, except that a whole number loses its `.0`."""
    ids = cells.fill_nan(None) if cells.dtype == pl.Float64 else cells
    ids = ids.cast(pl.String).str.strip_chars()
    if ids.str.ends_with(".0").any():
        ids = ids.str.replace(r"^(-?[0-9]+)\.0$", "${1}")
    return ids.set(ids == "", None)


def _spelled(numbers: pl.Series) -> pl.Series:
    return numbers.set(numbers == 0, 0).cast(pl.String).str.strip_suffix(".0")  # Minus zero is zero.


def _nothing(like: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    return pl.Series(like.name, [None], dtype).new_from_index(0, len(like))
