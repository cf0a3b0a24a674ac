"""`QuantileRegressor` against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.utils.estimator_checks import check_estimator

from lineal import QuantileRegressor
from tests.losses.oracles import pinball


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("alpha", [1.0, 0.01])
def test_check_estimator(alpha):
    results = check_estimator(QuantileRegressor(alpha=alpha), on_fail=None)
    failed = {r["check_name"] for r in results if r["status"] == "failed"}
    assert failed == set()


@pytest.mark.parametrize("alpha", [0, 0.002, 0.05, 1])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "shape, form",
    [((200, 8), np.array), ((20, 40), sparse.csc_array), ((30, 300), sparse.csr_array)],
)
def test_it_matches_scikit_learn(rng, alpha, intercept, shape, form):
    X = (rng.normal(size=shape) + 1) * (rng.random(shape) < 0.6) * rng.lognormal(size=shape[1])
    y, weights = X[:, :3] @ [1, -2, 3] + rng.standard_t(2, len(X)) + 5, rng.random(len(X))
    ours, theirs = (
        kind(quantile=0.7, alpha=alpha, fit_intercept=intercept).fit(form(X), y, weights)
        for kind in (QuantileRegressor, linear_model.QuantileRegressor)
    )
    mine, best = (
        pinball(y - fit.predict(X), 0.7, weights) + alpha * abs(fit.coef_).sum()
        for fit in (ours, theirs)
    )
    assert mine == pytest.approx(best, rel=1e-9, abs=1e-10)
    if alpha:
        assert ((ours.coef_ == 0) == (abs(theirs.coef_) < 1e-12)).all()


@pytest.mark.parametrize("rows, width", [(5, 10), (30, 250)])
def test_a_tiny_penalty_lets_wide_data_be_fitted_exactly(rows, width):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, width))
        X, y = (X > 0.5) + 0.0 if rows > 5 else X, rng.standard_t(2, rows) + 2
        model = QuantileRegressor(quantile=0.99, alpha=1e-12).fit(X, y)
        assert model.predict(X) == pytest.approx(y, abs=1e-7)


@pytest.mark.parametrize(
    "options", [{"quantile": 0}, {"quantile": 1.5}, {"alpha": -1}, {"solver": "x"}]
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        QuantileRegressor(**options).fit([[1.0], [2.0]], [1.0, 2.0])
