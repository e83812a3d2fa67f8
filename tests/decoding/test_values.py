import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.decoding.times import read_times
from stream_nb.decoding.values import read_categories, read_ids, read_numbers, read_values

READINGS = {
    7995: ["7995", " 7995 ", "7995.0", "7.995e3", "7,995", "7 995", "7'995", "$7,995", "+7995", "\uff17995"],
    12.5: ["12.5", "12.50", "12,5", "12.5%", "12,50 €"],
    -1234.5: ["-1234.5", "\u22121234.5", "(1,234.5)", "1234.5-", "-1.234,5", "-$1,234.50"],
    "New York": ["New York", "New\u00a0York", "\u00a0New\u202fYork "],
    "true": ["true", "True", "TRUE", " tRue"],
    None: ["", " ", "N/A", "n/a", "NULL", "NaN", "inf", "-Infinity", "#DIV/0!", None],
}
AS_WRITTEN = [
    "00531",
    "NA",
    "none",
    "INF",
    "more",
    "4111111111111111111",
    "1.2.3",
    "2026-03-01",
    "1,2,3",
    "-",
]
TEXTS = [text for texts in READINGS.values() for text in texts] + AS_WRITTEN


def read(texts):
    numbers, categories = read_values(pl.Series(texts, dtype=pl.String))
    assert not (numbers.is_not_null() & categories.is_not_null()).any()
    return [word if number is None else number for number, word in zip(numbers, categories, strict=True)]


@pytest.mark.parametrize("value", READINGS)
def test_spellings_of_one_value(value):
    assert [read([text])[0] for text in READINGS[value]] == [value] * len(READINGS[value])


def test_codes_and_words_are_kept_as_written():
    assert read(AS_WRITTEN) == AS_WRITTEN


@given(st.lists(st.sampled_from(TEXTS) | st.text("019.,-+eEnaif $(", max_size=6), max_size=8))
def test_a_value_is_typed_alone(texts):
    assert read(texts) == [read([text])[0] for text in texts]


@given(st.integers(-(2**63), 2**63 - 1) | st.integers(-(10**16), 10**16))
def test_an_integer_is_read_as_its_digits_are(number):
    assert [part[0] for part in read_values(pl.Series([number]))] == [
        part[0] for part in read_values(pl.Series([str(number)]))
    ]


def test_declared_kinds():
    assert read_categories(pl.Series(["1", "1.0", "-0", "12.50", "007", "x"])).to_list() == [
        *("1", "1", "0", "12.5", "007", "x")
    ]
    assert read_categories(pl.Series([1.0, math.nan])).to_list() == ["1", None]
    assert read_numbers(pl.Series(["007", "12.5 kg", "1,5km/h", "more"])).to_list() == [7, 12.5, 1.5, None]
    assert read_ids(pl.Series(["7995.0", "1e5", " a ", "", "007"])).to_list() == [
        "7995",
        "1e5",
        "a",
        None,
        "007",
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-01T12:30:00Z", "2026-03-01 12:30:00", "2026-03-01T13:30:00.000+01:00", "2026-03-01T12:30"),
        *("2026/03/01 12:30:00", "01.03.2026 12:30", "1 Mar 2026 12:30:00", "20260301T123000Z"),
        *("1772368200", "1772368200000", "1772368200000000", "1772368200000000000"),
    ],
)
def test_spellings_of_one_time(text):
    assert read_times(pl.Series([text, "soon", None]), None).to_list() == [1772368200, None, None]


def test_a_date_that_could_be_two_needs_a_format():
    cells = pl.Series(["01/03/2026 12:30"])
    assert read_times(cells, None)[0] is None
    assert read_times(cells, "%d/%m/%Y %H:%M")[0] == 1772368200
