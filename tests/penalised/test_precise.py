"""Small penalties on nearly dependent columns, against rational arithmetic."""

from fractions import Fraction
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import sparse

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
