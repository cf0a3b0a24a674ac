"""`lineal.fit` with a penalty, against scikit-learn on indicator columns built by hand."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, sparse
from sklearn.linear_model import ElasticNet, Ridge

import lineal
from lineal.data.splits.random import fold_of
from lineal.fitting import problems


def reference(X, y, alpha, l1_ratio, weights=None, spreads=1.0, intercept=True):
    """The coefficients and intercept for the objective that the docs state."""
    total = len(y) if weights is None else weights.sum()
    model = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6)
    model = model if l1_ratio else Ridge(alpha * total)
    model.set_params(fit_intercept=intercept).fit(X / spreads, y, sample_weight=weights)
    return model.coef_ / spreads, model.intercept_


def arrays(rng, rows, width):
    X = (rng.normal(size=(rows, width)) + 1) * (rng.random((rows, width)) < 0.8)
    y = X[:, :3] @ [2, -1, 1] + rng.normal(size=rows) + 5
    return X * rng.uniform(0.3, 3, width), y, rng.uniform(0.5, 2, rows)


def shops(rng, rows=120):
    """The first level and the last one are each seen once."""
    shop = np.array(["a", "z", *rng.choice(list("bcd"), rows - 2)])
    x = rng.normal(size=rows)
    y = 2 * x + 3 * (shop == "c") + 5 * (shop == "b") + rng.normal(size=rows)
    X = np.column_stack([shop[:, None] == np.array(list("abcdz")), x])
    return pl.DataFrame({"shop": shop, "x": x, "y": y}), X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pl.DataFrame])
@pytest.mark.parametrize("shape", [(80, 6), (30, 90)])
@pytest.mark.parametrize("standardize, intercept", [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize("penalty, l1_ratio", [("ridge", 0), ("lasso", 1), ("elasticnet", 0.5)])
def test_the_stated_objective(rng, penalty, l1_ratio, standardize, intercept, shape, form):
    X, y, weights = arrays(rng, *shape)
    options = {"standardize": standardize, "intercept": intercept, "weights": weights}
    data = (form(X).with_columns(y=y), "y") if form is pl.DataFrame else (form(X), y)
    model = lineal.fit(*data, penalty=penalty, alpha=0.1, **options)
    spreads = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal()) if standardize else 1.0
    coef, constant = reference(X, y, 0.1, l1_ratio, weights, spreads, intercept)
    np.testing.assert_allclose(model.coef, coef, atol=1e-7)
    assert model.intercept == pytest.approx(constant, abs=1e-6)
    mse = np.average((y - X @ coef - constant) ** 2, weights=weights)
    assert model.stats["mse"] == pytest.approx(mse, rel=1e-6)
    assert model.coefficients()["p_value"].is_null().all()


@pytest.mark.parametrize("many_levels", [1, 1500])
@pytest.mark.parametrize("formula, first", [("y ~ shop + x", 0), ("y ~ C(shop, ref='a') + x", 1)])
def test_fold_scores_give_unseen_levels_the_average_effect(
    rng, monkeypatch, many_levels, formula, first
):
    monkeypatch.setattr(problems, "_MANY_LEVELS", many_levels)
    table, X, y = shops(rng)
    X = X[:, first:]
    model = lineal.fit(table, formula=formula, penalty="ridge", alpha=0.05, cv=4, standardize=False)
    folds, errors = fold_of(np.arange(len(y)), 4, 0), np.empty(len(y))
    for fold in range(4):
        train, rows = folds != fold, X.copy()
        coef, constant = reference(X[train], y[train], 0.05, 0)
        rows[:2, :-1] = X[train, :-1].mean(axis=0)
        errors[~train] = (y - rows @ coef - constant)[~train]
    assert model.stats["cv"]["mse"] == pytest.approx(np.mean(errors**2), rel=1e-9)
    assert model.path["cv_mse"][0] == pytest.approx(np.mean(errors**2), rel=1e-9)
    assert any("2 cross-validated rows had a level" in note for note in model.notes)
    np.testing.assert_allclose(model.coef, reference(X, y, 0.05, 0)[0], atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(80, 6), (30, 90)])
def test_each_fold_has_its_own_standard_deviations(rng, shape, form):
    X, y, _ = arrays(rng, *shape)
    X[0] *= 50
    folds, errors = fold_of(np.arange(len(y)), 3, 0), np.empty(len(y))
    for fold in range(3):
        train = folds != fold
        coef, constant = reference(X[train], y[train], 0.2, 1, spreads=X[train].std(axis=0))
        errors[~train] = (y - X @ coef - constant)[~train]
    model = lineal.fit(form(X), y, penalty="lasso", alpha=0.2, cv=3)
    assert model.stats["cv"]["mse"] == pytest.approx(np.mean(errors**2), rel=1e-7)


def test_a_wide_file_is_solved_from_its_rows(rng, tmp_path, monkeypatch):
    X, y, _ = arrays(rng, 20, 600)
    pl.DataFrame(X).with_columns(y=y).write_csv(tmp_path / "wide.csv")
    monkeypatch.delattr(problems, "summarise_source")
    model = lineal.fit(tmp_path / "wide.csv", "y", penalty="lasso", alpha=0.2)
    np.testing.assert_allclose(model.coef, reference(X, y, 0.2, 1, None, X.std(0))[0], atol=1e-7)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_file_and_sparse_rows_choose_the_alpha_of_dense_rows(rng, tmp_path, penalty):
    X, y, _ = arrays(rng, 200, 12)
    pl.DataFrame(X).with_columns(y=y).write_csv(tmp_path / "rows.csv")
    dense = lineal.fit(X, y, penalty=penalty, test_size=0.2)
    for data in [(tmp_path / "rows.csv", "y"), (sparse.csr_array(X), y)]:
        other = lineal.fit(*data, penalty=penalty, test_size=0.2)
        assert other.alpha == pytest.approx(dense.alpha, rel=1e-9)
        np.testing.assert_allclose(other.coef, dense.coef, atol=1e-9)


@pytest.mark.parametrize("shape", [(200, 12), (40, 100)])
def test_the_two_rules_for_alpha(rng, shape):
    X, y, _ = arrays(rng, *shape)
    best, wary = (lineal.fit(X, y, penalty="lasso", cv_rule=rule) for rule in ("best", "1se"))
    least = best.path.sort("cv_mse").row(0, named=True)
    within = best.path.filter(pl.col("cv_mse") <= least["cv_mse"] + least["cv_std_error"])
    assert (best.alpha, wary.alpha) == (least["alpha"], within["alpha"].max())
    assert best.path["nonzero"][0] == 0
    np.testing.assert_allclose(
        best.coef, reference(X, y, best.alpha, 1, None, X.std(0))[0], 0, 1e-7
    )


def test_units_and_offsets_change_nothing(rng):
    X, y, _ = arrays(rng, 200, 4)
    X, units = X.round(2), np.array([1e-8, 1, 1e8, 100])
    plain = lineal.fit(X, y, penalty="elasticnet")
    moved = lineal.fit(X * units + [0, 0, 0, 1.7e12], y, penalty="elasticnet")
    np.testing.assert_allclose(moved.coef * units, plain.coef, atol=1e-9)


def test_penalty_factors_by_column_and_by_term(rng):
    table, X, y = shops(rng)
    factors = {"SHOP": 0, "shop[z]": 1}
    model = lineal.fit(table, "y", penalty="lasso", alpha=100, penalty_factors=factors)
    free = np.linalg.lstsq(np.column_stack([X[:, :4], np.ones(len(y))]), y)[0]
    np.testing.assert_allclose(model.coef, [*free[:4], 0, 0], atol=1e-10)


@pytest.mark.parametrize("factors, word", [({"shpo": 1}, "'shop'"), ({"x": -1}, "at least 0")])
def test_bad_penalty_factors(rng, factors, word):
    with pytest.raises(lineal.LinealError, match=word):
        lineal.fit(shops(rng)[0], "y", penalty="ridge", penalty_factors=factors)


def test_positive_with_no_penalty(rng):
    X, y, _ = arrays(rng, 80, 6)
    model = lineal.fit(X, y, positive=True)
    np.testing.assert_allclose(model.coef, optimize.nnls(X - X.mean(0), y - y.mean())[0], 0, 1e-10)
    assert model.alpha is None


def test_an_alpha_of_zero_is_the_exact_fit():
    X = np.vander(np.arange(21.0), 9, increasing=True)[:, 1:]
    model = lineal.fit(X, X.sum(axis=1) + 1, penalty="ridge", alpha=0)
    np.testing.assert_allclose(model.coef, 1, rtol=1e-10)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_constant_columns_and_targets(rng, penalty):
    X, y, _ = arrays(rng, 50, 4)
    X[:, 3] = np.where(y > 5, 0.3, 0.1 + 0.2)
    assert lineal.fit(X, y, penalty=penalty).coef[3] == 0
    flat = lineal.fit(X, np.full(50, 0.7), penalty=penalty)
    assert (flat.intercept, flat.coef.any()) == (0.7, False)


def test_too_few_wide_rows_for_the_folds(rng):
    X, y, _ = arrays(rng, 3, 200)
    with pytest.raises(lineal.LinealError, match="3 usable rows cannot fill 5 folds"):
        lineal.fit(X, y, penalty="lasso")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_that_underflow_are_refused(rng, form):
    X, y, _ = arrays(rng, 50, 3)
    with pytest.raises(lineal.LinealError, match="'x1' is too small"):
        lineal.fit(form(X * [1, 1e-170, 1]), y, penalty="ridge")


def test_a_small_weighted_sparse_table_gives_the_dense_fit(rng):
    X, y, _ = arrays(rng, 12, 3)
    options = {"weights": np.arange(1, 13), "penalty": "elasticnet", "alpha": 0.01}
    dense, stored = lineal.fit(X, y, **options), lineal.fit(sparse.csr_array(X), y, **options)
    np.testing.assert_allclose(stored.predict(X), dense.predict(X), rtol=1e-12)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_ridge_on_compressed_columns_with_empty_and_long_rows(rng, index):
    X = rng.normal(size=(200, 600)) * (rng.random((200, 600)) < rng.random((200, 1)))
    X[::9], X[:, ::7] = 0, 0
    y, columns = rng.normal(size=200), sparse.csc_array(X)
    columns.indices, columns.indptr = columns.indices.astype(index), columns.indptr.astype(index)
    model = lineal.fit(columns, y, penalty="ridge", alpha=0.1, standardize=False)
    assert model.coef == pytest.approx(reference(X, y, 0.1, 0)[0], abs=1e-7)


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize(("unit", "strongest"), [(1e9, 1), (1e-9, 1), (1, 1e3), (1, 1e6)])
def test_the_search_reaches_a_harmless_alpha(rng, penalty, unit, strongest):
    X = rng.normal(size=(2000, 3))
    y = unit * (X @ [strongest, 1, -1] + rng.normal(size=2000))
    assert lineal.fit(X, y, penalty=penalty).stats["mse"] < 1.01 * lineal.fit(X, y).stats["mse"]


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize("rows", [200, 3000])
def test_the_search_reaches_the_curve_in_raw_powers_of_a_year(rng, penalty, rows):
    year = rng.integers(1990, 2025, rows) * 1.0
    X, y = np.vander(year, 4)[:, :-1], np.sin(year / 5) + rng.normal(size=rows) / 10
    assert lineal.fit(X, y, penalty=penalty).stats["mse"] < 1.05 * lineal.fit(X, y).stats["mse"]
