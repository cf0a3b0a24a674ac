"""Frames of plain numbers are predicted as arrays are, and must give what any other table gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lineal

FRAMES = pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.DataFrame])


@pytest.fixture
def columns():
    rng = np.random.default_rng(3)
    a, b = rng.normal(1e7, 1, 300), rng.integers(-50, 50, 300)
    return {"a": a, "b": b, "y": 2 * (a - 1e7) - b + rng.normal(size=300)}


@FRAMES
def test_a_frame_gives_the_same_as_a_mapping(columns, as_frame):
    model = lineal.fit(columns, "y")
    frame = as_frame({"unused": ["word"] * 300, **dict(reversed(columns.items()))})
    np.testing.assert_array_equal(model.predict(frame), model.predict(columns))
    np.testing.assert_equal(model.evaluate(frame), model.evaluate(columns))
    np.testing.assert_equal(model.evaluate(frame[["b", "a"]], frame["y"]), model.evaluate(columns))
    assert model.intervals(frame).equals(model.intervals(columns))


@FRAMES
def test_gaps_and_infinities_are_still_found(columns, as_frame):
    model = lineal.fit(columns, "y")
    expected = model.predict(columns)
    expected[-1] = columns["a"][-1] = columns["y"][0] = np.nan
    with pytest.warns(UserWarning, match="No prediction for 1 of"):
        np.testing.assert_array_equal(model.predict(as_frame(columns)), expected)
    with pytest.warns(UserWarning, match="2 rows with a missing value"):
        assert model.evaluate(as_frame(columns))["rows"] == 298
    columns["a"][7] = np.inf
    with pytest.raises(lineal.LinealError, match="'a' is infinite in row 8"):
        model.predict(as_frame(columns))


@pytest.mark.parametrize("weight_type", ["precision", "frequency"])
def test_the_checks_measure_the_absolute_errors(columns, weight_type):
    weights = np.arange(300.0) % 4
    model = lineal.fit(columns, "y", weights=weights, weight_type=weight_type)
    y = columns["y"]
    errors, spread = y - model.predict(columns), y - np.average(y, weights=weights)
    assert model.stats["mae"] == pytest.approx(np.average(abs(errors), weights=weights))
    assert model.stats["baseline"]["mae"] == pytest.approx(np.average(abs(spread), weights=weights))
