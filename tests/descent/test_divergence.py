import pickle

import numpy as np
import pytest

import lineal
from lineal import LinealError
from lineal.solvers.descent.divergence import first_bad_epoch
from tests.descent.test_textbook import plain_loop


@pytest.fixture(scope="module")
def california():
    return lineal.datasets.california_housing(return_X_y=True, standardize=True)


def failure(function, *arguments, **options):
    with pytest.raises(LinealError, match="diverged") as refusal:
        function(*arguments, **options)
    assert f"in epoch {refusal.value.epoch}:" in str(refusal.value)
    return refusal.value


@pytest.mark.parametrize(("rate", "epochs"), [(0.51, 60), (0.51, 5000), (0.6, 100), (50.0, 300)])
@pytest.mark.parametrize("start", [0.0, 0.5])
def test_batch_descent_names_the_first_step_that_raised_the_loss(california, rate, epochs, start):
    X, y = california
    weights = np.full(8, start)
    error = failure(lineal.gradient_descent, X, y, len(X), epochs, rate, weights)
    expected = plain_loop(X, y, len(X), len(error.losses), rate, weights)[1]
    np.testing.assert_allclose(error.losses, expected, rtol=1e-9)
    assert error.epoch == np.flatnonzero(np.diff(expected) > 0)[0] + 1


def test_small_batches_name_the_start_of_a_slow_climb():
    # The first weight's error grows by a tenth in each step, while the second's shrinks.
    X, y, weights = np.tile(np.diag([1.0, 0.3]), (2, 1)), np.zeros(4), np.array([0.01, 10])
    error = failure(lineal.gradient_descent, X, y, 2, 200, 2.1, weights)
    expected = plain_loop(X, y, 2, len(error.losses), 2.1, weights)[1]
    np.testing.assert_allclose(error.losses, expected, rtol=1e-9)
    assert 3 < error.epoch == expected.argmin() + 2 < len(expected) - 10


def test_fit_carries_its_losses_across_processes(california):
    X, y = california
    error = failure(lineal.fit, X, y, solver="batch", learning_rate=0.51, epochs=500)
    expected = plain_loop(X, y, len(X), error.epoch + 1, 0.51, np.zeros(8))[1]
    assert np.flatnonzero(np.diff(expected) > 0).tolist() == [error.epoch - 1]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(error)).losses, expected[1:], rtol=1e-9)


def test_an_overflow_in_the_first_epoch(california):
    error = failure(lineal.gradient_descent, *california, 1, 10, 5.0)
    assert (error.epoch, error.losses.tolist()) == (1, [np.inf])


def test_noise_neither_starts_nor_ends_a_climb():
    assert first_bad_epoch([9, 1.0, 1.2, 1.1, 5, 4, 200]) == 4


@pytest.mark.parametrize("name", ["X", "y", "initial_weights"])
def test_a_masked_entry_is_not_taken_for_a_divergence(name):
    given = {"X": np.eye(2), "y": np.array([1.0, 0]), "initial_weights": np.array([1.0, 0])}
    given[name] = np.ma.masked_equal(given[name], 0)
    with pytest.raises(LinealError, match=rf"{name}\[(0, )?1\] is nan"):
        lineal.gradient_descent(**given, learning_rate=0.1)
    if name != "initial_weights":
        with pytest.raises(LinealError, match="is nan"):
            lineal.mse_gradient(given["X"], [1, 2], given["y"])
    if name != "y":
        with pytest.raises(LinealError, match="is nan"):
            lineal.linear_prediction(given["initial_weights"], given["X"])
