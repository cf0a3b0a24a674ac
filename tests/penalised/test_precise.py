"""Small penalties on nearly dependent columns, against rational arithmetic."""

from fractions import Fraction
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, LeaveOneOut

import lineal
from tests.oracle import standardised_error


def exact_net(X, y, l1, l2, positive=False):
    """Try every pattern of signs for the one that meets the optimality conditions."""
    table = np.array([[Fraction(v) for v in row] for row in np.column_stack([X, y]).tolist()])
    table -= table.mean(axis=0)
    moments, width = table.T @ table / len(y), X.shape[1]
    xx, xy = (
        moments[:-1, :-1] + np.diag([Fraction(v) for v in np.full(width, l2, float)]),
        moments[:-1, -1],
    )
    l1, free = Fraction(l1), not (l1 or positive)
    for signs in product((1,) if free else (0, 1) if positive else (-1, 0, 1), repeat=width):
        signs, coef = np.array(signs, object), np.zeros(width, object)
        used = np.flatnonzero(signs)
        system = np.column_stack([xx[np.ix_(used, used)], (xy - l1 * signs)[used]])
        for i in range(len(used)):
            if not system[i, i]:
                break
            pivot = system[i] / system[i, i]
            system -= np.outer(system[:, i], pivot)
            system[i] = pivot
        else:
            coef[used] = system[:, -1]
            pull = (xy - xx @ coef)[signs == 0]
            if free or (
                (coef * signs >= 0).all() and ((pull if positive else abs(pull)) <= l1).all()
            ):
                return coef.astype(float)
    raise AssertionError("no pattern is optimal")


def awkward(kind, rng, rows=150):
    a, b, c, noise = rng.normal(size=(4, rows))
    X = {
        "powers": np.vander(2010 + 5 * a, 5)[:, :-1],
        "near": np.column_stack([a, -a + 1e-8 * b, c]),
        "sum": np.column_stack([a, b, a + b, c]) * 1e6,
    }[kind]
    return X, np.sin(a) + b + c + noise / 10


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [1, 1e-4])
@pytest.mark.parametrize("kind", ["powers", "near", "sum"])
def test_ridge(rng, kind, alpha, form):
    X, y = awkward(kind, rng)
    found = lineal.Ridge(alpha).fit(form(X), y).coef_
    assert standardised_error(found, exact_net(X, y, 0, alpha / len(y)), X) < 1e-10


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("alpha", [1e-3, 1e-10])
@pytest.mark.parametrize("kind", ["powers", "near"])
def test_lasso_and_elastic_net_from_a_table(rng, kind, alpha, l1_ratio):
    X, y = awkward(kind, rng)
    model = lineal.fit(
        pl.DataFrame(X), y, penalty="elasticnet", alpha=alpha, l1_ratio=l1_ratio, standardize=False
    )
    truth = exact_net(X, y, alpha * l1_ratio, alpha * (1 - l1_ratio))
    assert standardised_error(model.coef, truth, X) < 1e-10


@pytest.mark.parametrize("kind", ["powers", "near"])
def test_non_negative_least_squares(rng, kind):
    X, y = awkward(kind, rng)
    X *= np.sign(exact_net(X, y, 0, 0))
    truth = exact_net(X, y, 0, 0, positive=True)
    for coef in (
        lineal.fit(X, y, positive=True).coef,
        lineal.LinearRegression(positive=True).fit(X, y).coef_,
    ):
        assert standardised_error(coef, truth, X) < 1e-10


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("alpha", [0.1, 1e-9])
def test_repeated_columns_leave_the_lassos_fit_as_it_is(rng, alpha, positive):
    X, y = awkward("sum", rng)
    X = X[:, [0, 1, 3]] / 1e6
    more = np.column_stack([X, X[:, 0], X[:, 1] + 273.15])
    model = lineal.Lasso(alpha, positive=positive).fit(more, y)
    truth = exact_net(X, y, alpha, 0, positive)
    assert model.coef_[:3] + np.append(model.coef_[3:], 0) == pytest.approx(truth, abs=1e-9)
    assert np.abs(model.coef_).sum() == pytest.approx(np.abs(truth).sum())


def test_the_mse_of_a_close_fit(rng):
    X = rng.normal(size=(3000, 3))
    y = X @ [1, 2, 3] + 1e-9 * rng.normal(size=3000)
    model = lineal.fit(X, y, positive=True)
    assert model.stats["mse"] == pytest.approx(np.mean((model.predict(X) - y) ** 2), 1e-5, 0)


def test_values_whose_squares_vanish_are_refused(rng):
    X, y = awkward("near", rng)
    with pytest.raises(lineal.LinealError, match="too small to square"):
        lineal.fit(X, y * 1e-170, penalty="lasso")
    with pytest.raises(lineal.LinealError, match="too small to square"):
        lineal.LinearRegression(positive=True).fit(X * 1e-170, y)


@pytest.mark.parametrize(("penalty", "l1", "l2"), [("ridge", 0, 1e-10), ("lasso", 1e-10, 0)])
def test_a_category_beside_nearly_dependent_columns(rng, penalty, l1, l2):
    X, y = awkward("near", rng)
    south = rng.random(len(y)) < 0.5
    table = pl.DataFrame(X).with_columns(side=np.where(south, "south", "north"))
    model = lineal.fit(table, y, penalty=penalty, alpha=1e-10, standardize=False)
    # The two levels share their difference equally, which halves a penalty on squares.
    truth = exact_net(np.column_stack([X, south]), y, l1, np.array([l2, l2, l2, l2 / 2]))
    truth = np.append(truth[:3], [-truth[3] / 2, truth[3] / 2])
    assert standardised_error(model.coef, truth, np.column_stack([X, ~south, south])) < 1e-10


@pytest.mark.parametrize("alpha", [1e-3, 1e-5, 1e-7, 1e-12, 1e-17, 1e-21, 1e-25, 1e-29, 1e-40])
@pytest.mark.parametrize("rows", [60, 900])
@pytest.mark.parametrize("units", [1, [2.0**-12, 1, 2.0**10, 1, 1]])
def test_a_tiny_ridge_on_aliased_columns_keeps_ten_digits(rng, alpha, rows, units):
    a, b, c = rng.integers(-99, 99, size=(3, rows))
    X, y = np.column_stack([a, b, a + 3 * b, c, c + 7.0]) * units, a - c + rng.normal(size=rows)
    found = lineal.fit(X, y, penalty="ridge", alpha=alpha, standardize=False).coef
    assert standardised_error(found, exact_net(X, y, 0, alpha), X) < 1e-10


@pytest.mark.parametrize("alpha", [1e-6, 1e-9, 1e-14, 1e-20])
def test_a_tiny_ridge_on_categories_keeps_ten_digits_in_one_pass(rng, alpha, monkeypatch):
    monkeypatch.delattr("lineal.fitting.problems._precise")
    shop, x = rng.integers(0, 4, 900), rng.normal(size=900)
    X, y = np.column_stack([np.eye(4)[shop], np.eye(2)[shop // 2], x]), shop**2 + np.sin(x)
    table = pl.DataFrame({"shop": shop, "town": shop // 2, "x": x})
    options = {"alpha": alpha, "standardize": False, "categorical": ["shop", "town"]}
    found = lineal.fit(table, y, penalty="ridge", **options).coef
    assert standardised_error(found, exact_net(X, y, 0, alpha), X) < 1e-10


def exact_held_out_errors(X, y, alpha, splits):
    """Refit in fractions for each split. `alpha` weighs against the sum of squares."""
    table = np.vectorize(Fraction, [object])(np.column_stack([np.ones(len(y)), X, y]))
    errors = []
    for train, test in splits:
        system = table[train, :-1].T @ table[train]
        for i in range(len(system)):
            system[i, i] += Fraction(alpha) * (i > 0)
        for i in range(len(system)):
            pivot = system[i] / system[i, i]
            system -= np.outer(system[:, i], pivot)
            system[i] = pivot
        errors.append((table[test, -1] - table[test, :-1] @ system[:, -1]).astype(float))
    return errors


def years(rng, rows=24):
    year = rng.integers(1990, 2025, rows) * 1.0
    return np.vander(year, 5)[:, :-1], np.sin(year / 5) + rng.normal(size=rows) / 10


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("aliased", [False, True])
def test_leave_one_out_on_powers_of_a_year_keeps_ten_digits(rng, form, aliased):
    (X, y), alphas = years(rng), [1e-14, 1e-6, 0.1, 10]
    X = np.column_stack([X, X[:, -1], np.ones(len(y))]) if aliased else X
    found = lineal.RidgeCV(alphas, store_cv_results=True).fit(form(X), y).cv_results_
    splits = list(LeaveOneOut().split(X))
    errors = np.hstack([exact_held_out_errors(X, y, alpha, splits) for alpha in alphas])
    np.testing.assert_allclose(found.mean(axis=0), np.mean(errors**2, axis=0), rtol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_folds_on_powers_of_a_year(rng, form):
    X, y = years(rng, 600)
    splits = list(KFold(3).split(X))
    errors = exact_held_out_errors(X, y, 1e-6, splits)
    r2 = [
        1 - np.mean(own**2) / y[test].var() for own, (_, test) in zip(errors, splits, strict=True)
    ]
    found = lineal.RidgeCV([1e-6], cv=3).fit(form(X), y).best_score_
    assert found == pytest.approx(np.mean(r2), rel=1e-6)
