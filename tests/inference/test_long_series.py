"""HAC errors of files that are too long to keep a total for each time."""

import numpy as np
import polars as pl
import pytest

import lineal
from lineal.inference.covariances import scores, serial


def newey_west_errors(X, y, times, lags):
    residual = y - X @ np.linalg.lstsq(X, y)[0]
    period = np.unique(times, return_inverse=True)[1]
    kernel = np.maximum(1 - abs(period[:, None] - period) / (lags + 1), 0)
    half = np.linalg.pinv(X) * residual
    (rows, terms), periods = X.shape, period.max() + 1
    factor = periods / (periods - 1) * (rows - 1) / (rows - terms)
    return np.sqrt(factor * np.diag(half @ kernel @ half.T))


@pytest.mark.parametrize("order", ["rising", "falling", "mixed"])
@pytest.mark.parametrize("lags", [None, 0, 1, 25, 150])
def test_pieces_of_any_length_give_the_same_errors(rng, tmp_path, monkeypatch, order, lags):
    """Some times have several rows, which fall into different pieces, and some rows are dropped."""
    times = np.cumsum(rng.choice([0, 1, 1, 1, 3], 400))
    x, kind = rng.normal(size=400).cumsum(), rng.choice(["a", "b"], 400)
    table = pl.DataFrame({"x": x, "kind": kind, "t": times, "y": x + np.sin(times / 9)})
    table = table.with_columns(y=pl.when(~pl.col("t").is_between(90, 130)).then("y"))
    ways = {"rising": table, "falling": table[::-1], "mixed": table[rng.permutation(400)]}
    ways[order].write_parquet(tmp_path / "series.parquet")
    monkeypatch.setattr(serial, "_LONG_ROWS", 0)
    monkeypatch.setattr(scores, "_PIECE_CELLS", 30)
    if order != "mixed":
        monkeypatch.setattr(serial, "gather_scores", None)
    options = {"features": ["x", "kind"], "covariance": "HAC", "time": "t", "lags": lags}
    with pytest.warns(lineal.LinealWarning):
        model = lineal.fit(tmp_path / "series.parquet", "y", **options)

    used = table.drop_nulls()
    X = np.column_stack([np.ones(len(used)), used["x"], used["kind"] == "b"])
    distinct = np.unique(used["t"])
    lags = int(len(distinct) ** 0.25) if lags is None else lags
    wanted = newey_west_errors(X, used["y"].to_numpy(), used["t"].to_numpy(), lags)
    np.testing.assert_allclose(model.coefficients()["std_error"], wanted, rtol=1e-9)
    assert model.stats["periods"] == len(distinct)
    assert f"'t' has {np.count_nonzero(np.diff(distinct) > 1)} gaps" in " ".join(model.notes)
