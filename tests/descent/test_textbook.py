import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import lineal
from lineal import LinealError, gradient_descent, linear_prediction, mse_gradient
from lineal.solvers.descent import walk


def plain_loop(X, y, batch, epochs, rate, weights):
    losses = np.zeros(epochs)
    for epoch in range(epochs):
        for start in range(0, len(X), batch):
            rows = X[start : start + batch]
            errors = rows @ weights - y[start : start + batch]
            losses[epoch] += errors @ errors / len(X)
            weights = weights - rate * 2 / len(rows) * (rows.T @ errors)
    return weights, losses


def assert_follows_the_loop(X, y, *settings):
    found, expected = gradient_descent(X, y, *settings), plain_loop(X, y, *settings)
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-9)


@pytest.fixture(scope="module")
def california():
    return lineal.datasets.california_housing(return_X_y=True, standardize=True)


@pytest.mark.parametrize("batch", [1, 2, 7, 8, 29, 1000])
@given(rows=st.integers(1, 90), width=st.integers(1, 21))
def test_follows_the_recurrence(batch, rows, width):
    rng = np.random.default_rng([rows, width])
    X, y = rng.normal(size=(rows, width)), rng.normal(size=rows)
    assert_follows_the_loop(X, y, batch, 3, 0.004, rng.random(width))


@pytest.mark.parametrize("batch", [1, 100, 9001])
def test_batches_span_calls_to_the_kernel(batch, rng, monkeypatch):
    monkeypatch.setattr(walk, "CELLS_PER_CALL", 10_000)
    X = np.asfortranarray(rng.normal(size=(9001, 33)), dtype=np.float32)
    assert_follows_the_loop(X, rng.normal(size=9001), batch, 3, 0.002, rng.random(33))


def test_small_batch_losses_survive_a_large_target(rng):
    X = np.column_stack([np.ones(500), rng.normal(size=500)])
    assert_follows_the_loop(X, 1e5 + rng.normal(size=500), 500, 60, 0.3, np.zeros(2))


def test_worked_example(reference_data):
    case = json.loads((reference_data / "worked_example.json").read_text())
    predictions = linear_prediction(case["weights"], case["X"])
    np.testing.assert_allclose(predictions, case["predictions"], atol=1e-7)
    gradient = mse_gradient(case["X"], predictions, case["y"])
    np.testing.assert_allclose(gradient, case["gradient"], atol=1e-7)
    assert lineal.metrics.mse(case["y"], predictions) == pytest.approx(case["mse"], abs=1e-7)


def test_one_row():
    assert linear_prediction([1, 2], [3, 4]) == 11
    assert mse_gradient([3, 4], 11, 10).tolist() == [6, 8]


@pytest.mark.parametrize(
    ("settings", "published"),
    [((20_640, 100, 0.4), 0.393796), ((1, 15, 0.0002), 0.400768), ((64, 15, 0.008), 0.397186)],
)
def test_published_california_figures(california, settings, published):
    X, y = california
    weights, _ = gradient_descent(X, y, *settings)
    assert lineal.metrics.mse(y, X @ weights) == pytest.approx(published, abs=3e-4)


@pytest.mark.parametrize("shuffle", [False, True])
def test_defaults_work_and_repeat(california, shuffle):
    X, y = california
    weights, _ = gradient_descent(X, y, shuffle=shuffle)
    assert lineal.metrics.mse(y, X @ weights) < 0.42
    np.testing.assert_array_equal(weights, gradient_descent(X, y, shuffle=shuffle)[0])


def test_shuffling_visits_every_row_once(rng):
    X, y = rng.normal(size=(101, 2)), rng.normal(size=101)
    _, losses = gradient_descent(X, y, 1, 3, 1e-300, [0, 0], shuffle=True)
    np.testing.assert_allclose(losses, np.mean(y**2))


@pytest.mark.parametrize("settings", [(1, 10, 0.01), (20_640, 100, 0.51), (20_640, 1, 50.0)])
def test_divergence_suggests_a_rate_that_works(california, settings):
    with pytest.raises(LinealError, match="diverged") as refusal:
        gradient_descent(*california, *settings)
    rate = float(re.search(r"Try learning_rate=([^,]+)", str(refusal.value))[1])
    weights, _ = gradient_descent(*california, settings[0], 50, rate)
    assert lineal.metrics.mse(california[1], california[0] @ weights) < 0.42


@pytest.mark.parametrize("name", ["batch_size", "epochs", "learning_rate"])
@pytest.mark.parametrize("value", [0, -1, np.nan, "3"])
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(LinealError, match=name):
        gradient_descent([[1.0]], [1.0], **{name: value})


@pytest.mark.parametrize("rate", [None, 0.1])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_bad_value_is_located(rate, batch):
    with pytest.raises(LinealError, match=r"X\[1, 0\] is nan"):
        gradient_descent([[1.0], [np.nan]], [1, 2], batch, learning_rate=rate)


def test_sparse_rows_and_a_word_for_shuffle_are_refused():
    with pytest.raises(lineal.LinealError, match="X is sparse"):
        lineal.gradient_descent(sparse.eye_array(3), [1, 2, 3])
    with pytest.raises(lineal.LinealError, match="shuffle"):
        lineal.gradient_descent(np.eye(3), [1, 2, 3], shuffle="no")
