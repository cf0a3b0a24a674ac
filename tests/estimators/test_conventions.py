"""The estimators behave as scikit-learn expects, and are right where it is not."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lineal

NAMES = ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    results = check_estimator(getattr(lineal, name)(), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_search_over_a_pipeline_in_two_processes(rng):
    X = rng.normal(size=(60, 4))
    pipeline = make_pipeline(StandardScaler(), lineal.Ridge())
    search = GridSearchCV(pipeline, {"ridge__alpha": [1e3, 1e-6]}, n_jobs=2).fit(X, X[:, 0])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), X[:, 0], atol=1e-6)


def test_scikit_learn_loads_only_for_the_estimators():
    code = (
        "import sys, lineal; lineal.fit([[1.], [2.], [4.]], [1, 2, 3], penalty='ridge', alpha=1);"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(40, 3), (10, 300)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value, word", [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite_are_refused(rng, name, shape, form, value, word):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    fitted = getattr(lineal, name)().fit(X, y)
    X[7, 1] = value
    with pytest.raises(lineal.LinealError, match=word):
        fitted.predict(form(X))
    with pytest.raises(lineal.LinealError, match=word):
        fitted.fit(form(X), y)


@pytest.mark.parametrize(
    "estimator, word",
    [
        (lineal.Ridge(alpha=-1), "alpha"),
        (lineal.Ridge(alpha=[1, 2]), "alpha"),
        (lineal.Lasso(alpha=np.nan), "alpha"),
        (lineal.ElasticNet(l1_ratio=2), "l1_ratio"),
        (lineal.ElasticNetCV(l1_ratio=[0.5, 2]), "l1_ratio"),
        (lineal.ElasticNetCV(l1_ratio=0), "alphas"),
        (lineal.LassoCV(cv=[]), "cv"),
        (lineal.LassoCV(cv="five"), "cv"),
        (lineal.Ridge(solver="quick"), "solver"),
        (lineal.LinearRegression(fit_intercept="no"), "fit_intercept"),
        (lineal.RidgeCV(alphas=[0, 1]), "alphas"),
        (lineal.RidgeCV(cv=3, store_cv_results=True), "store_cv_results"),
    ],
)
def test_bad_parameters_are_named(rng, estimator, word):
    with pytest.raises(ValueError, match=word):
        estimator.fit(rng.normal(size=(20, 2)), rng.normal(size=20))


def test_feature_names_are_checked(rng):
    X = pd.DataFrame(rng.normal(size=(20, 2)), columns=["a", "b"])
    with pytest.raises(NotFittedError):
        lineal.Ridge().predict(X)
    model = lineal.Ridge().fit(X, X["a"])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="order"):
        model.predict(X[["b", "a"]])
    assert not hasattr(model.fit(X.to_numpy(), X["a"]), "feature_names_in_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_in_small_units_are_kept(rng, form):
    X = rng.normal(size=(200, 2)) * [1e7, 1]
    model = lineal.LinearRegression(tol=0.1).fit(form(X), X @ [1e-7, 3])
    np.testing.assert_allclose(model.coef_, [1e-7, 3], rtol=1e-11)


def test_many_sparse_columns_in_mixed_units(rng):
    X = sparse.random_array((4000, 1200), density=0.01, rng=rng).tocsr()
    units = 10.0 ** rng.integers(-5, 6, 1200)
    truth = rng.normal(size=1200)
    model = lineal.LinearRegression().fit(X * units, X @ truth + 2)
    np.testing.assert_allclose(model.coef_ * units, truth, atol=1e-8)


def test_weights_act_as_repeated_rows(rng):
    X, y, counts = rng.normal(size=(40, 3)), rng.normal(size=40), np.tile([1, 9], 20)
    weighted = lineal.LassoCV().fit(X, y, sample_weight=counts)
    repeated = lineal.LassoCV().fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.alphas_, repeated.alphas_, rtol=1e-12)


def test_groups_reach_the_splitter(rng):
    X, y, groups = rng.normal(size=(40, 3)), rng.normal(size=40), np.arange(40) % 7
    given = lineal.LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    listed = lineal.LassoCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    np.testing.assert_array_equal(given.mse_path_, listed.mse_path_)


def test_stopping_early_warns(rng):
    X = sparse.random_array((3000, 1500), density=0.01, rng=rng)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        lineal.Lasso(alpha=1e-5, max_iter=2).fit(X, rng.normal(size=3000))


@pytest.mark.parametrize("name", NAMES)
def test_inputs_are_left_alone(rng, name):
    X = sparse.csr_array(([1.0, 2, 3, 4, 5, 6] * 5, [90, 0, 0] * 10, range(0, 31, 3)), (10, 99))
    y, before = rng.normal(size=10), (X.data.copy(), X.indices.copy())
    found = getattr(lineal, name)().fit(X, y).predict(X)
    np.testing.assert_array_equal((X.data, X.indices), before)
    dense = X.toarray()
    dense.flags.writeable = False
    np.testing.assert_allclose(found, getattr(lineal, name)().fit(dense, y).predict(X), atol=1e-3)


@pytest.mark.parametrize("name", [*NAMES, "GradientDescentRegressor"])
def test_masked_entries_are_refused_as_nan_is(name):
    x = np.arange(20.0)
    X, y, model = x[:, None], 2 * x, getattr(lineal, name)()
    hidden = np.ma.masked_equal(np.append(x[1:], -999), -999)
    whole = model.fit(np.ma.array(X), np.ma.array(y)).predict(np.ma.array(X))
    np.testing.assert_array_equal(whole, model.fit(X, y).predict(X))
    for call, *arguments in [
        (model.predict, hidden[:, None]),
        (model.predict, list(hidden[:, None])),
        (model.score, X, hidden),
        (model.fit, X, hidden),
        (model.fit, hidden[:, None], y),
        (model.fit, X, y, np.ma.masked_equal(x, 3)),
        (lineal.lasso_path, hidden[:, None], y),
    ]:
        with pytest.raises(ValueError, match=r"NaN|nan"):
            call(*arguments)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_metadata_is_routed_as_in_scikit_learn(rng, name):
    X, y, groups = rng.normal(size=(40, 3)), rng.normal(size=40), np.arange(40) % 7
    metadata, scores = {"groups": groups, "sample_weight": rng.uniform(1, 3, 40)}, []
    with config_context(enable_metadata_routing=True):
        for library in (lineal, linear_model):
            model = getattr(library, name)(cv=GroupKFold(3))
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
            scores.append(cross_val_score(model, X, y, cv=2, params=metadata, error_score="raise"))
            with pytest.raises(TypeError, match="colour"):
                model.fit(X, y, groups=groups, colour=groups)
    np.testing.assert_allclose(*scores, atol=1e-4)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        getattr(lineal, name)().fit(X, y, colour=groups)


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("asked", [False, True, "importance"])
def test_a_scorer_gets_the_weights_that_it_requests(rng, cv, asked):
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(1, 3, 40)
    metadata = {"sample_weight": weights} | ({asked: weights**3} if asked == "importance" else {})
    with config_context(enable_metadata_routing=True):
        scorer = get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=asked)
        ours, theirs = (
            library.RidgeCV(cv=cv, scoring=scorer).fit(X, y, **metadata)
            for library in (lineal, linear_model)
        )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize("scoring", ["neg_max_error", lambda model, X, y: model.score(X, y)])
def test_an_unweighted_scorer_in_a_weighted_search_warns(rng, scoring):
    X, y, weights, scores = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(1, 3, 40), []
    for library in (lineal, linear_model):
        with pytest.warns(UserWarning, match="does not support sample_weight"):
            scores.append(library.RidgeCV(cv=3, scoring=scoring).fit(X, y, weights).best_score_)
    assert scores[0] == pytest.approx(scores[1])
