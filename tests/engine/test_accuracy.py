import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from tests.oracle import conditioned, exact_least_squares, standardised_error

NIST_DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": None}
NIST_DEGREES |= {f"Wampler{k}": 5 for k in range(1, 6)}


@pytest.mark.parametrize("name", NIST_DEGREES)
def test_nist_certified_values(reference_data, name):
    lines = (reference_data / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array(
        [row.split()[1:] for row in lines[30:60] if re.match(r"\s*B\d", row)], float
    )
    data, degree = np.loadtxt(lines[60:]), NIST_DEGREES[name]
    X = data[:, 1:] if degree is None else data[:, 1:] ** np.arange(1, degree + 1)
    table = lineal.fit(X, data[:, 0], intercept="NoInt" not in name).coefficients()
    estimate_digits, error_digits = (7.5, 7) if name == "Filip" else (13, 10)
    np.testing.assert_allclose(table["estimate"], certified[:, 0], rtol=10**-estimate_digits)
    # Where the certified error is zero, ours is the rounding of the stored numbers.
    floor = 1e-10 * (not certified[:, 1].any())
    np.testing.assert_allclose(table["std_error"], certified[:, 1], 10**-error_digits, floor)


def trending_economy(rng):
    """Like Longley's data: six series that all grow with the year, over sixteen years."""
    year = np.arange(1990.0, 2006)
    growth = np.outer(year - 1989, [2.1, 19_000, 40, 55, 1_400])
    series = [80, 210_000, 2_500, 1_900, 105_000] + growth * rng.normal(1, 0.01, growth.shape)
    X = np.c_[series.round(1), year]
    return X, (X @ [12, -0.03, -2, -1, -0.05, 1_700] + rng.normal(-3.3e6, 300, 16)).round()


def tenth_degree_curve(rng):
    """Like Filip's data: raw powers of a variable that lies far from zero."""
    x = rng.uniform(-9, -3, 80)
    return x[:, None] ** np.arange(1, 11), 0.85 + np.tanh(x + 6) / 15 + rng.normal(0, 0.003, 80)


def buried_quintic(noise, rng):
    """Like Wampler's data: the noise is orthogonal to every power, however large it is."""
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    residuals = np.convolve(rng.integers(-9, 10, 15), [1, -6, 15, -20, 15, -6, 1])
    return X, 1 + X.sum(axis=1) + noise * residuals


HARD_PROBLEMS = {
    "trending economy": trending_economy,
    "tenth degree": tenth_degree_curve,
    **{f"quintic, noise {noise}": partial(buried_quintic, noise) for noise in (1, 1000, 100_000)},
}


@pytest.mark.parametrize("problem", HARD_PROBLEMS)
@pytest.mark.parametrize(("copies", "digits"), [(1, 12), (200, 10)])
def test_hard_problems_agree_with_exact_arithmetic(rng, problem, copies, digits):
    X, y = HARD_PROBLEMS[problem](rng)
    truth, errors, mse = exact_least_squares(X, y)
    model = lineal.fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    errors *= np.sqrt((len(y) - len(truth)) / (copies * len(y) - len(truth)))
    np.testing.assert_allclose(model.coefficients()["estimate"], truth, rtol=10**-digits)
    np.testing.assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-8)
    assert model.stats["mse"] == pytest.approx(mse, rel=1e-9)


@pytest.mark.parametrize("condition", [1, 1e2, 1e3, 1e5, 1e7, 1e9])
@pytest.mark.parametrize("rows", [40, 600])
@pytest.mark.parametrize("options", ["plain", "weights", "no intercept"])
def test_ten_digits_at_any_conditioning(rng, condition, rows, options):
    units = 10.0 ** rng.integers(-8, 8, 5)
    X = (conditioned(rng, rows, 5, condition) + rng.uniform(-50, 50, 5)) * units
    y = X @ (rng.standard_normal(5) / units) + rng.standard_normal(rows)
    weights, intercept = (
        rng.lognormal(0, 2, rows) if options == "weights" else None,
        options != "no intercept",
    )
    model = lineal.fit(X, y, weights=weights, intercept=intercept)
    truth, errors, mse = exact_least_squares(X, y, weights, intercept)
    assert standardised_error(model.coef, truth[int(intercept) :], X) < 1e-10
    np.testing.assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-8)
    assert model.stats["mse"] == pytest.approx(mse, rel=1e-9)


@pytest.mark.parametrize("condition", [10, 300, 1e6])
def test_repeated_rows_through_the_kernel_keep_ten_digits(rng, condition):
    X = conditioned(rng, 100, 6, condition) + 1e4
    y = X @ rng.standard_normal(6) + rng.standard_normal(100)
    model = lineal.fit(np.tile(X, (3000, 1)), np.tile(y, 3000))
    assert standardised_error(model.coef, exact_least_squares(X, y)[0][1:], X) < 1e-10


def test_a_close_fit_keeps_its_residual(rng):
    X = rng.standard_normal((1000, 3))
    y = X @ [1, 2, 3] + 1e-7 * rng.standard_normal(1000)
    assert lineal.fit(X, y).stats["mse"] == pytest.approx(
        exact_least_squares(X, y)[2], rel=1e-8, abs=0
    )


def test_ill_conditioned_categories_in_a_file(rng, tmp_path):
    X, level = conditioned(rng, 500, 3, 1e8), rng.integers(0, 3, 500)
    y = X @ [1, 2, 3] + level + rng.standard_normal(500)
    frame = pl.DataFrame(X).with_columns(g=np.array(list("abc"))[level], y=y)
    frame.write_csv(tmp_path / "rows.csv")
    dense = np.c_[X, np.eye(3)[level, 1:]]
    truth = exact_least_squares(dense, y)[0][1:]
    assert standardised_error(lineal.fit(tmp_path / "rows.csv", "y").coef, truth, dense) < 1e-10


@given(st.integers(0, 2**32), st.integers(10, 900))
def test_scaling_shifting_and_reordering_change_nothing(seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1000, 1000, (rows, 3)).astype(float)
    y = X @ rng.standard_normal(3) + 100 * rng.standard_normal(rows)
    scale, shift = 2.0 ** rng.integers(-200, 200, 3), rng.integers(-(10**12), 10**12, 3)
    order = rng.permutation(rows)
    plain, moved = lineal.fit(X, y), lineal.fit(((X + shift) * scale)[order], y[order])
    assert standardised_error(moved.coef * scale, plain.coef, X) < 1e-10
    assert moved.stats["mse"] == pytest.approx(plain.stats["mse"], rel=1e-9)
    np.testing.assert_allclose(moved.predict((X + shift) * scale), plain.predict(X), atol=1e-7)


def test_one_row_that_outweighs_the_rest(rng):
    X, weights = conditioned(rng, 600, 4, 1e7), np.ones(600)
    y, weights[123] = X @ [1, 2, 3, 4] + rng.standard_normal(600), 1e12
    truth = exact_least_squares(X, y, weights)[0][1:]
    assert standardised_error(lineal.fit(X, y, weights=weights).coef, truth, X) < 1e-10


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_float32_rounding_is_aliased_in_interactions_too(rng):
    celsius = rng.normal(15, 8, 200)
    table = pl.DataFrame({"c": celsius, "k": celsius + 273.15}).cast(pl.Float32)
    table = table.with_columns(g=rng.choice(["a", "b"], 200), y=rng.random(200))
    assert lineal.fit(table, formula="y ~ g * (c + k)").stats["rank"] == 4
