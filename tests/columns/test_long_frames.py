"""A long table in memory is read at once where that is quicker, and must give what frames give."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lineal
from lineal import LinealError
from lineal.data.encoding import first_rows, source, usable

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

ROWS = 60_000


def sales(rng, dtype):
    """A late level, a late spelling, a late gap and a rare code: none is in the first rows."""
    town = rng.choice(["York", "Bath", "Hull"], ROWS).astype(object)
    town[[40_000, 40_001]], town[50_000], town[55_000] = "Leeds", "york", None
    price = pd.Series(rng.integers(1, 300, ROWS)).map("${},000".format)
    x, count = rng.standard_normal(ROWS), rng.integers(0, 40, ROWS)
    y = x + count + 3 * (town == "Bath") + rng.standard_normal(ROWS)
    x[59_000], count[[1_007, 20_001, 33_333]] = np.nan, 99_999
    columns = {"town": town, "price": price, "open": x > 0, "x": x, "count": count, "y": y}
    frame = pd.DataFrame(columns | {"w": rng.integers(0, 3, ROWS)})
    return frame.astype({"town": dtype, "price": object})


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "weights": "w"},
        {"target": "y", "missing": "indicator", "test_size": 0.2},
        {"formula": "y ~ town * x + poly(count, 2) + price", "cv": 3},
        {"formula": "y ~ x + count | town", "cluster": "count"},
        {"target": "y", "solver": "minibatch", "epochs": 2},
    ],
)
def test_a_table_with_words(rng, monkeypatch, dtype, options):
    frame = sales(rng, dtype)
    monkeypatch.setattr(source, "_FEW_CELLS", 0)
    monkeypatch.setattr(usable, "_PIECE_CELLS", 70_000)
    whole = lineal.fit(frame, **options)
    predicted = whole.predict(frame, unseen="average")
    monkeypatch.setattr(first_rows, "_MOST_WHOLE_CELLS", 0)
    in_frames = lineal.fit(frame, **options)
    assert (whole.terms, whole.notes) == (in_frames.terms, in_frames.notes)
    assert "the value 99999 is repeated" in " ".join(whole.notes)
    np.testing.assert_allclose(whole.coef, in_frames.coef, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(predicted, whole.predict(frame, unseen="average"), rtol=1e-12)


def test_a_fault_is_located(rng):
    frame = sales(rng, object)
    frame.loc[45_678, "price"] = "on request"
    with pytest.raises(LinealError, match="row 45,679 has 'on request'"):
        lineal.fit(frame, "y")


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("gaps", [0, 0.01])
def test_a_table_of_numbers(kind, gaps, rng, monkeypatch):
    rows = 400_000
    x, count = rng.standard_normal(rows), rng.integers(0, 40, rows)
    y = np.where(rng.random(rows) < gaps, np.nan, x + count + rng.standard_normal(rows))
    count[[7, 90_001, 333_333]] = 99_999
    columns = {"id": np.arange(rows), "x": x, "count": count, "y": y}
    whole = lineal.fit(kind(columns), "y")
    monkeypatch.setattr(first_rows, "_MOST_WHOLE_CELLS", 0)
    in_frames = lineal.fit(kind(columns), "y")
    assert whole.notes == in_frames.notes
    assert "the value 99999 is repeated" in " ".join(whole.notes)
    assert whole.stats["dropped_rows"] == np.isnan(y).sum()
    kept = ~np.isnan(y)
    slopes = np.linalg.lstsq(np.c_[x, count, np.ones(rows)][kept], y[kept])[0][:2]
    np.testing.assert_allclose([whole.coef, in_frames.coef], [slopes, slopes], rtol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [9, ROWS])
@pytest.mark.parametrize("kind", ["zoned", "period", "naive"])
def test_pandas_times_are_read_without_a_warning_of_its_own(rng, rows, kind):
    days = pd.date_range("1900", periods=rows, tz="UTC" if kind == "zoned" else None)
    y = 2 * np.arange(rows) + rng.standard_normal(rows)
    frame = pd.DataFrame({"day": days.to_period("D") if kind == "period" else days, "y": y})
    assert lineal.fit(frame, "y").coef[0] == pytest.approx(np.polyfit(np.arange(rows), y, 1)[0])


@pytest.mark.parametrize("stored", [False, True])
def test_a_formula_of_many_terms_is_computed_a_piece_at_a_time(rng, monkeypatch, tmp_path, stored):
    x, z, noise = rng.random((3, ROWS))
    data = frame = pl.DataFrame({"x": x, "z": z, "y": np.sin(9 * x * z) + noise})
    if stored:
        frame.write_parquet(data := tmp_path / "rows.parquet")
    formula = "y ~ bs(x, df=10) * bs(z, df=10)"
    wanted = lineal.fit(data, formula=formula, diagnose=False)
    predicted = wanted.predict(frame)
    monkeypatch.setattr(usable, "_PIECE_CELLS", 100_000)
    monkeypatch.setattr("lineal.data.cached.MOST_CELLS", 0)
    tracemalloc.start()
    model = lineal.fit(data, formula=formula, diagnose=False)
    found = model.predict(data), pl.concat(model.predict_frames(data))["prediction"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ROWS * 120 * 8 / 2
    np.testing.assert_allclose(found, [predicted, predicted], atol=1e-9)
