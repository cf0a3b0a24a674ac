import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from lineal import LinealWarning
from lineal.estimators.descent import GradientDescentRegressor

EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a stochastic path depends on the rows"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([GradientDescentRegressor()], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def sample(rng):
    X = rng.normal(size=(2000, 4)) * [1, 1e3, 1e-3, 5] + 7
    return X, X @ [1, 1e-3, 1e3, 0] + rng.normal(size=2000), rng.integers(0, 5, 2000)


@pytest.mark.parametrize("batch_size", [1, 50, None])
def test_fit_and_partial_fit_reach_the_weighted_optimum(sample, batch_size):
    X, y, weights = sample
    best = LinearRegression(tol=0).fit(X / X.std(0), y, weights).score(X / X.std(0), y, weights)
    whole = GradientDescentRegressor(batch_size=batch_size).fit(*sample)
    streamed = GradientDescentRegressor(batch_size=batch_size)
    for rows in np.array_split(np.argsort(y), 10) * 2:
        streamed.partial_fit(X[rows], y[rows], weights[rows])
    assert whole.score(*sample) == pytest.approx(best, abs=1e-3)
    assert streamed.score(*sample) == pytest.approx(best, abs=1e-3)
    assert streamed.n_iter_ == 20


def test_stopping_short_warns(sample):
    with pytest.warns(LinealWarning, match="gap"):
        GradientDescentRegressor(epochs=1, learning_rate=1e-6).fit(*sample)
