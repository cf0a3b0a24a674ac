"""A scikit-learn pipeline: one-hot encoding, scaling and a regressor."""

from functools import partial

from sklearn.compose import make_column_transformer
from sklearn.linear_model import LassoCV, LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.adapters.scikit_learn import score


def _pipeline(table, regressor, drop="first"):
    encoder = OneHotEncoder(drop=drop, sparse_output=False), table.categories
    columns = make_column_transformer(encoder, remainder="passthrough")
    return make_pipeline(columns, StandardScaler(copy=False), regressor)


def _fitting(table, model):
    features = table.features
    return lambda: partial(model.fit(features, table.y).predict, features)


def fit(table):
    return _fitting(table, _pipeline(table, LinearRegression(copy_X=False)))


def cholesky(table):
    """The quickest solver. Its tiny penalty lets it through columns that repeat each other."""
    return _fitting(table, _pipeline(table, Ridge(alpha=1e-8, solver="cholesky", copy_X=False)))


def lasso(table, penalty):
    """Like lineal, it keeps every level, and tries 100 alphas on five shuffled folds."""
    folds = KFold(5, shuffle=True, random_state=0)
    return _fitting(table, _pipeline(table, LassoCV(cv=folds), drop=None))


def predict(table, rows=None):
    model = _pipeline(table, LinearRegression()).fit(table.features, table.y)
    features = table.features[:rows]
    return lambda: model.predict(features)


def predict_one(table):
    """The row is made into a frame before the timing."""
    return predict(table, rows=1)


def evaluate(table):
    predicted = predict(table)
    return lambda: score(table.y, predicted())
