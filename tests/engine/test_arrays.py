import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import lineal
from lineal import LinealError, LinealWarning
from tests.oracle import exact_least_squares


@pytest.fixture
def rows(rng):
    X = rng.standard_normal((30, 3))
    return X, X @ [1, 2, 3] + rng.standard_normal(30)


def test_float32_gives_the_float64_fit_of_the_same_values(rng):
    X = (rng.standard_normal((500_000, 2)) * [1, 100]).astype(np.float32)
    y = 2 * X[:, 0] + 0.03 * X[:, 1] + 5
    model = lineal.fit(X, y)
    expected = np.linalg.lstsq(np.c_[np.ones(len(y)), X], y.astype(float))[0]
    assert model.coef.dtype == np.float64
    np.testing.assert_allclose([model.intercept, *model.coef], expected, rtol=1e-11)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, bool, np.float16, ">f8", object])
@pytest.mark.parametrize("count", [50, 400_000])
def test_any_numeric_dtype(rng, dtype, count):
    X = rng.integers(0, 2 if dtype is bool else 250, (50, 2))
    y = rng.integers(0, 250, 50).astype(np.uint8)
    model = lineal.fit(np.tile(X, (count // 50, 1)).astype(dtype), np.tile(y, count // 50))
    np.testing.assert_allclose(model.coef, exact_least_squares(X, y)[0][1:], rtol=1e-11)


@pytest.mark.parametrize("count", [50, 5000])
def test_large_offsets(count):
    steps = np.arange(count)
    model = lineal.fit(1.7e12 + 1000 * steps, 3 + 2 * steps)
    assert model.coef[0] == pytest.approx(0.002, rel=1e-14)
    assert model.stats["r2"] == pytest.approx(1, abs=1e-15)
    nanoseconds = 1_700_000_000_000_000_001 + 1_000_003 * steps
    assert lineal.fit(nanoseconds, steps).coef[0] == pytest.approx(1 / 1_000_003, rel=1e-13)


def test_units_do_not_decide_rank(rng):
    X = rng.standard_normal((2000, 2)) * [1e7, 1]
    model = lineal.fit(X, X @ [1e-7, 3])
    np.testing.assert_allclose(model.coef, [1e-7, 3], rtol=1e-13)
    assert model.stats["rank"] == 3


def dependent_columns(rng, count):
    celsius, start = rng.normal(15, 8, count), 1.7e9 + rng.random(count) * 1e7
    duration = rng.random(count) * 1e3
    return {
        "kelvin": np.c_[celsius, celsius + 273.15],
        "celsius": np.c_[celsius + 273.15, celsius],
        "single": np.c_[celsius, celsius + 273.15].astype(np.float32),
        "duration": np.c_[start, start + duration, duration],
        "levels": np.eye(3)[np.arange(count) % 3],
        "constant": np.c_[celsius, np.full(count, 0.1)],
        "zero": np.c_[celsius, np.zeros(count)],
    }


@pytest.mark.parametrize("count", [30, 30_000])
@pytest.mark.parametrize("kind", dependent_columns(np.random.default_rng(), 1))
def test_the_later_dependent_column_is_aliased(rng, kind, count):
    X, y = np.c_[dependent_columns(rng, count)[kind]], rng.standard_normal(count)
    with pytest.warns(LinealWarning, match=f"Aliased.*'x{X.shape[1] - 1}'"):
        model = lineal.fit(X, y)
    reduced = lineal.fit(X[:, :-1], y)
    assert model.coef[-1] == 0
    assert model.coefficients().row(-1)[1:] == (None,) * 7
    assert model.stats["residual_df"] == reduced.stats["residual_df"]
    np.testing.assert_allclose(model.predict(X), reduced.predict(X[:, :-1]), atol=1e-8)


def test_too_few_rows(rng):
    X, y = rng.standard_normal((3, 5)), rng.standard_normal(3)
    with pytest.warns(LinealWarning, match="3 rows cannot determine"):
        model = lineal.fit(X, y)
    assert model.coefficients()["std_error"].null_count() == 6
    assert any("no standard errors" in note for note in model.notes)
    np.testing.assert_allclose(model.predict(X), y)


def test_zero_weights_are_no_rows(rows, rng):
    X, y = rows
    weights = np.append(rng.random(20), np.zeros(10))
    X[25] = 1e30
    options = {"covariance": "HC3", "diagnose": True}
    model = lineal.fit(X, y, weights=weights, **options)
    expected = lineal.fit(X[:20], y[:20], weights=weights[:20], **options)
    for name in expected.stats.keys() - {"covariance"}:
        assert model.stats[name] == pytest.approx(expected.stats[name], rel=1e-11), name
    np.testing.assert_allclose(model.coefficients()["p_value"], expected.coefficients()["p_value"])


def test_sparse_equals_dense(rng):
    X, y, weights = rng.random((12, 3)) + 5, rng.random(12), np.arange(1, 13)
    model = lineal.fit(scipy.sparse.csr_array(X), y, weights=weights)
    truth = exact_least_squares(X, y, weights)[0]
    np.testing.assert_allclose([model.intercept, *model.coef], truth, rtol=1e-13)
    np.testing.assert_allclose(model.predict(scipy.sparse.csc_matrix(X)), truth[0] + X @ truth[1:])


def test_a_read_only_memory_map(rng, tmp_path):
    values = rng.standard_normal((300_000, 4))
    np.save(tmp_path / "values.npy", values)
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    first, second = (lineal.fit(mapped[:, :3], mapped[:, 3]).coef for _ in range(2))
    assert (first == second).all()
    assert (mapped == values).all()
    expected = np.linalg.lstsq(np.c_[values[:, :3], np.ones(300_000)], values[:, 3])[0]
    np.testing.assert_allclose(first, expected[:3], rtol=1e-10)


def test_missing_values_drop_their_rows_from_both(rows):
    X, y = rows
    X[1, 0] = y[5] = np.nan
    with pytest.warns(LinealWarning, match="Dropped 2"):
        model = lineal.fit(X, y)
    kept = np.delete(np.arange(30), [1, 5])
    np.testing.assert_allclose(model.coef, exact_least_squares(X[kept], y[kept])[0][1:])
    with pytest.warns(LinealWarning, match="No prediction for 1 of 30"):
        assert np.flatnonzero(np.isnan(model.predict(X))).tolist() == [1]
    with pytest.raises(LinealError, match="4 columns"):
        model.predict(np.ones((2, 4)))


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([], [], {}, "empty"),
        ([[1], [2]], [1], {}, "2 rows, but y has 1"),
        ([[1], [np.inf], [2]], [1, 2, 3], {}, "x0.*row 2"),
        ([[1], ["a"]], [1, 2], {}, r"X\[1, 0\]"),
        ([[1], [2, 3]], [1, 2], {}, "differ in length"),
        ([[1j], [2]], [1, 2], {}, "real numbers"),
        ([[1], [2]], [[1, 2], [3, 4]], {}, "one value a row"),
        ([[1], [2], [3]], [np.nan] * 3, {}, "'y'"),
        ([[1], [2], [3]], [1, 2, 3], {"weights": [1, -1, 1]}, "row 2"),
        ([[1], [2], [3]], [1, 2, 3], {"weights": [0, 0, 0]}, "no rows"),
        ([[1], [2], [3]], [1, 2, 3], {"weights": [1, 1]}, "weights has 2"),
        ([[1e200], [2e200], [4e200]], [1, 2, 3], {}, "too large"),
        ([[1e-200], [2e-200], [4e-200]], [1, 2, 3], {}, "too small"),
        ([[1e-200], [-1e-200], [0]], [1, 2, 3], {}, "too small"),
        ([[1], [2]], [1, 2], {"alpha": 1}, "alpha.*penalty"),
        ([[1], [2]], [1, 2], {"penalty": "ridge", "covariance": "HC3"}, "covariance.*penalty"),
        ([[1], [2]], [1, 2], {"solver": "sgd", "learning_rate": np.nan}, "learning_rate"),
        ([[1], [2]], [1, 2], {"weight_type": "frequency"}, "weight_type.*weights"),
        ([[1], [2]], [1, 2], {"cv": 5}, "cannot fill 5 folds"),
        (np.ones((2, 5001)), [1, 2], {}, "limit is 5,000"),
        (pd.DataFrame({"a": [1, 2]}), pd.Series([1, 2], [1, 0]), {}, "different indexes"),
    ],
)
def test_refusals_say_why(X, y, options, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit(X, y, **options)


def test_far_more_columns_than_rows(rng):
    X, y = rng.standard_normal((12, 400)), rng.standard_normal(12)
    X[:, 3] = X[:, 1] - X[:, 2]
    with pytest.warns(LinealWarning, match="12 rows cannot determine"):
        model = lineal.fit(X, y)
    kept = np.delete(np.arange(12), 3)
    assert np.flatnonzero(model.coef).tolist() == kept.tolist()
    np.testing.assert_allclose(model.coef[kept], exact_least_squares(X[:, kept], y)[0][1:], 1e-12)
