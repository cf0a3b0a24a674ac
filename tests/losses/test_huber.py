"""Huber's regression against plain reweighted least squares."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import lineal
from lineal.solvers.huber import newton
from tests.losses.oracles import reweighted, with_constant


def sample(seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (rows, 3))
    if seed % 2:
        X = np.eye(4)[np.arange(rows) % 7 % 4][:, 1:]
    noise = [
        rng.standard_cauchy(rows),
        rng.normal(size=rows) + 1000 * (rng.random(rows) < 0.1),
        rng.lognormal(size=rows),
        np.round(3 * rng.normal(size=rows)),
        rng.normal(size=rows) * (1 + abs(X[:, 0])),
    ][seed % 5]
    return X, X @ [1, -2, 3] + noise


def check(X, y, model, precisions=None):
    roots = np.ones(len(y)) if precisions is None else precisions**0.5
    coef, scale, errors, weights = reweighted(with_constant(X) * roots[:, None], y * roots)
    assert_allclose(model.coefficients()["estimate"], coef, rtol=1e-8, atol=1e-9)
    assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-8)
    assert model.stats["scale"] == pytest.approx(scale, rel=1e-9)
    assert model.stats["downweighted_rows"] == (weights < 1).sum()
    assert_allclose(model.diagnostics(X, y, weights=precisions)["weight"], weights, rtol=1e-8)

    def pull(constant):
        return roots @ np.clip(roots * (y - constant), -1.345 * scale, 1.345 * scale)

    best = brentq(pull, y.min(), y.max())
    assert model.stats["baseline"]["constant"] == pytest.approx(best, abs=1e-5 * scale)


@pytest.mark.parametrize("seed", range(10))
def test_few_rows(seed):
    X, y = sample(seed, 70 + seed)
    check(X, y, lineal.fit(X, y, loss="huber"))


@pytest.mark.parametrize("seed", range(5))
def test_many_rows(route, seed):
    X, y = sample(seed, 2000 + seed)
    check(X, y, lineal.fit(X, y, loss="huber"))


@pytest.mark.parametrize("route", ["kept bands"], indirect=True)
def test_so_many_rows_that_a_sample_is_fitted_first(route):
    X, y = sample(0, 15_000)
    check(X, y, lineal.fit(X, y, loss="huber"))


def test_precision_weights_scale_each_residual(route, rng):
    (X, y), precisions = sample(0, 2000), rng.lognormal(size=2000)
    check(X, y, lineal.fit(X, y, loss="huber", weights=precisions), precisions)


@pytest.fixture(scope="module")
def many_levels():
    rng = np.random.default_rng(0)
    g, x = rng.integers(70, size=3000), rng.normal(size=3000)
    y = x + np.sin(g) + rng.standard_t(2, 3000)
    table = {"x": x, "g": [f"g{k:02}" for k in g], "y": y}
    return table, reweighted(with_constant(np.column_stack([x, np.eye(70)[g][:, 1:]])), y)


def test_many_levels(route, many_levels):
    table, (coef, _, errors, _) = many_levels
    model = lineal.fit(table, "y", loss="huber")
    assert_allclose(model.coefficients()["estimate"], coef, atol=1e-8)
    assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-8)


def test_offsets_and_wild_targets_cost_no_digits(route, rng):
    X = rng.integers(0, 1000, (2000, 2)).astype(float)
    y = np.round(X @ [3, 1] + 100 * rng.normal(size=2000))
    plain = lineal.fit(X, np.append(y[:-1], 1e6), loss="huber")
    moved = lineal.fit(X + 1e12, np.append(y[:-1] + 1e13, 1e100), loss="huber")
    assert_allclose([*moved.coef, moved.stats["scale"]], [*plain.coef, plain.stats["scale"]], 1e-9)


def test_most_rows_on_one_plane(route, rng):
    X = rng.normal(size=(2000, 2))
    off = rng.random(2000) < 0.2
    y = X @ [1, 2] + off * rng.normal(size=2000)
    model = lineal.fit(X, y, loss="huber")
    assert_allclose(model.coef, [1, 2], rtol=1e-11)
    assert model.stats["scale"] == 0 and "the scale is 0" in model.notes[0]
    assert model.diagnostics(X, y)["weight"].to_list() == (~off).tolist()


def test_a_level_of_two_distant_rows_is_not_unique(rng):
    table = pl.DataFrame({"g": ["a"] * 30 + ["b"] * 2, "y": [*rng.normal(size=30), -50, 70]})
    model = lineal.fit(table, "y", loss="huber")
    assert "not unique" in model.notes[0]
    assert model.predict(table)[-1] == pytest.approx(10, abs=1e-3)


def barely_enough_rows(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(1, 12))
    X = rng.normal(size=(width + 1 + int(rng.integers(1, 2 * width + 3)), width))
    return X, X.sum(axis=1) + rng.standard_t(2, len(X))


def test_of_several_answers_it_gives_that_of_reweighting():
    X, y = barely_enough_rows(182)
    check(X, y, lineal.fit(X, y, loss="huber"))


def test_a_plane_through_most_of_few_rows_is_a_warning():
    with pytest.warns(lineal.LinealWarning, match="too few rows for Huber"):
        assert lineal.fit(*barely_enough_rows(53), loss="huber").stats["scale"] == 0


def test_a_shortfall_is_a_warning(monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    with pytest.warns(lineal.LinealWarning, match="has not converged.*gap of"):
        lineal.fit(*sample(0, 100), loss="huber")
