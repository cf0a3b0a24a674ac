"""Under a penalty a category keeps every level, so that names and order change nothing."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import nnls

import lineal
from lineal.fitting import problems

METHODS = [
    {"penalty": "ridge"},
    {"penalty": "lasso"},
    {"penalty": "lasso", "standardize": False},
    {"penalty": "lasso", "penalty_factors": {"town": 0}},
    {"penalty": "ridge", "penalty_factors": {"town": 0}},
    {"penalty": "elasticnet", "positive": True},
    {"positive": True},
]
CATEGORIES = ["town", "region", "side"]


def towns(rng, rows=150):
    """Towns nest in regions, region 3 is one town, and the first row has two levels to itself."""
    town = np.append(7, rng.integers(0, 7, rows - 1))
    side, x = rng.integers(0, 2, rows), rng.normal(size=rows)
    y = np.array([0, 1, 3, 3, -2, 0, 4, 9])[town] + side + x + rng.normal(size=rows)
    codes = {"town": town, "region": np.append(4, town[1:] // 2), "side": side}
    words = {name: np.char.add("n", values.astype(str)) for name, values in codes.items()}
    return pl.DataFrame({**words, "x": x, "y": y, "w": rng.integers(1, 4, rows)})


def renamed(table):
    """The levels sort the other way round, and so do the columns."""
    backwards = {f"n{k}": f"m{9 - k}" for k in range(10)}
    return table.with_columns(pl.col(CATEGORIES).replace(backwards))[:, ::-1]


def mixed_up(table):
    """Rows with pairs of levels that training never saw together, and with a new level."""
    return table.with_columns(pl.col("region").reverse(), pl.col("town").replace("n2", "new"))


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_names_order_and_the_scale_of_weights_change_nothing(rng, options):
    table = towns(rng)
    other = renamed(table).with_columns(pl.col("w") * 1e3)
    first, second = (lineal.fit(t, "y", weights="w", cv=5, **options) for t in (table, other))
    assert (second.alpha or 0) == pytest.approx(first.alpha or 0, rel=1e-9)
    assert second.stats["cv"]["mse"] == pytest.approx(first.stats["cv"]["mse"], rel=1e-6)
    new = mixed_up(table)
    found = second.predict(renamed(new), unseen="average")
    np.testing.assert_allclose(found, first.predict(new, unseen="average"), atol=1e-9)
    np.testing.assert_allclose(np.sort(second.coef), np.sort(first.coef), atol=1e-9)


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_counts_are_repeated_rows(rng, options):
    table, options = towns(rng), {"alpha": 0.05} | options if "penalty" in options else options
    counted = lineal.fit(table, "y", weights="w", weight_type="frequency", **options)
    repeated = table[np.repeat(np.arange(len(table)), table["w"])].drop("w")
    np.testing.assert_allclose(lineal.fit(repeated, "y", **options).coef, counted.coef, atol=1e-9)


@pytest.mark.parametrize("many_levels", [1, 1000])
@pytest.mark.parametrize("positive", [False, True])
def test_of_the_lassos_optima_it_is_the_elastic_nets_limit(rng, monkeypatch, many_levels, positive):
    monkeypatch.setattr(problems, "_MANY_LEVELS", many_levels)
    table = towns(rng).drop("w")
    X = table.drop("y").to_dummies(CATEGORIES).to_numpy()
    model = lineal.fit(table, "y", penalty="lasso", alpha=0.05, positive=positive)
    # With a slight ridge, and b split into its two signs, it is non-negative least squares.
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    both = np.hstack([scaled, -scaled * (not positive)])
    root = np.linalg.cholesky(both.T @ both / len(X) + 1e-7 * np.eye(both.shape[1]))
    goal = np.linalg.solve(root, table["y"].to_numpy() @ both / len(X) - 0.05)
    up, down = nnls(root.T, goal)[0].reshape(2, -1)
    np.testing.assert_allclose(model.coef, (up - down) / X.std(axis=0), atol=1e-5)


def test_two_levels_share_their_difference(rng):
    model = lineal.fit(towns(rng), formula="y ~ side + x", penalty="lasso", alpha=0.01)
    assert model.coef[1] == pytest.approx(-model.coef[0], rel=1e-12)
    assert abs(model.coef[1]) > 0.01


def test_positive_puts_the_lowest_level_at_zero_and_loses_no_fit(rng):
    table = towns(rng)
    model = lineal.fit(table, formula="y ~ town", positive=True)
    means = table.group_by("town").agg(pl.col("y").mean()).sort("town")["y"].to_numpy()
    np.testing.assert_allclose(model.coef, means - means.min(), atol=1e-10)


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("formula", ["y ~ town + side + x", "y ~ 0 + town + side:x"])
def test_sparse_covariances_give_the_dense_fit(rng, monkeypatch, options, formula):
    table = towns(rng)
    dense = lineal.fit(table, formula=formula, weights="w", cv=3, **options)
    monkeypatch.setattr(problems, "_MANY_LEVELS", 1)
    monkeypatch.delattr(problems, "gather")
    given = {} if dense.alpha is None else {"alpha": dense.alpha}
    sparse = lineal.fit(table, formula=formula, weights="w", cv=3, **options, **given)
    np.testing.assert_allclose(sparse.predict(table), dense.predict(table), atol=1e-6)
    assert sparse.stats["cv"]["mse"] == pytest.approx(dense.stats["cv"]["mse"], rel=1e-4)


def test_wide_rows_with_categories(rng):
    table = towns(rng, 40).drop("w").hstack(pl.DataFrame(rng.normal(size=(40, 80))))
    first, second = (lineal.fit(t, "y", penalty="lasso") for t in (table, renamed(table)))
    assert second.alpha == pytest.approx(first.alpha, rel=1e-9)
    np.testing.assert_allclose(np.sort(second.coef), np.sort(first.coef), atol=1e-9)


@pytest.mark.parametrize("more", [0, 200])
def test_a_number_that_repeats_a_level_or_a_number_shares_its_effect(rng, more):
    table = towns(rng).select("side", "x", y=pl.col("y") + 9 * (pl.col("side") == "n1"))
    table = table.with_columns(code=1.0 * (pl.col("side") == "n1"), twice=2 * pl.col("x") + 1)
    table = table.hstack(pl.DataFrame(rng.normal(size=(len(table), more))))
    model = lineal.fit(table, "y", penalty="lasso", alpha=0.1)
    first, second, x, code, twice = model.coef[:5]
    assert (-first, code, 2 * twice) == pytest.approx((second, second, x), rel=1e-9)
    assert min(second, x) > 0.1


@pytest.mark.parametrize("formula", ["y ~ town + region", "y ~ town + poly(year, 3, raw=True)"])
def test_sweeps_settle_on_nested_categories_and_correlated_numbers(rng, monkeypatch, formula):
    table = towns(rng).with_columns(year=2000 + 10 * pl.col("x"), y=pl.col("y") + pl.col("x") ** 3)
    dense = lineal.fit(table, formula=formula, penalty="lasso", alpha=1e-6)
    monkeypatch.setattr(problems, "_MANY_LEVELS", 1)
    sparse = lineal.fit(table, formula=formula, penalty="lasso", alpha=1e-6)
    np.testing.assert_allclose(sparse.predict(table), dense.predict(table), atol=1e-4)
