"""`TableRegressor` is `lineal.fit` inside scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import lineal
from lineal import TableRegressor
from lineal.options import FitOptions


@pytest.fixture
def flats(rng):
    town, area = rng.choice(["Bath", "York", "Ely"], 90), rng.uniform(30, 120, 90)
    price = np.exp(area / 50 + (town == "York") + rng.normal(size=90) / 10)
    return pd.DataFrame({"town": town, "area": area}), pd.Series(price, name="price")


def test_the_parameters_are_the_options_of_fit():
    model = TableRegressor(penalty="ridge", exclude=["id"])
    assert model.get_params().keys() == FitOptions.__annotations__.keys()
    assert clone(model).set_params(alpha=2).get_params() == model.get_params() | {"alpha": 2}
    assert repr(model) == "TableRegressor(exclude=['id'], penalty='ridge')"
    with pytest.raises(TypeError, match="learning_rate"):
        TableRegressor(lr=0.1)
    with pytest.raises(NotFittedError):
        model.predict([[1]])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("options", [{}, {"penalty": "lasso"}, {"formula": "log(price) ~ ."}])
def test_it_predicts_as_fit_does(flats, form, options):
    X, y = flats
    estimator = pickle.loads(pickle.dumps(TableRegressor(**options).fit(form(X), y)))
    model = lineal.fit(X, y, **options)
    assert estimator.model_.terms == model.terms
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (2, ["town", "area"])
    np.testing.assert_allclose(estimator.predict(form(X[["area", "town"]])), model.predict(X))


def test_cross_validation_with_weights(flats):
    (X, y), weights = flats, np.arange(1.0, 91)
    found = cross_val_predict(TableRegressor(), X, y, cv=3, params={"sample_weight": weights})
    for train, test in KFold(3).split(X):
        model = lineal.fit(X.iloc[train], y.iloc[train], weights=weights[train])
        np.testing.assert_allclose(found[test], model.predict(X.iloc[test]))
    with pytest.raises(lineal.LinealError, match="sample_weight"):
        TableRegressor(weights="area").fit(X, y, weights)


def test_a_search_over_formulas_in_a_pipeline(flats):
    pipeline = make_pipeline(FunctionTransformer(), TableRegressor())
    grid = {"tableregressor__formula": ["price ~ area", "log(price) ~ area + town"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*flats)
    assert search.best_estimator_[-1].model_.target == "log(price)"


def test_rare_levels_and_gaps_in_cross_validation(flats):
    X, y = flats
    X.loc[0, "town"], X.loc[1, "area"] = "Hull", np.nan
    with pytest.raises(lineal.LinealError, match="Hull"):
        cross_val_predict(TableRegressor(), X, y)
    regressor = TableRegressor(unseen="average", missing="indicator")
    assert np.isfinite(cross_val_predict(regressor, X, y)).all()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    refused_options = {
        "check_regressors_train": "It sets `alpha` without a penalty.",
        "check_sample_weight_equivalence_on_dense_data": "It sets `cv` to a list of splits.",
        "check_sample_weight_equivalence_on_sparse_data": "It sets `cv` to a list of splits.",
    }
    check_estimator(TableRegressor(), expected_failed_checks=refused_options)
