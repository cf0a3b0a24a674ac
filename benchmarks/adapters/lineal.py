import json
import tempfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import polars as pl

import lineal
from benchmarks.accuracy import path_alphas
from benchmarks.fitted_values import plane
from benchmarks.measures import run_python
from benchmarks.panels import formula


def fit(problem):
    return lambda: lineal.fit(problem.X, problem.y, weights=problem.weights).coef


def fit_as_float64(problem):
    X = problem.X.astype(float)
    return lambda: lineal.fit(X, problem.y).coef


def fit_as_estimator(problem, estimator):
    return lambda: SimpleNamespace(coef_=lineal.fit(problem.X, problem.y).coef)


def estimator(problem, estimator, **parameters):
    kind = getattr(lineal, estimator)
    return lambda: kind(**parameters).fit(problem.X, problem.y)


def path(problem):
    alphas = path_alphas(problem)
    return lambda: lineal.lasso_path(problem.X, problem.y, alphas=alphas)[1]


def metric(problem, name):
    function = getattr(lineal.metrics, name)
    return lambda: function(problem.y, problem.X)


def descend(problem, **settings):
    settings["initial_weights"] = np.zeros(problem.X.shape[1])
    return lambda: lineal.gradient_descent(problem.X, problem.y, **settings)[0]


def frame(problem, kind):
    table = getattr(problem, kind)
    categorical = [] if problem.levels is None else ["level"]
    return lambda: lineal.fit(table, "y", categorical=categorical).coef


def robust(problem):
    return lambda: _errors(lineal.fit(problem.X, problem.y, covariance="HC3"))


def clustered(problem):
    table, formula = problem.pandas, f"y ~ {' + '.join(problem.features)} + C(level)"
    return lambda: _errors(lineal.fit(table, formula=formula, cluster="cluster"))


def _errors(model):
    return model.coefficients()["std_error"][1:]


def groups(problem, keys):
    table = problem.keyed(keys)
    options = {"by": "level", "categorical": [] if problem.clusters is None else ["cluster"]}
    return lambda: lineal.fit_groups(table, "y", **options).filter(term="x0")["estimate"]


def one_file(problem):
    return lambda: lineal.fit(problem.path, "y").coef


def several_files(problem):
    return lambda: lineal.fit(str(problem.pattern), "y").coef


def robust_fit(problem, loss):
    return lambda: partial(lineal.fit(problem.X, problem.y, loss=loss).predict, problem.X)


def table_fit(table, **options):
    return lambda: partial(lineal.fit(table.frame, table.target, **options).predict, table.features)


def table_predict(table):
    model, features = lineal.fit(table.frame, table.target), table.features
    return lambda: model.predict(features)


def table_evaluate(table):
    model = lineal.fit(table.frame, table.target)
    return lambda: model.evaluate(table.frame)["mse"]


def table_predict_one(table):
    model, row = lineal.fit(table.frame, table.target), table.features[:1].to_dict("records")[0]
    return lambda: [model.predict_one(row)]


def dask(problem):
    X, y = problem.dask
    return lambda: lineal.fit(X, y).coef


def predict(problem, kind):
    model, data = lineal.fit(problem.X, problem.y), getattr(problem, kind)
    return lambda: model.predict(data)


def evaluate(problem, kind):
    model, data = lineal.fit(problem.X, problem.y), getattr(problem, kind)
    arguments = (data, problem.y) if kind == "X" else (data,)
    return lambda: model.evaluate(*arguments)["mse"]


def report(problem):
    table, page = problem.polars, problem.folder / "report.html"

    def call():
        lineal.fit(table, "y").report(page, table)
        return page

    return call


def _process(arguments, read, cold=False):
    def call():
        with tempfile.TemporaryDirectory() as empty:
            return run_python(arguments, read, {"NUMBA_CACHE_DIR": empty} if cold else None)

    return call


def _fit_command(problem, *options):
    return ["-m", "lineal", "fit", problem.pattern or problem.path, "-y", problem.target, *options]


def _printed_column(printed, column):
    return [row[column] for row in json.loads(printed)["coefficients"]]


def program(problem, options="", cold=False, column="estimate"):
    command = _fit_command(problem, "--json", *options.split())
    return _process(command, lambda printed: _printed_column(printed, column)[1:], cold)


def robust_program(problem, loss):
    command = _fit_command(problem, "--json", "--loss", loss)
    return _process(command, lambda printed: plane(problem, _printed_column(printed, "estimate")))


def first_example(problem):
    saved = problem.folder / "model.json"
    options = ["-x", "MedInc", "-x", "HouseAge", "--test-size", "0.2", "--save", saved]
    return _process(_fit_command(problem, *options), lambda _: lineal.load(saved).coef)


def _saved_model(problem):
    saved = problem.folder / "model.json"
    lineal.fit(problem.polars, "y").save(saved)
    return saved


def predict_program(problem):
    arguments = ["predict", _saved_model(problem), problem.path, "-o", problem.predictions_file]
    return _process(["-m", "lineal", *arguments], problem.take_predictions)


def evaluate_program(problem):
    arguments = ["evaluate", _saved_model(problem), problem.path, "--json"]
    return _process(["-m", "lineal", *arguments], lambda printed: json.loads(printed)["mse"])


def first_call(problem, cold=False):
    code = """
import sys, numpy, lineal
data = numpy.load(sys.argv[1])
print(lineal.fit(data[:, :-1], data[:, -1]).coef.tolist())
"""
    return _process(["-c", code, problem.path], json.loads, cold)


def coefficients(problem):
    def call():
        model = lineal.fit(problem.X, problem.y, intercept=problem.intercept)
        return [model.intercept, *model.coef]

    return call


def rolling(problem, window):
    table = problem.polars

    def call():
        fits = lineal.fit_rolling(table, "y", window=window)
        return lambda row: fits[problem.features].row(row)

    return call


def rolling_250(problem, window):
    """The usual window, whose time the others are held against. It gives no answer to judge."""
    call = rolling(problem, 250)

    def timed():
        call()

    return timed


def targets(problem):
    names = [f"y{target}" for target in range(problem.y.shape[1])]
    table = pl.DataFrame(np.hstack([problem.X, problem.y]), problem.features + names, orient="row")
    return lambda: [model.coef for model in lineal.fit_targets(table, names).values()]


def outputs(problem):
    return lambda: lineal.LinearRegression().fit(problem.X, problem.y).coef_


def panel(problem, effects, clusters, instruments):
    options = {"formula": formula(effects, instruments), "cluster": list(clusters)}
    return lambda: lineal.fit(problem.table, **options).coefficients()["estimate"]


def panel_program(problem, effects):
    options = ["--formula", formula(effects), "--cluster", "firm", "--json"]
    command = ["-m", "lineal", "fit", problem.path, *options]
    return _process(command, partial(_printed_column, column="estimate"))
