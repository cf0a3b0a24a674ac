import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import lineal
from lineal import LinealError
from lineal.summary import absorbed


@pytest.fixture
def sales(rng):
    shop = rng.permutation(np.arange(900) % 60)
    x = rng.standard_normal(900) + shop
    columns = {"shop": [f"s{k:02}" for k in shop], "x": x, "day": rng.choice(list("mtw"), 900)}
    y = 2 * x + np.sin(shop) + rng.standard_normal(900)
    return pl.DataFrame({**columns, "w": rng.random(900), "town": shop // 2, "y": y})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"intercept": False, "features": ["day", "shop", "x", "z"]},
        {"intercept": False, "features": ["day", "shop", "x", "z"], "covariance": "HC3"},
        {"weights": "w"},
        {"covariance": "HC3"},
        {"cluster": "town"},
        {"cv": 3},
    ],
)
@pytest.mark.parametrize("collinear", [False, True])
def test_an_absorbed_category_equals_indicator_columns(sales, monkeypatch, rng, options, collinear):
    sales = sales.with_columns(
        z=rng.random(900) * (1e-4 if collinear else 1) + sales["x"].to_numpy()
    )
    options = {"features": ["shop", "x", "z", "day"], **options}
    dense = lineal.fit(sales, "y", **options)
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 10)
    model = lineal.fit(sales, "y", **options)
    assert len(model.record.uncertainty.whitener) <= 6

    def close(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-10)

    robust = "covariance" in options or "cluster" in options
    has_errors = ~pl.col("term").str.contains("shop|intercept") | (not robust)
    close(model.coef, dense.coef)
    close(*(fit.coefficients().filter(has_errors)[:, 1:] for fit in (model, dense)))
    close(model.intercept, dense.intercept)
    close(model.diagnostics(sales), dense.diagnostics(sales))
    for name in {"rank", "mse", "aic", "breusch_pagan"} & dense.stats.keys():
        assert model.stats[name] == pytest.approx(dense.stats[name], rel=1e-8)
    if "cv" in options:
        assert model.stats["cv"]["mse"] == pytest.approx(dense.stats["cv"]["mse"], rel=1e-8)
    if not robust:
        new = sales.with_columns(pl.col("shop").replace("s07", "new"))
        close(model.intervals(new, unseen="average"), dense.intervals(new, unseen="average"))
        close(model.joint_tests()[:, 1:], dense.joint_tests()[:, 1:])


def test_twenty_thousand_levels(rng, tmp_path):
    shop = rng.permutation(np.arange(60_000) % 20_000)
    x = rng.standard_normal(60_000) + shop
    y = 2 * x + rng.random(20_000)[shop] + rng.standard_normal(60_000)
    table = pl.DataFrame({"size": shop % 7, "x": x, "shop": shop, "y": y})
    with pytest.warns(lineal.LinealWarning, match=r"'size'.*within each level of 'shop'"):
        model = lineal.fit(table, "y", categorical="shop")
    x, y = (v - (np.bincount(shop, v) / 3)[shop] for v in (x, y))
    slope = x @ y / (x @ x)
    error = np.sqrt(np.square(y - slope * x).sum() / 39_999 / (x @ x))
    assert model.coefficients().row(2)[1:3] == pytest.approx((slope, error), rel=1e-9)

    model.save(tmp_path / "m.json")
    assert (
        json.loads((tmp_path / "m.json").read_text())["uncertainty"]["absorbed"]["centres"] is None
    )
    loaded = lineal.load(tmp_path / "m.json")
    assert (loaded.predict(table) == model.predict(table)).all()
    with pytest.raises(LinealError, match="updatable"):
        loaded.intervals(table)
    model.save(tmp_path / "m.json", updatable=True)
    assert lineal.load(tmp_path / "m.json").intervals(table[:5]).equals(model.intervals(table[:5]))


@pytest.mark.parametrize("formula", ["y ~ x + shop * day", "y ~ x + day + shop:day"])
def test_a_large_interaction_beside_its_main_effects(sales, monkeypatch, formula):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 100)
    cells = sales.select(pl.concat_str("shop", "day")).to_dummies().to_numpy()
    design = np.column_stack([sales["x"], cells])
    fitted = design @ np.linalg.lstsq(design, sales["y"].to_numpy())[0]
    np.testing.assert_allclose(lineal.fit(sales, formula=formula).predict(sales), fitted, atol=1e-9)


def test_a_term_for_every_cell_leaves_the_intercept_unestimated(sales, monkeypatch):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 100)
    table = lineal.fit(sales, formula="y ~ x + shop:day").coefficients()
    without = lineal.fit(sales, formula="y ~ 0 + x + shop:day").coefficients()
    assert table.row(0)[:3] == ("(intercept)", 0, None)
    np.testing.assert_allclose(table[1:, 1:3], without[:, 1:3], rtol=1e-9)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("start", ["1", "0", "0 + C(kind)"])
@pytest.mark.parametrize("noise", [1, 1e-6])
def test_the_f_of_a_large_category_keeps_its_digits_in_a_close_fit(rng, monkeypatch, start, noise):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 10)
    shop, kind = np.arange(3000) % 60, rng.integers(0, 2, 3000)
    x, errors = 3 + rng.standard_normal(3000), rng.standard_normal(3000) + (shop == 7)
    table = pl.DataFrame({"shop": shop, "kind": kind, "x": x, "y": 2 * x + noise * errors})
    model = lineal.fit(table, formula=f"y ~ {start} + C(shop) + x")
    # The errors alone have the same F, and nothing in them cancels.
    others = {"1": [np.ones(3000)], "0": [], "0 + C(kind)": [kind, 1 - kind]}[start]
    without = np.column_stack([x, *others])
    whole = sm.OLS(errors, np.c_[without, np.eye(60)[shop, bool(others) :]]).fit()
    wanted = whole.compare_f_test(sm.OLS(errors, without).fit())[0]
    assert model.stats["absorbed_f"] == pytest.approx(wanted, rel=1e-7)
