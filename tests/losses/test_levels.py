"""A category of many levels is solved level by level, and gives what indicator columns would."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lineal
from lineal.solvers.passes import choice
from lineal.solvers.quantile import interior, search
from lineal.summary import absorbed
from tests.losses.oracles import (
    awkward_table,
    linear_program,
    nid_covariance,
    pinball,
    reweighted,
    with_constant,
)

pytestmark = pytest.mark.filterwarnings("ignore:Aliased", "error:.*(optimum|converged)")


@cache
def solved(seed, rows):
    table, formula, A, weights = awkward_table(seed, rows)
    quantile = [0.5, 0.25, 0.9, 0.5, 0.02, 0.5][seed % 6]
    options = {"formula": formula, "loss": "quantile", "quantile": quantile, "weights": weights}
    return table, options, linear_program(A, table["y"], quantile, weights)[0]


def check_optimum(seed, rows):
    table, options, best = solved(seed, rows)
    model = lineal.fit(table, **options)
    reached = pinball(table["y"] - model.predict(table), options["quantile"], options["weights"])
    assert reached == pytest.approx(best, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("most_levels", [50, 1000], ids=["absorbed", "as terms"])
def test_few_rows_a_level_reach_the_linear_programs_optimum(monkeypatch, most_levels):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", most_levels)
    for seed in range(14):
        check_optimum(seed, 500)


@pytest.mark.parametrize("route", ["kept bands", "read again"], indirect=True)
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5])
def test_many_rows_a_level_reach_the_linear_programs_optimum(route, seed):
    check_optimum(seed, 8000)


@pytest.mark.parametrize("seed", range(4))
def test_many_small_categories(seed):
    rng = np.random.default_rng(seed)
    codes = np.minimum(rng.geometric(0.5, (24, 500)), 5)
    y = codes[:5].sum(axis=0) + rng.standard_t(2, 500)
    y, quantile = np.round(y) if seed % 2 else y, [0.5, 0.8][seed // 2]
    table = {f"c{index}": [f"k{code}" for code in own] for index, own in enumerate(codes)}
    model = lineal.fit(table | {"y": y}, "y", loss="quantile", quantile=quantile)
    best = linear_program(np.hstack(np.eye(6)[codes]), y, quantile)[0]
    assert pinball(y - model.predict(table), quantile) == pytest.approx(best, rel=1e-9)


def test_the_simplex_method_needs_no_good_start(monkeypatch):
    monkeypatch.setattr(interior, "_MOST_STEPS", 1)
    for seed in range(7):
        check_optimum(seed, 500)


@pytest.mark.parametrize("seed", range(14))
def test_the_notes_and_the_choice_among_optima_are_those_of_dense_columns(monkeypatch, seed):
    table, options, _ = solved(seed, 500)
    by_level = lineal.fit(table, **options)
    monkeypatch.setattr(choice, "FEW_TERMS", 1000)
    dense = lineal.fit(table, **options)
    assert by_level.notes == dense.notes
    means = [
        np.average(fit.predict(table), weights=options["weights"]) for fit in (by_level, dense)
    ]
    assert means[0] == pytest.approx(means[1], rel=1e-9)


@pytest.fixture(scope="module")
def regular():
    """A table whose optima are unique, with its indicator matrix and some precision weights."""
    rng = np.random.default_rng(0)
    g, h, x = rng.integers(62, size=4000), rng.integers(3, size=4000), rng.normal(size=4000)
    y = x + np.sin(g) + h + rng.standard_t(2, 4000)
    table = {"x": x, "h": [f"h{k}" for k in h], "g": [f"g{k:02}" for k in g], "y": y}
    A = with_constant(np.column_stack([x, np.eye(3)[h][:, 1:], np.eye(62)[g][:, 1:]]))
    return table, A, rng.uniform(0.5, 2, 4000)


def test_the_standard_errors_of_a_median(regular, monkeypatch):
    table, A, weights = regular
    errors = nid_covariance(A * weights[:, None], table["y"] * weights, 0.5).diagonal() ** 0.5
    model = lineal.fit(table, "y", loss="mae", weights=weights)
    assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-7)
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 50)
    model = lineal.fit(table, "y", loss="mae", weights=weights)
    assert_allclose(model.coefficients()["std_error"][1:4], errors[1:4], rtol=1e-7)
    assert model.coefficients()["std_error"].null_count() == 62
    assert "The levels of 'g' and the intercept get no" in model.notes[-1]


def test_intervals_hold_when_levels_have_few_rows(rng):
    """With a density for each row, as where levels are large, about half of these would miss."""
    X, g = rng.normal(size=(1000, 4)), np.arange(1000) % 200
    table, covered = {"g": g, **{f"x{j}": X[:, j] for j in range(4)}}, []
    for _ in range(20):
        y = np.sin(g) + rng.normal(size=1000)
        model = lineal.fit(table | {"y": y}, "y", loss="mae", categorical="g")
        covered += (model.coefficients()["p_value"][-4:] > 0.05).to_list()
    assert 0.9 <= np.mean(covered) < 1
    assert model.stats["covariance"] == "iid" and "assume an even spread" in model.notes[-1]
    model = lineal.fit(table | {"y": y}, "y", loss="quantile", quantile=0.9, categorical="g")
    assert "There are no standard errors" in model.notes[-1]


def test_one_density_for_all_rows_scales_the_covariance_of_least_squares(rng):
    g, x, weights = np.arange(1407) % 201, rng.normal(size=1407), rng.uniform(0.5, 2, 1407)
    y = x + np.sin(g) + rng.normal(size=1407) / weights
    A = with_constant(np.column_stack([x, np.eye(201)[g][:, 1:]])) * weights[:, None]
    width = 202 / 1407
    lower, upper = (linear_program(A, y * weights, 0.5 + side)[1] for side in (-width, width))
    sparsity = (A @ (upper - lower)).mean() / (2 * width)
    model = lineal.fit({"x": x, "g": g, "y": y}, "y", loss="mae", weights=weights, categorical="g")
    errors = 0.5 * sparsity * np.linalg.inv(A.T @ A).diagonal() ** 0.5
    assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-7)


def test_huber_beside_an_absorbed_category(regular, route, monkeypatch):
    table, A, weights = regular
    coef, scale, errors, _ = reweighted(A * weights[:, None] ** 0.5, table["y"] * weights**0.5)
    tests = lineal.fit(table, "y", loss="huber", weights=weights).joint_tests()
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 50)
    model = lineal.fit(table, "y", loss="huber", weights=weights)
    assert_allclose(model.coefficients()["estimate"], coef, atol=3e-10)
    assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-9)
    assert model.stats["scale"] == pytest.approx(scale, rel=1e-10)
    assert_allclose(model.joint_tests()["f"], tests["f"], rtol=1e-8)


@pytest.mark.parametrize("seed", [0, 1, 2, 5, 13, 35, 244, 291])
def test_huber_balances_the_residuals_of_rare_levels(seed):
    """In the last four, plain reweighting still creeps after a thousand steps."""
    table, formula, A, weights = awkward_table(seed, 400)
    model = lineal.fit(table, formula=formula, loss="huber", weights=weights)
    roots = np.ones(400) if weights is None else weights**0.5
    residuals = (table["y"] - model.predict(table)) * roots
    scale = np.median(abs(residuals[roots > 0])) / 0.6745
    assert model.stats["scale"] == pytest.approx(scale, rel=1e-9)
    assert_allclose((np.clip(residuals / scale, -1.345, 1.345) * roots) @ A, 0, atol=1e-8)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_thousands_of_levels(rng, tmp_path, loss):
    g = np.arange(12_500) % 2500
    x, noise = rng.normal(size=12_500), np.repeat([-30, -1, 0, 1, 30], 2500)
    table = {"x": x, "g": [f"g{k}" for k in g], "y": np.sin(g) + noise}
    # The errors of each level are symmetric, so both losses find its centre.
    model = lineal.fit(table, "y", loss=loss, categorical="g", exclude="x")
    assert_allclose(model.predict(table), np.sin(g), atol=1e-10)
    model = lineal.fit(table, "y", loss=loss, categorical="g")
    model.save(tmp_path / "model.json")
    loaded = lineal.load(tmp_path / "model.json")
    assert repr(loaded) == repr(model)
    assert loaded.diagnostics(table).equals(model.diagnostics(table))


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_a_term_for_every_cell_leaves_the_intercept_at_zero(regular, monkeypatch, loss):
    table, _, weights = regular
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 50)
    model = lineal.fit(table, formula="y ~ x + g:h", loss=loss, weights=weights)
    without = lineal.fit(table, formula="y ~ 0 + x + g:h", loss=loss, weights=weights)
    assert model.coefficients().row(0)[:3] == ("(intercept)", 0, None)
    assert model.stats["rank"] == 1 + 62 * 3
    assert_allclose(model.coefficients()[1:, 1:3], without.coefficients()[:, 1:3], atol=1e-8)
    assert_allclose(model.predict(table), without.predict(table), atol=1e-8)


def test_a_quantile_has_a_limit_on_levels(rng):
    table = {"g": np.arange(120_000) % 60_000, "y": rng.normal(size=120_000)}
    with pytest.raises(lineal.LinealError, match=r"60,000 levels, and the limit .* is 50,000"):
        lineal.fit(table, "y", loss="mae", categorical="g")


@pytest.mark.parametrize("route", ["read again"], indirect=True)
@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_levels_of_very_different_sizes_and_spreads_take_few_rounds(
    route, rng, monkeypatch, quantile
):
    monkeypatch.setattr(search, "MOST_ROUNDS", 12)
    shares = 1 / np.arange(1, 201)
    g = rng.choice(200, 40_000, p=shares / shares.sum())
    y = rng.normal(size=40_000) * rng.lognormal(0, 2, 200)[g]
    model = lineal.fit({"g": g, "y": y}, "y", loss="quantile", quantile=quantile, categorical="g")
    own = [np.quantile(y[g == k], quantile, method="inverted_cdf") for k in range(200)]
    assert_allclose(model.predict({"g": np.arange(200)}), own, atol=1e-10)


@pytest.mark.parametrize("levels", [(2500, 1500), (900, 800, 700)])
def test_several_large_categories_are_refused(rng, levels):
    table = {f"g{count}": [f"g{k % count}" for k in range(21_000)] for count in levels}
    with pytest.raises(lineal.LinealError, match="limit with `loss` is 2,000"):
        lineal.fit(table | {"y": rng.normal(size=21_000)}, "y", loss="mae", categorical=[*table])
