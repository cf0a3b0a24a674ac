import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

from lineal import LinealError
from lineal.data.encoding import read_new
from lineal.data.reading import Reading
from lineal.data.source import Roles
from lineal.design.saved import read_design, write_design
from tests.columns.support import CutTable, densify, encoded, reread


@pytest.fixture
def houses(rng):
    return {
        "area": rng.uniform(1, 9, 60),
        "age": rng.uniform(1, 9, 60),
        "zip": np.tile([9, 10, 11], 20),
        "kind": ["flat", "villa"] * 30,
        "y": rng.uniform(1, 9, 60),
    }


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ area * C(zip)", None),
        ("y ~ area:C(zip) + age", None),
        ("y ~ kind * C(zip) - 1", None),
        ("y ~ kind + kind:C(zip)", None),
        ("y ~ area * age * kind", None),
        ("y ~ . - zip", "y ~ area + age + kind"),
        ("log(y) ~ poly(area, 2) * kind", "np.log(y) ~ (area + I(area**2)) * kind"),
    ],
)
def test_formulas_span_what_statsmodels_spans(houses, ours, theirs):
    fitted, oracle = encoded(houses, formula=ours), smf.ols(theirs or ours, pd.DataFrame(houses))
    matrix = np.array([*fitted.columns.values(), *[np.ones(60)] * fitted.design.intercept]).T
    assert matrix.shape == oracle.exog.shape
    predicted = matrix @ np.linalg.lstsq(matrix, fitted.y)[0]
    np.testing.assert_allclose(predicted, oracle.fit().fittedvalues, rtol=1e-9)


def test_term_names_and_owners(houses):
    fitted = encoded(houses, formula="y ~ AREA * C(zip, ref=10) + kind + kind:C(zip)")
    layout = fitted.design.layout(fitted.levels)
    assert layout.terms[:6] == (
        *("area", "zip[9]", "zip[11]", "kind[villa]", "area:zip[9]", "area:zip[11]"),
    )
    assert layout.owners[:5] == ("area", "zip", "zip", "kind", "area:zip")
    assert layout.terms[-1] == "kind[villa]:zip[11]"


@pytest.fixture
def learned(houses):
    houses["area"][3] = np.nan
    formula = "log(y) ~ poly(area, 2) + C(zip) * age + kind"
    return encoded(houses, formula=formula, missing="indicator", na=("-1",))


def test_a_saved_design_encodes_to_the_bit(houses, learned):
    loaded = read_design(json.loads(json.dumps(write_design(learned.design))))
    assert loaded == learned.design
    del houses["y"]
    source = read_new(loaded, CutTable(dict(reversed(houses.items()))), Reading(), target=False)
    assert densify(source, learned.levels).columns == learned.columns


@pytest.mark.parametrize("junk", [None, 5, "x", ["x"], [5], {"area": "x"}, {}])
def test_a_damaged_design_is_refused_or_still_works(houses, learned, junk):
    saved = write_design(learned.design)
    refused = 0
    for key in saved:
        try:
            design = read_design(saved | {key: junk})
        except LinealError:
            refused += 1
        else:
            assert read_new(design, CutTable(houses), Reading(), target=False).census.rows == 60
    assert refused >= len(saved) - 4


def test_new_data_is_read_by_the_trained_types():
    fitted = encoded({"Code": ["01", "02", "10"], "on": ["true", "false", "true"], "x": [1, 2, 3]})
    new = {"x": ["$5", None, "7"], "on": [True, True, False], "code": [10.0, 1, 2], "z": [0] * 3}
    again = reread(fitted, pl.DataFrame(new, strict=False))
    assert again.positions == [0, 2]
    assert again.columns == {
        "Code[02]": [0, 1],
        "Code[10]": [1, 0],
        "on[true]": [1, 0],
        "x": [5, 7],
    }


def test_null_and_the_one_missing_word_stand_for_each_other():
    with_word, with_null = encoded({"x": ["A", "None"]}), encoded({"x": ["A", None]})
    assert reread(with_word, {"x": [None, "None", "A"]}).columns == {"x[None]": [1, 1, 0]}
    assert reread(with_null, {"x": ["None", "A"]}).columns == {"x[(missing)]": [1, 0]}
    with_two = encoded({"x": ["None", "?", "A"]}).design
    block = next(read_new(with_two, CutTable({"x": [None, "NA"]}), Reading(), False).blocks())
    assert "(missing)" in block.factors[0].labels


def test_training_spellings_only_break_ties():
    fitted = encoded({"x": ["1,5", "2"], "d": ["13/01/1970", "14/01/1970"]}, separator=";")
    assert reread(fitted, {"x": ["1,250"], "d": ["02/01/1970"]}).columns == {"x": [1.25], "d": [1]}
    other = {"x": ["1,250"] * 9 + ["0.5"], "d": ["02/01/1970"] * 9 + ["02/13/1970"]}
    assert [column[0] for column in reread(fitted, other).columns.values()] == [1250, 31]
    encoder = pickle.loads(
        pickle.dumps(read_new(fitted.design, CutTable(other), Reading()).encoder())
    )
    block = encoder(pl.DataFrame(other).head(1), 40)
    assert (block.matrix().tolist(), list(block.positions)) == ([[1250, 31]], [40])


def test_a_bad_cell_in_new_data_is_located():
    with pytest.raises(LinealError, match="'x' must hold numbers, but row 2 has 'two'"):
        reread(encoded({"x": [1, 2]}), {"x": ["1", "two"]})


def test_more_rows_keep_the_first_columns_and_may_bring_levels():
    first = encoded(
        {"x": [1, None, 3], "c": ["1", "2", "3+"], "id": [1, 2, 3]}, missing="indicator"
    )
    more = {"x": [None, None, 9], "c": [1, 4, 4], "other": [1, 2, 3]}
    assert encoded(more, like=first.design).columns == {
        "x": [2, 2, 9],
        "x[(missing)]": [1, 1, 0],
        "c[4]": [0, 1, 1],
    }


def test_an_encoder_refuses_a_doubt_that_the_first_rows_did_not_raise():
    design = encoded({"d": ["2024-01-01", "2024-01-02"]}).design
    table = CutTable({"d": ["01/01/2024"] * 5 + ["01/02/2024"]})
    with pytest.raises(LinealError, match="day_first"):
        read_new(design, table, Reading()).encoder()(table.frame, 0)


def test_a_column_named_beside_the_dot_is_kept():
    data = {"a": [1, 2, 3], "x": [5, None, None], "id": [1, 2, 3]}
    fitted = encoded(data, formula="y ~ .:x - id:x", missing="indicator")
    assert fitted.columns["a:x"] == [5, 10, 15]
    assert "Left out" not in fitted.notes


def test_single_precision_follows_the_columns():
    data = {"a": np.ones(2, np.float32), "c": ["p", "q"], "b": np.ones(2)}
    assert encoded(data).design.single_precision == [True, False, False]


def test_rows_to_predict_keep_whatever_weight_they_have():
    table = CutTable({"x": [1, 2, 3, None], "w": [None, 0, -1, 1]})
    source = read_new(encoded({"x": [1, 2]}).design, table, Reading(), roles=Roles(weights="w"))
    np.testing.assert_array_equal(next(source.blocks()).weights, [np.nan, 0, -1])


def test_a_formula_remembers_the_means_of_its_columns():
    data = {"x": [1, None, 5, 100], "w": [3, 1, 1, 1], "y": [1, 2, 3, None]}
    options = {"formula": "y ~ log(x)", "missing": "indicator", "weights": "w", "size": 2}
    assert encoded(data, **options).design.means == {"x": 3}
    assert encoded(data, frequency=True, **options).design.means == {"x": 2}


@pytest.mark.parametrize("typed", [False, True])
def test_the_hour_of_a_time_with_a_zone_is_local(typed):
    stamps = pl.Series(["2024-01-31T09:30:00+09:00", "2024-02-01T23:00:00+09:00"])
    if typed:
        stamps = stamps.str.to_datetime(time_zone="Asia/Tokyo")
    assert encoded({"d": stamps}, formula="y ~ I(hour(d))").columns == {"I(hour(d))": [9, 23]}
