import datetime as dt
from operator import add

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineal import LinealError
from lineal.data.encoding import table_source
from lineal.data.reading import Reading
from lineal.data.source import Roles
from tests.columns.support import CutTable, encoded


def terms(cells, **options):
    return list(encoded({"x": cells}, **options).columns)


def test_levels_are_trimmed_and_composed_and_single_letters_keep_their_case():
    fitted = encoded({"x": ["a", " b\u00a0", "b", "B", "é", "e\u0301", None, "", "NA"]})
    assert list(fitted.columns) == ["x[a]", "x[b]", "x[é]", "x[(missing)]"]
    assert [sum(column) for column in fitted.columns.values()] == [1, 2, 2, 3]


@pytest.mark.parametrize(
    "cells",
    [
        [10, 9, None, 100],
        [10.0, 9.0, float("nan"), 100.0],
        ["10", "9.0", "NA", "100"],
        pl.Series(["10", "9", None, "100"], dtype=pl.Categorical),
        pl.Series(["10", "9", None, "100"], dtype=pl.Enum(["0", "9", "10", "100"])),
    ],
)
def test_numeric_levels_sort_by_value(cells):
    assert encoded({"x": cells}, categorical=("x",)).columns == {
        "x[10]": [1, 0, 0, 0],
        "x[100]": [0, 0, 0, 1],
        "x[(missing)]": [0, 0, 1, 0],
    }


def test_far_apart_integers_as_levels():
    fitted = encoded({"x": [2**62 + 1, None, 2**62, 5]}, categorical=("x",))
    assert fitted.columns[f"x[{2**62 + 1}]"] == [1, 0, 0, 0]


@pytest.mark.parametrize("cells", [[True, None, False], ["TRUE", "NA", "false"]])
def test_a_missing_boolean_drops_the_row(cells):
    assert encoded({"x": cells}).columns == {"x[true]": [1, 0]}
    assert encoded({"x": [1, 2, 3], "y": cells}).y.tolist() == [1, 0]


def test_without_an_intercept_the_first_category_keeps_all_levels():
    fitted = encoded({"a": ["p", "q"], "b": ["r", "s"]}, intercept=False)
    assert list(fitted.columns) == ["a[p]", "a[q]", "b[s]"]


def test_a_late_word_among_few_numbers_makes_a_category():
    fitted = encoded({"x": ["1", "2"] * 30 + ["3+"]})
    assert list(fitted.columns) == ["x[2]", "x[3+]"]
    assert "mixes numbers with words" in fitted.notes


def test_a_late_word_among_many_numbers_is_refused():
    cells = [str(i) for i in range(21)] * 2 + ["about 5"]
    with pytest.raises(LinealError, match="'x' must hold numbers, but row 43 has 'about 5'"):
        terms(cells)
    assert len(terms(cells, categorical=("x",))) == 21


def test_a_late_leading_zero_makes_codes():
    assert terms(["90210", "10001"] * 10 + ["02134"]) == ["x[10001]", "x[90210]"]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [1.0] * 5 + [None] * 7, "over half"),
        ("x", [f"name {i}" for i in range(12)], "mostly occur once"),
        ("x", [f"shop {i}" for i in range(1001)] * 2, "over 1,000 levels"),
        ("ID", list(range(12)), "labels the rows"),
        ("Unnamed: 0", list(range(12)), "labels the rows"),
    ],
)
def test_columns_left_out_unless_asked_for(name, cells, reason):
    fitted = encoded({name: cells}, size=500)
    assert fitted.columns == {}
    assert repr(name) in fitted.notes and reason in fitted.notes
    assert encoded({name: cells}, size=500, features=(name,), missing="indicator").columns


def test_lists_are_left_out_or_refused():
    assert terms([[1], [2]]) == []
    with pytest.raises(LinealError, match="holds List"):
        terms([[1], [2]], features=("x",))


def test_a_column_that_starts_empty_is_kept():
    assert encoded({"x": [None] * 4 + ["1.5"] * 5}).columns == {"x": [1.5] * 5}


def test_work_stops_once_a_column_proves_to_be_names():
    table = CutTable({"x": [f"n{i}" for i in range(40_000)], "y": np.zeros(40_000)}, size=400)
    with_names = []

    def work(block):
        with_names.extend(block.factors)
        return len(block)

    assert table_source(table, Roles("y"), Reading()).reduce(work, add) == 40_000
    assert len(with_names) < 40
    assert table.passes == 2


def test_a_clean_table_takes_one_pass():
    table = CutTable({"x": ["1.5", "NA", "3"] * 9, "c": ["a", "b", "c"] * 9, "y": ["2"] * 27})
    assert encoded(table).source.census.rows == 27
    assert table.passes == 1


CELLS = ["1", "2.5", "2,5", "1,234", "007", "NA", None, "a", "true", "01/02/2024", "13/02/2024"]


@given(st.data())
def test_neither_order_nor_cuts_change_the_outcome(data):
    pool = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    cells = st.lists(st.sampled_from(pool), min_size=12, max_size=12)
    frame = pl.DataFrame({"a": data.draw(cells), "b": data.draw(cells), "y": range(12)})
    frame = frame.cast({"a": pl.String, "b": pl.String})

    def outcome(rows, size):
        try:
            fitted = encoded(rows, size=size)
        except LinealError:
            return None
        order = np.argsort(fitted.y)
        return {term: np.take(column, order).tolist() for term, column in fitted.columns.items()}

    shuffled = frame[data.draw(st.permutations(range(12)))]
    assert outcome(shuffled, data.draw(st.integers(1, 5))) == outcome(frame, 12)


def test_gaps_in_turn_are_counted_by_column():
    fitted = encoded({"x": [None, 1, 2, 3, 4], "c": list("abbcc"), "y": [0, 1, 2, 3, None]})
    assert (fitted.positions, fitted.source.census.dropped_rows) == ([1, 2, 3], 2)
    assert "1 in 'x', 1 in 'y'" in fitted.notes
    assert "where 'c' is 'a'" in fitted.notes and 'missing="indicator"' in fitted.notes


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [None, 1, 2], "b": [1, None, 2]}, {}, "2 of the 3 rows .* 1 in 'a', 1 in 'b'"),
        ({"x": [1, 2], "y": [None, None]}, {}, "'y' has no values"),
        ({"x": [1, 2], "y": ["a", "b"]}, {}, "target 'y' must hold numbers, but row 1 has 'a'"),
        ({"x": [1.0] * 9 + [-np.inf]}, {}, "'x' is infinite in row 10"),
        ({"x": ["1", "Infinity"]}, {}, "'x' is infinite in row 2"),
        ({"x": [1, 2], "w": [1, -1]}, {"weights": "w"}, "column 'w' has -1 in row 2"),
        ({"x": [1, 2]}, {"weights": np.ones(3)}, "2 rows but 3 weights"),
        ({"x": [1, 2]}, {"weights": np.zeros(2)}, "Every weight is zero"),
        ({"x": [1, None, 2]}, {"missing": "error"}, "'x' has no value in row 2"),
        ({"x": pl.Series([], dtype=pl.String)}, {}, "no rows"),
        ({"area": [1]}, {"features": ("aera",)}, "nearest: 'area'"),
        ({"ab": [1], "AB": [1]}, {"features": ("Ab",)}, "any of the columns"),
        ({"x": [1]}, {"features": ("y",)}, "both the target and a feature"),
        ({"x": [1]}, {"features": ("x",), "exclude": ("X",)}, "both a feature and excluded"),
        ({"x": [1], "z": [1]}, {"features": ("x",), "categorical": ("z",)}, "no feature"),
        ({"x": [1, 0]}, {"formula": "y ~ log(x)"}, r"'log\(x\)' .* row 2, where 'x' is 0"),
        ({"x": ["a"]}, {"formula": "y ~ C(x, ref='b')"}, "'b' is no level of 'x'"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(LinealError, match=message):
        encoded(data, **options)


def test_zero_weights_are_no_rows_and_missing_ones_drop_theirs():
    data = {"x": [1, np.inf, None, 4, 5, 6], "w": [1, 0, 0, None, 2, 3]}
    fitted = encoded(pl.DataFrame(data, strict=False), weights="w")
    assert (fitted.columns, fitted.source.census.dropped_rows) == ({"x": [1, 5, 6]}, 1)
    assert next(fitted.source.blocks()).weights.tolist() == [1, 2, 3]


def test_indicator_fills_with_the_weighted_mean():
    data = {"x": [1, None, 5, 100], "z": [1, 2, 3, 4], "w": [3, 1, 1, 1], "y": [1, 2, 3, None]}
    assert encoded(data, size=1, missing="indicator", weights="w").columns == {
        "x": [1, 2, 5],
        "x[(missing)]": [0, 1, 0],
        "z": [1, 2, 3],
    }


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([3, None, 10**12]),
        pl.Series([0.1, None, 2.0]),
        pl.Series([True, None, False]),
        pl.Series(["b", None, "a"]),
        pl.Series(["007", None, "7"]),
        pl.Series([dt.date(2024, 1, 1), None, dt.date(2024, 1, 2)]),
        pl.Series([dt.datetime(2024, 1, 1), None, dt.datetime(2024, 1, 1, 5)]),
        pl.Series([dt.datetime(2024, 1, 1)] * 3).dt.replace_time_zone("Asia/Tokyo"),
        pl.Series([dt.time(1), None, dt.time(2)]),
        pl.Series([dt.timedelta(1), None, dt.timedelta(2)]),
    ],
)
@pytest.mark.parametrize("groups", [("g",), ("g", "h")])
def test_groups_come_back_in_their_own_type(column, groups):
    frame = pl.DataFrame({"g": column, "h": ["p", "q", "p"], "x": [1, 2, 3]})
    fitted = encoded(frame, groups=groups)
    factor = next(fitted.source.blocks()).keys["by"]
    back = fitted.source.group_frame("by", [factor.labels[code] for code in factor.codes])
    assert back.equals(frame.select(groups)) and back.schema == frame.select(groups).schema
    assert not any(term.startswith("g") for term in fitted.columns)


@pytest.mark.parametrize("spell", [str, float, "shop {}".format, lambda number: number << 40])
def test_levels_that_come_late_get_their_own_rows(rng, spell):
    numbers = np.sort(rng.integers(0, 40, 2000)).tolist()
    frame = pl.DataFrame({"g": [*map(spell, numbers), None]})
    factor = next(encoded(frame, size=3000, groups=("g",)).source.blocks()).keys["by"]
    assert len(set(factor.labels)) == len(set(zip(factor.codes, frame["g"], strict=True))) == 41
