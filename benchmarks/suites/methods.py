"""Descent, penalties and robust errors."""

from functools import partial

import numpy as np

from benchmarks import accuracy
from benchmarks.problems import california, dense, sparse, wide
from benchmarks.suites.common import K, M
from benchmarks.timing import Case


def descent():
    def case(name, problem, rival, goal, **settings):
        return Case(name, problem, "lineal.descend", {(rival,): goal}, accuracy.gap, settings)

    standard = dense(M, 32, centred=True)
    for name, problem, epochs in (("20,640 × 8", california, 15), ("1M × 32", standard, 3)):
        for order, shuffle in (("in order", False), ("shuffled", True)):
            settings = {
                "batch_size": 1,
                "epochs": epochs,
                "learning_rate": 2e-4,
                "shuffle": shuffle,
            }
            yield case(
                f"stochastic, {name}, {order}", problem, "scikit_learn.descend", 3, **settings
            )
    settings = {"batch_size": 64, "epochs": 15, "learning_rate": 0.008}
    yield case("mini-batch of 64, 20,640 × 8", california, "numpy_loop.descend", 25, **settings)
    settings = {"batch_size": M, "epochs": 100, "learning_rate": 0.05}
    yield case("100 batch epochs, 1M × 32", standard, "numpy_loop.descend", 20, **settings)


def _estimator(name, problem, goals, **parameters):
    """The estimator is the first word of the name."""
    estimator = name.partition(",")[0]
    judge = accuracy.fitted_slopes if estimator == "LinearRegression" else accuracy.objective
    settings = {"estimator": estimator, **parameters}
    return Case(name, problem, "lineal.estimator", goals, judge, settings)


def penalised():
    sklearn, both = ("scikit_learn.estimator",), ("scikit_learn.estimator", "intelex.estimator")
    tall, folded = dense(M, 32, condition=10), dense(200 * K, 100, condition=10)
    thin = sparse(50 * K, 20 * K, 0.001)
    yield _estimator("LinearRegression, 1M × 32", tall, {("lineal.fit_as_estimator",): 0.9})
    yield _estimator("LinearRegression, 100 × 3", dense(100, 3), {sklearn: 1})
    yield _estimator("Ridge, 1M × 32", tall, {both: 3})
    yield _estimator("Lasso, 1M × 32", tall, {sklearn: 2}, alpha=0.01)
    yield _estimator("ElasticNet, 1M × 32", tall, {sklearn: 2}, alpha=0.01)
    yield _estimator("LassoCV, 200k × 100", folded, {sklearn: 20}, cv=5)
    alphas = np.geomspace(1e-2, 1e4, 50)
    yield _estimator("RidgeCV, 200k × 100, 50 alphas", folded, {sklearn: 10}, alphas=alphas)
    yield _estimator("Lasso, sparse 50k × 20k", thin, {sklearn: 2}, alpha=1e-4)
    yield _estimator("Ridge, sparse 50k × 20k", thin, {sklearn: 2})
    goals = {("adelie.path",): 1, ("scikit_learn.path",): None}
    yield Case(
        "lasso path, 500 × 5000", wide(500, 5000), "lineal.path", goals, accuracy.path_objective
    )


def inference():
    case = partial(Case, judge=accuracy.standard_errors)
    yield case("HC3, 1M × 32", dense(M, 32), "lineal.robust", {("statsmodels.robust",): 20})
    goals = {("pyfixest.clustered",): 2, ("statsmodels.clustered",): 10}
    problem = dense(M, 5, levels=50, clusters=1000)
    yield case("formula, 1M rows, 50 levels, clustered", problem, "lineal.clustered", goals)

    problem, goals = dense(M, 5, levels=20 * K), {("pyfixest.frame",): 2}
    yield Case("1M × 5, 20,000 levels", problem, "lineal.frame", goals, settings={"kind": "pandas"})
