"""The ways to fit. Each is one file, and one line in the table here."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from lineal.errors import LinealError, option
from lineal.fitting.methods.base import Method
from lineal.fitting.methods.least_squares import LeastSquares
from lineal.keywords import Options
from lineal.options import MethodOptions

# An option, its value, and the class that it asks for. A class loads only when it is chosen.
_METHODS = (
    ("loss", "quantile", "quantile.QuantileRegression"),
    ("loss", "mae", "quantile.MedianRegression"),
    ("loss", "huber", "huber.HuberRegression"),
    ("solver", "batch", "descent.BatchDescent"),
    ("solver", "sgd", "descent.StochasticDescent"),
    ("solver", "minibatch", "descent.MinibatchDescent"),
    ("penalty", "ridge", "penalised.RidgePenalty"),
    ("penalty", "lasso", "penalised.LassoPenalty"),
    ("penalty", "elasticnet", "penalised.ElasticNetPenalty"),
    ("positive", True, "penalised.NonNegative"),
)


def choose_method(options: Options) -> Method:
    """The method that the options ask for. It takes its own, and any left over are refused."""
    method: Method
    for name, value, path in _METHODS:
        if options.given.get(name) == value:
            options.take(name)
            method, rival = _load(path).of(options), option(name, value)
            break
    else:
        method = LeastSquares.of(options)
        rival = option(method.needs_rows) if method.needs_rows else ""
    for name in options.left_over(MethodOptions):
        takers = [
            option(chooser, value)
            for chooser, value, path in _METHODS
            if chooser != name and name in (field.name for field in fields(_load(path)))
        ]
        way = f" It needs a method such as {takers[0]}." if takers else ""
        if not rival:
            raise LinealError(f"{option(name)} needs a method such as {takers[0]}.")
        raise LinealError(f"{option(name)} cannot be used with {rival}.{way}")
    return method


def _load(path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
