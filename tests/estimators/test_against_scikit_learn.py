"""The estimators give scikit-learn's answers, in its shapes, wherever those are right."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, model_selection

import lineal

TIGHT = {"tol": 1e-13, "max_iter": 200_000}
SHAPES = {"tall": (90, 7), "wide": (25, 130)}


def table(rng, shape="tall", targets=None):
    rows, width = SHAPES[shape]
    X = (rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)) + 2) * (
        rng.random((rows, width)) < 0.7
    )
    y = X[:, :4] @ rng.normal(size=(4, targets or 1)) + rng.normal(size=(rows, targets or 1)) + 3
    return X, y if targets else y[:, 0], rng.uniform(0.2, 3, rows)


def assert_same(name, options, X, y, weights=None, attributes=(), form=np.asarray):
    ours = getattr(lineal, name)(**options).fit(form(X), y, sample_weight=weights)
    theirs = getattr(linear_model, name)(**options).fit(X, y, sample_weight=weights)
    for attribute in ("coef_", "intercept_", "n_features_in_", *attributes):
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert np.shape(found) == np.shape(expected), attribute
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8, err_msg=attribute)
    assert ours.predict(form(X)).shape == theirs.predict(X).shape


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("targets, intercept", [(None, True), (1, True), (3, True), (2, False)])
@pytest.mark.parametrize(
    "name, options",
    [
        ("LinearRegression", {}),
        ("Ridge", {"alpha": 3.0, "tol": 1e-12}),
        ("Lasso", {"alpha": 0.2, **TIGHT}),
        ("ElasticNet", {"alpha": 0.2, "l1_ratio": 0.3, "positive": True, **TIGHT}),
        ("RidgeCV", {"alphas": [30, 0.1, 3, 300]}),
    ],
)
def test_fits(rng, name, options, targets, intercept, shape, form):
    X, y, weights = table(rng, shape, targets)
    options = {**options, "fit_intercept": intercept}
    assert_same(name, options, X, y, weights if targets != 1 else None, form=form)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "RidgeCV", "LassoCV"])
def test_the_parameters_are_the_same(name):
    assert getattr(lineal, name)().get_params() == getattr(linear_model, name)().get_params()


@pytest.mark.parametrize("shape", SHAPES)
def test_rank_and_singular_values(rng, shape):
    X, y, weights = table(rng, shape)
    X[:, 4] = 3 * X[:, 1] - X[:, 0] + 273.15
    assert_same("LinearRegression", {}, X, y, weights, ["rank_", "singular_"])


def test_non_negative_fits(rng):
    X, y, weights = table(rng, targets=2)
    assert_same("LinearRegression", {"positive": True}, X, y, weights)
    assert_same("Ridge", {"positive": True, "tol": 1e-14, "alpha": 5.0}, X[:, :2], y[:, 0])


@pytest.mark.parametrize("shape", SHAPES)
def test_an_alpha_for_each_target(rng, shape):
    assert_same("Ridge", {"alpha": np.array([1, 50, 0.1])}, *table(rng, shape, 3))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize("targets, per_target", [(None, False), (3, False), (3, True)])
def test_leave_one_out(rng, shape, scoring, targets, per_target):
    options = {"alphas": np.geomspace(1e-2, 1e3, 9), "scoring": scoring}
    options |= {"alpha_per_target": per_target, "store_cv_results": True}
    attributes = ["alpha_", "best_score_", "cv_results_"]
    assert_same("RidgeCV", options, *table(rng, shape, targets), attributes)


SPLITTERS = [
    3,
    model_selection.KFold(4, shuffle=True, random_state=1),
    model_selection.ShuffleSplit(3, test_size=0.3, random_state=1),
    model_selection.TimeSeriesSplit(2),
    [(np.array([0, 0, 0, *range(15)]), np.arange(15, 25))],
]


@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options", [{}, {"scoring": "neg_median_absolute_error"}, {"fit_intercept": False}]
)
def test_ridge_on_folds(rng, cv, shape, options):
    X, y, weights = table(rng, shape)
    options = {"alphas": [0.1, 100, 10], "cv": cv, **options}
    assert_same("RidgeCV", options, X, y, weights, ["alpha_", "best_score_"])


@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize("shape, form", [("tall", np.asarray), ("wide", sparse.csc_array)])
def test_lasso_on_folds(rng, cv, shape, form):
    options = {"cv": cv, "alphas": 8, "eps": 0.05, **TIGHT}
    assert_same("LassoCV", options, *table(rng, shape), ["alpha_", "alphas_", "mse_path_"], form)


@pytest.mark.parametrize("alphas", [6, [0.01, 1, 0.1]])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}])
def test_elastic_net_chooses_its_ratio(rng, alphas, options):
    options = {"l1_ratio": [0.2, 0.9], "alphas": alphas, **options, **TIGHT}
    attributes = ["alpha_", "alphas_", "l1_ratio_", "mse_path_"]
    assert_same("ElasticNetCV", options, *table(rng), attributes)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("targets", [None, 2])
def test_lasso_path(rng, shape, targets):
    X, y, _ = table(rng, shape, targets)
    options = {"alphas": 7, "eps": 0.02, **TIGHT}
    ours, theirs = lineal.lasso_path(X, y, **options), linear_model.lasso_path(X, y, **options)
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-7, strict=True)
