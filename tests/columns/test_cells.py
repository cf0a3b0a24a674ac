import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineal import LinealError
from tests.columns.support import encoded

EPOCH = dt.datetime(1970, 1, 1)


def days(*when):
    return (dt.datetime(*when) - EPOCH) / dt.timedelta(days=1)


def values(cells, **options):
    return encoded({"x": cells}, features=("x",), **options).columns["x"]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("$1,250.50 ", 1250.5),
        ("(300)", -300),
        ("($1,200.25)", -1200.25),
        ("-$5", -5),
        ("$-5", -5),
        ("R$ 12", 12),
        ("12.5 €", 12.5),
        ("−3.5", -3.5),
        ("3.5-", -3.5),
        ("1\u202f234.5", 1234.5),
        ("1'234'567", 1234567),
        ("12,34,567", 1234567),
        ("１２.５", 12.5),
        ("−1.5E−3", -0.0015),
        ("\u00a0+7.", 7),
        ("1,234", 1234),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert values(["0.5", text]) == [0.5, number]


@pytest.mark.parametrize("text", ["1,23.5", "1.2.3", "--5", "5-5", "(5", "10²", "1 2", "$", "e5"])
def test_near_numbers_are_refused(text):
    with pytest.raises(LinealError, match=r"'x' must hold numbers, but row 31 has"):
        values([f"{i}.5" for i in range(30)] + [text])


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20), st.booleans())
def test_grouped_cents_round_trip(cents, european):
    swap = str.maketrans(",.", ".,") if european else {}
    texts = [f"{amount / 100:,.2f}".translate(swap) for amount in cents]
    assert values(texts, separator=";") == [amount / 100 for amount in cents]


def test_a_late_decimal_comma_settles_other_columns():
    fitted = encoded({"a": ["1.250"] * 20, "b": ["1"] * 19 + ["2,5"]}, separator=";")
    assert fitted.columns == {"a": [1250] * 20, "b": [1] * 19 + [2.5]}


def test_an_unused_column_settles_the_decimal_mark():
    fitted = encoded({"x": ["1,250", "2,500"], "b": ["0,5", "1"]}, features=("x",))
    assert fitted.columns["x"] == [1.25, 2.5]


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1.234", ";")])
def test_an_ambiguous_mark_needs_the_option(cell, separator):
    cells = ["5"] * 20 + [cell]
    with pytest.raises(LinealError, match="decimal="):
        values(cells, separator=separator)
    assert values(cells, separator=separator, decimal=cell[1])[-1] == 1.234


def test_whole_dollars_are_not_ambiguous():
    assert values(["$950", "$1,234", "($2,000)"]) == [950, 1234, -2000]


def test_many_distinct_texts_are_read_like_few():
    cells = [f"{row},5" for row in range(5000)] + ["n/a"]
    assert values(cells, size=6000) == [row + 0.5 for row in range(5000)]
    with pytest.raises(LinealError, match="row 5,002 has 'x'"):
        values([*cells, "x"], size=6000)


def test_mixed_currencies_are_refused():
    with pytest.raises(LinealError, match="mixes the units"):
        values(["$5", "6 €"])


@pytest.mark.parametrize("gap", [None, "", " ", "NA", "n/a", "NaN", "null", "?", ".", "#DIV/0!"])
def test_missing_spellings_drop_the_row(gap):
    fitted = encoded({"x": ["1", gap, "3"]})
    assert (fitted.columns, fitted.positions) == ({"x": [1, 3]}, [0, 2])


@pytest.mark.parametrize(
    "cells",
    [["1,5", "-200,0", "-200", "3", "4"], [1.5, -200, -200, 3, 4], ["1.5", "-2e2", "x", "3", "4"]],
)
def test_declared_missing_values(cells):
    column = pl.Series(cells, strict=False)
    assert values(column, na=("-200", "x")) == [1.5, 3, 4]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31", days(2024, 1, 31)),
        ("2024/1/31", days(2024, 1, 31)),
        ("31/01/2024", days(2024, 1, 31)),
        ("1/31/24", days(2024, 1, 31)),
        ("31.01.1999", days(1999, 1, 31)),
        ("31-Jan-99", days(1999, 1, 31)),
        ("31JAN2024", days(2024, 1, 31)),
        ("Wednesday, January 31st, 2024", days(2024, 1, 31)),
        ("1960 Jan", days(1960, 1, 1)),
        ("Sept 1960", days(1960, 9, 1)),
        ("1960-03", days(1960, 3, 1)),
        ("1960 Q3", days(1960, 7, 1)),
        ("2024-01-31 06:30:15", days(2024, 1, 31, 6, 30, 15)),
        ("2024-01-31T06:30:15.5", days(2024, 1, 31, 6, 30, 15, 500_000)),
        ("2024-01-31T06:30:00Z", days(2024, 1, 31, 6, 30)),
        ("2024-01-31T12:00:00+05:30", days(2024, 1, 31, 6, 30)),
        ("2024-01-31 01:30:00-0500", days(2024, 1, 31, 6, 30)),
        ("1/31/2024 12:30 AM", days(2024, 1, 31, 0, 30)),
        ("18:30", 18.5),
        ("6:30:36 pm", 18.51),
        ("18.00.00", 18),
    ],
)
def test_dates_and_hours(text, expected):
    assert values([text]) == [pytest.approx(expected, rel=1e-15)]


def test_the_last_row_settles_the_order_of_day_and_month():
    cells = ["01/02/2024"] * 20
    assert values([*cells, "01/13/2024"])[0] == days(2024, 1, 2)
    assert values([*cells, "13/01/2024"])[0] == days(2024, 2, 1)
    assert values(cells, day_first=False)[0] == days(2024, 1, 2)
    with pytest.raises(LinealError, match="day_first=True"):
        values(cells)


def test_an_impossible_date_is_refused():
    with pytest.raises(LinealError, match="must hold dates, but row 29 has '2023-02-29'"):
        values([f"2023-02-{day:02}" for day in range(1, 30)])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series([dt.date(1970, 1, 3)]), 2),
        (pl.Series([dt.datetime(1970, 1, 2, 12)]).cast(pl.Datetime("ns")), 1.5),
        (pl.Series([dt.datetime(1970, 1, 2, 21)]).dt.replace_time_zone("Asia/Tokyo"), 1.5),
        (pl.Series([dt.time(18, 30)]), 18.5),
        (pl.Series([dt.timedelta(days=1, minutes=15)]), 24.25),
        (pl.Series([Decimal("1.25")]), 1.25),
        (pl.Series([200], dtype=pl.UInt8), 200),
        (pl.Series([0.1], dtype=pl.Float32), float(np.float32(0.1))),
    ],
)
def test_stored_types(column, expected):
    assert values(column) == [expected]


def test_clean_floats_are_not_copied(rng):
    column = rng.normal(size=5)
    block = next(encoded({"x": column}).source.blocks())
    assert np.shares_memory(block.numbers[0], column)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["58.1%", "0.5%", "0"], [58.1, 0.5, 0]),
        (["Rs. 1,20,000", "Rs.5.50"], [120_000, 5.5]),
        (["1.250,50 EUR", "-3 EUR"], [1250.5, -3]),
        (["CHF 1'250.50", "CHF -3"], [1250.5, -3]),
        (["12,50 zł", "#NV", "1 000 zł"], [12.5, 1000]),
        ([" $ 1.50 ", " $ -   "], [1.5, 0]),
    ],
)
def test_amounts_with_their_unit(cells, numbers):
    assert values(cells) == numbers


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["58.1%", "0.5"], "mixes percentages with plain numbers"),
        (["5 EUR", "6 USD"], "mixes the units EUR and USD"),
        (["1.5", "2.5", "3,5"], "row 3 has '3,5'"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 3 has '01/15/2024'"),
        ([*map(str, range(30)), "x"], "a second file's header"),
    ],
)
def test_a_column_written_two_ways_is_refused(cells, message):
    with pytest.raises(LinealError, match=message):
        values(cells)


def test_words_with_signs_and_digits_are_words():
    assert not encoded({"x": ["$5$", "EUR100", "東京"] * 2}).notes


def test_a_no_break_space_makes_no_new_level():
    assert encoded({"x": ["Bath", "New York", "New\xa0York"]}).columns == {"x[New York]": [0, 1, 1]}
