import numpy as np
import pandas as pd
import polars as pl
import pytest

import lineal
from lineal import LinealError, LinealWarning


def test_columns_are_matched_by_name(rng):
    table = pl.DataFrame({"a": rng.random(9), "b": rng.random(9)})
    y = (table["a"] + 10 * table["b"]).to_numpy()
    model = lineal.fit(table, y)
    np.testing.assert_allclose(model.predict(table["b", "a"]), y)
    np.testing.assert_allclose(model.predict(table.to_numpy()), y)
    assert model.evaluate(table["b", "a"], y + 1)["mae"] == pytest.approx(1)


def test_an_array_model_reads_tables_by_its_terms(rng):
    X = rng.random((9, 2))
    model = lineal.fit(X, X @ [1, 10])
    np.testing.assert_allclose(model.predict({"x1": X[:, 1], "x0": X[:, 0]}), X @ [1, 10])


def test_unseen_levels():
    model = lineal.fit({"side": ["north"] * 3 + ["south"], "y": [0, 1, 2, 5]}, "y")
    new = {"side": ["south", "east"]}
    np.testing.assert_allclose(model.predict({"side": ["south"]}), [5])
    with pytest.raises(LinealError, match=r"'side' has 'east'.*unseen"):
        model.predict(new)
    np.testing.assert_allclose(model.predict(new, unseen="average"), [5, 2])
    with pytest.warns(LinealWarning, match="1 of 2 rows"):
        np.testing.assert_allclose(model.predict(new, unseen="missing"), [5, np.nan])
    with pytest.warns(LinealWarning, match="1 row"):
        scored = model.evaluate({**new, "y": [6, 0]}, unseen="missing")
    assert (scored["rows"], scored["dropped_rows"], scored["mae"]) == (1, 1, pytest.approx(1))


def test_a_transformed_target_comes_back_in_its_units(shops):
    model = lineal.fit(shops, formula="log(price) ~ area")
    logs = np.polyval(np.polyfit(shops.area, np.log(shops.price), 1), shops.area)
    np.testing.assert_allclose(model.predict(shops), np.exp(logs))
    np.testing.assert_allclose(model.predict(shops, scale="model"), logs)
    np.testing.assert_allclose(
        model.intervals(shops), np.exp(model.intervals(shops, scale="model"))
    )
    mae = np.abs(shops.price - np.exp(logs)).mean()
    assert model.evaluate(shops)["mae"] == pytest.approx(mae)
    assert model.stats["original"]["mae"] == pytest.approx(mae)


def test_nullable_pandas_columns(rng):
    a, b, flag, y = rng.random(40), rng.integers(0, 9, 40), rng.random(40) < 0.5, rng.random(40)
    table = pd.DataFrame({"a": a, "b": b, "flag": flag, "y": y}).convert_dtypes()
    table.loc[0, "a"] = table.loc[1, "b"] = table.loc[2, "flag"] = pd.NA
    with pytest.warns(LinealWarning, match="Dropped 3"):
        model = lineal.fit(table, "y")
    np.testing.assert_allclose(model.coef, lineal.fit(np.c_[a, b, flag][3:], y[3:]).coef)


def test_a_model_cannot_be_changed(shops):
    model = lineal.fit(shops, "price")
    with pytest.raises(ValueError, match="read-only"):
        model.coef[0] = 1
    with pytest.raises(AttributeError):
        model.intercept = 1
    model.stats["rows"] = 0
    assert model.stats["rows"] == 400


@pytest.mark.parametrize("target", ["sqrt(y)", "I(1/y)", "I(y**2)", "I(-y)"])
def test_intervals_hold_their_prediction_under_any_transform(rng, target):
    x = rng.random(60)
    table = pl.DataFrame({"x": x, "y": (0.05 + x + rng.random(60) ** 3) ** 2})
    bounds = lineal.fit(table, formula=f"{target} ~ x").intervals(table, 0.999)
    ordered = bounds["low", "mean_low", "prediction", "mean_high", "high"].to_numpy()
    assert (ordered[:, :-1] <= ordered[:, 1:]).all()
    assert (ordered[:, 0] < ordered[:, -1]).all()


@pytest.mark.parametrize(
    ("target", "values"),
    [
        ("a / b", pl.col("a") / pl.col("b")),
        ("abs(a)", pl.col("a").abs()),
        ("I(a > 0)", (pl.col("a") > 0).cast(pl.Float64)),
    ],
)
def test_a_target_with_no_inverse_is_predicted_as_written(rng, target, values):
    table = pl.DataFrame({"a": rng.normal(size=40), "b": 1 + rng.random(40), "x": rng.random(40)})
    model = lineal.fit(table, formula=f"{target} ~ x")
    x, y = table["x"].to_numpy(), table.select(values).to_series().to_numpy()
    expected = np.polyval(np.polyfit(x, y, 1), x)
    np.testing.assert_allclose(model.predict(table), expected)
    assert model.evaluate(table)["mae"] == pytest.approx(np.abs(expected - y).mean())
    assert target in str(model)
