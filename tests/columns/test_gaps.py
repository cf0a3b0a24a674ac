"""Rows with gaps in a large frame of numbers, which the kernel skips where they lie."""

import numpy as np
import polars as pl
import pytest

import lineal
from lineal.summary import products


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("width", [2, 9])
@pytest.mark.parametrize("gap", ["null", "NaN"])
def test_a_large_frame_is_fitted_on_its_complete_rows(rng, monkeypatch, width, gap):
    table = rng.normal(size=(2_100_000 // (width + 1), width + 1)) + 1e6
    table[:, -1] += table[:, 0]
    table[rng.random(table.shape) < 0.01] = np.nan
    names = [*(f"x{place}" for place in range(width)), "y"]
    # A slice begins in the middle of a byte of Polars' masks.
    frame, table = pl.DataFrame(table, names, nan_to_null=gap == "null")[3:], table[3:]
    skipped, by_kernel = [], products.by_kernel
    monkeypatch.setattr(
        products, "by_kernel", lambda *given: skipped.append(given[2].sum()) or by_kernel(*given)
    )
    model = lineal.fit(frame, "y")

    complete = table[~np.isnan(table).any(axis=1)]
    centred = complete - complete.mean(axis=0)
    slopes = np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=None)[0]
    np.testing.assert_allclose(model.coef, slopes, atol=1e-11)
    assert model.stats["rows"] == len(complete)
    assert model.stats["dropped_rows"] == sum(skipped) == len(table) - len(complete)
