"""Quantile regression against linear programming and the definition of its standard errors."""

import tracemalloc
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import lineal
from lineal.solvers.quantile import search
from lineal.solvers.quantile.simplex import Simplex
from tests.losses.oracles import (
    awkward_problem,
    linear_program,
    nid_covariance,
    pinball,
    with_constant,
)

pytestmark = pytest.mark.filterwarnings("ignore:Aliased", "error:.*optimum")


def quantile_fit(X, y, quantile, **options):
    return lineal.fit(X, y, loss="quantile", quantile=quantile, **options)


def says_not_unique(model):
    return any("not unique" in note for note in model.notes)


@cache
def solved_problem(seed, rows):
    X, y, weights = awkward_problem(seed, rows)
    quantile = [0.5, 0.25, 0.9, 0.5, 0.01, 0.999, 0.5, 1e-4][seed // 2 % 8]
    return X, y, weights, quantile, linear_program(with_constant(X), y, quantile, weights)[0]


def check_optimum(seed, rows):
    X, y, weights, quantile, best = solved_problem(seed, rows)
    model = quantile_fit(X, y, quantile, weights=weights)
    reached = pinball(y - model.predict(X), quantile, weights)
    assert_allclose([reached, model.stats["mean_pinball_loss"]], best, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("rows", [2, 9, 60])
def test_few_rows_reach_the_linear_programs_optimum(rows):
    for seed in range(35):
        check_optimum(seed, rows)


@pytest.mark.parametrize("seed", range(14))
def test_many_rows_reach_the_linear_programs_optimum(route, seed):
    check_optimum(seed, 1600)


@pytest.mark.parametrize("quantile", [0.5, 0.85])
def test_coefficients_and_standard_errors(route, rng, quantile):
    X = rng.random((1501, 3))
    y = X @ [1, -2, 3] + rng.standard_t(2, 1501) * (1 + X[:, 0])
    model, A = quantile_fit(X, y, quantile), with_constant(X)
    table = model.coefficients()
    assert_allclose(table["estimate"], linear_program(A, y, quantile)[1], rtol=1e-9)
    assert_allclose(table["std_error"], nid_covariance(A, y, quantile).diagonal() ** 0.5, rtol=1e-7)
    best = np.quantile(y, quantile, method="inverted_cdf")
    assert model.stats["baseline"]["constant"] == pytest.approx(best, rel=1e-14)
    assert not model.notes


def test_offsets_and_units_change_nothing(route, rng):
    X = rng.integers(0, 1000, (1501, 2)).astype(float)
    y = np.round(X @ [3, 1] + 1000 * rng.standard_t(2, 1501))
    plain, units = quantile_fit(X, y, 0.3), np.array([2.0**-200, 2.0**100])
    moved = quantile_fit((X + 1e12) * units, (y + 1e13) * 2.0**-60, 0.3)
    for name in ("estimate", "std_error"):
        slopes = moved.coefficients()[name].to_numpy()[1:] * units * 2.0**60
        assert_allclose(slopes, plain.coefficients()[name][1:], rtol=1e-9)


def test_a_wild_target_counts_only_by_its_side(route, rng):
    X = rng.normal(size=(1501, 2))
    y = X @ [3, 1] + rng.normal(size=1501)
    mild, wild = (lineal.fit(X, np.append(y[:-1], far), loss="mae") for far in (100, 1e30))
    assert_allclose([wild.intercept, *wild.coef], [mild.intercept, *mild.coef], rtol=1e-9)


@pytest.mark.parametrize("quantile, limit", [(1e-15, 1e-4), (1e-300, 1e-4), (1 - 1e-16, 1 - 1e-4)])
def test_a_quantile_beyond_every_row(rng, quantile, limit):
    X = rng.normal(size=(400, 3))
    y = X.sum(axis=1) + rng.normal(size=400)
    model = quantile_fit(X, y, quantile)
    assert_allclose(model.coef, linear_program(with_constant(X), y, limit)[1][1:], rtol=1e-9)
    assert not says_not_unique(model)


def test_without_an_intercept(route, rng):
    X = rng.random((1500, 2)) + 5
    y = X @ [3, 1] + rng.normal(size=1500) + 4
    model = quantile_fit(X, y, 0.7, intercept=False)
    assert model.intercept == 0
    assert_allclose(model.coef, linear_program(X, y, 0.7)[1], rtol=1e-9)


@cache
def solved_table(formula, levels=70):
    rng = np.random.default_rng(0)
    g, h, x = rng.integers(levels, size=3000), rng.integers(3, size=3000), rng.normal(size=3000)
    y = np.round(x + np.sin(g) + rng.normal(size=3000), 1)
    table = pl.DataFrame({"x": x, "g": [f"g{k}" for k in g], "h": [f"h{k}" for k in h], "y": y})
    own = np.eye(levels)[g]
    A = np.column_stack([own, x, np.eye(3)[h]] if "h" in formula else [own, own * x[:, None]])
    return table, linear_program(A, y, 0.5)[0]


@pytest.mark.parametrize("formula", ["y ~ x + g + h", "y ~ 0 + g + g:x"])
def test_many_levels(route, formula):
    table, best = solved_table(formula)
    model = lineal.fit(table, formula=formula, loss="mae")
    assert pinball(table["y"].to_numpy() - model.predict(table), 0.5) == pytest.approx(
        best, rel=1e-9
    )
    assert model.coefficients()["std_error"].null_count() == 0


def test_the_note_appears_just_where_the_optimum_is_not_unique():
    seen = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = int(rng.integers(6, 14))
        X, y = rng.integers(0, 3, (rows, 2)).astype(float), rng.integers(0, 4, rows).astype(float)
        A, unit = with_constant(X), np.eye(rows)
        if np.linalg.matrix_rank(A) < 3:
            continue
        # How far the optimal planes reach in a random direction, and then the lowest of them.
        best = linear_program(A, y, 0.5)[0] * 2 * rows
        limits = np.block([[A, -unit], [-A, -unit], [np.zeros(3), np.ones(rows)]])
        direction = rng.normal(size=3)
        one_way, other_way, lowest = (
            linprog(np.r_[cost, 0 * y], limits, np.r_[y, -y, best], bounds=(None, None)).fun
            for cost in (direction, -direction, A.mean(axis=0))
        )
        model = lineal.fit(X, y, loss="mae")
        assert says_not_unique(model) == (one_way + other_way < -1e-6)
        assert model.predict(X).mean() == pytest.approx(lowest, abs=1e-6)
        seen.add(says_not_unique(model))
    assert seen == {False, True}


def test_each_level_gets_its_lower_median_whatever_the_route(route, rng):
    g, y = np.arange(2000) % 4, rng.normal(size=2000)
    model = lineal.fit(np.eye(4)[g][:, 1:], y, loss="mae")
    medians = [np.sort(y[g == level])[249] for level in range(4)]
    assert_allclose(model.predict(np.eye(4)[:, 1:]), medians, atol=1e-12)
    assert says_not_unique(model)


def test_a_level_of_one_row_borrows_the_spread_of_the_others(rng):
    x = rng.normal(size=102)
    table = pl.DataFrame({"x": x, "g": ["a"] * 101 + ["b"], "y": x + rng.normal(size=102)})
    model = lineal.fit(table, "y", loss="mae")
    assert [note for note in model.notes if "standard errors of 'g[b]' assume" in note]
    assert 0.5 < model.coefficients()["std_error"][-1] < 3


def test_a_target_that_is_mostly_zero_has_no_standard_errors(rng):
    X, y = rng.normal(size=(300, 2)), rng.random(300) * (rng.random(300) < 0.2)
    model = lineal.fit(X, y, loss="mae")
    assert (model.intercept, *model.coef) == (0, 0, 0)
    assert model.coefficients()["std_error"].null_count() == 3
    assert "too many ties" in model.notes[0]
    with pytest.raises(lineal.LinealError, match="needs standard errors"):
        model.joint_tests()


@pytest.mark.parametrize("route", ["read again"], indirect=True)
def test_ties_do_not_fill_the_memory(route, rng):
    X = rng.normal(size=(200_000, 2))
    y = X @ [1.0, 2.0] + rng.normal(size=len(X)) * (rng.random(len(X)) < 0.3)
    lineal.fit(X[:2000], y[:2000], loss="mae")  # so that imports are not counted
    tracemalloc.start()
    model = lineal.fit(X, y, loss="mae")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(model.coef, [1, 2], rtol=1e-12)
    assert peak < X.nbytes


def test_a_shortfall_is_a_warning_with_a_true_bound(route, rng, monkeypatch):
    X = rng.normal(size=(1600, 5))
    y = X.sum(axis=1) + rng.standard_cauchy(1600)
    run = Simplex.run
    if route == "all at once":
        monkeypatch.setattr(Simplex, "run", lambda self, most: run(self, 6))
    monkeypatch.setattr(search, "MOST_ROUNDS", 1)
    with pytest.warns(lineal.LinealWarning, match="not reached the optimum"):
        model = lineal.fit(X, y, loss="mae")
    gap = 1 - linear_program(with_constant(X), y, 0.5)[0] / model.stats["mean_pinball_loss"]
    assert 0 < gap <= 1.05 * model.stats["gap"] <= 1.05
