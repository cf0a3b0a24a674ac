"""`models` is the module of estimators, which the adapter of intelex replaces."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn import linear_model, metrics

from benchmarks.accuracy import path_alphas
from benchmarks.fitted_values import HUBER_K
from benchmarks.measures import script

# The start of a pandas user's program, which leaves X and y.
READ_WITH_PANDAS = """
import sys, pandas as pd
path, target = sys.argv[1:]
if path.endswith(".xlsx"):
    table = pd.read_excel(path)
else:
    table = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
table = table.dropna()
y = table.pop(target)
X = pd.get_dummies(table, drop_first=True, dtype=float)
"""


def fit(problem, models=linear_model):
    return lambda: models.LinearRegression().fit(problem.X, problem.y, problem.weights).coef_


def cholesky(problem):
    model = linear_model.Ridge(alpha=0.0, solver="cholesky")
    return lambda: model.fit(problem.X, problem.y, problem.weights).coef_


def frame(problem, kind, model=None):
    """Rows are dropped and levels encoded only where the table needs it."""
    given, gaps = getattr(problem, kind), np.isnan(problem.X).any()
    model = model or linear_model.Ridge(alpha=0.0, solver="cholesky")

    def from_pandas():
        table = given.dropna() if gaps else given
        if problem.levels is not None:
            table = pd.get_dummies(table, drop_first=True, dtype=float)
        return model.fit(table.drop(columns="y"), table["y"]).coef_

    def from_polars():
        table = given.drop_nulls() if gaps else given
        if problem.levels is not None:
            table = table.to_dummies("level", drop_first=True)
        return model.fit(table.drop("y").to_numpy(), table["y"].to_numpy()).coef_

    return from_pandas if kind == "pandas" else from_polars


def estimator(problem, estimator, models=linear_model, **parameters):
    kind = getattr(models, estimator)
    return lambda: kind(**parameters).fit(problem.X, problem.y)


def huber(problem, loss):
    """It estimates the scale along with the slopes, so its optimum differs a little from rlm's."""
    model = linear_model.HuberRegressor(epsilon=HUBER_K, alpha=0.0)
    return lambda: partial(model.fit(problem.X, problem.y).predict, problem.X)


def path(problem):
    alphas = path_alphas(problem)
    return lambda: linear_model.lasso_path(problem.X, problem.y, alphas=alphas)[1]


def metric(problem, name):
    function = getattr(metrics, name)
    return lambda: function(problem.y, problem.X)


def descend(problem, batch_size, epochs, learning_rate, shuffle):
    model = linear_model.SGDRegressor(
        penalty=None,
        fit_intercept=False,
        learning_rate="constant",
        eta0=2 * learning_rate,  # its loss is half the squared error
        max_iter=epochs,
        tol=None,
        shuffle=shuffle,
        random_state=0,
    )
    return lambda: model.fit(problem.X, problem.y).coef_


def predict(problem, kind):
    X = problem.X if kind == "X" else getattr(problem, kind)[problem.features]
    model = linear_model.Ridge(alpha=0.0).fit(X, problem.y)
    return lambda: model.predict(X)


def evaluate(problem, kind):
    predicted = predict(problem, kind)
    return lambda: score(problem.y, predicted())


def score(y, predicted):
    """Work out the three usual metrics, and give the one that is judged."""
    metrics.mean_absolute_error(y, predicted)
    metrics.r2_score(y, predicted)
    return metrics.mean_squared_error(y, predicted)


def program(problem):
    code = """
from sklearn.linear_model import LinearRegression
print(LinearRegression().fit(X, y).coef_.tolist())
"""
    return script(READ_WITH_PANDAS + code, problem.path, problem.target)


def first_call(problem):
    code = """
import sys, numpy
from sklearn.linear_model import Ridge
data = numpy.load(sys.argv[1])
print(Ridge(alpha=0.0, solver="cholesky").fit(data[:, :-1], data[:, -1]).coef_.tolist())
"""
    return script(code, problem.path)


def coefficients(problem):
    model = linear_model.LinearRegression(fit_intercept=problem.intercept)
    return lambda: [model.fit(problem.X, problem.y).intercept_, *model.coef_]


def outputs(problem):
    return lambda: linear_model.LinearRegression().fit(problem.X, problem.y).coef_
