"""`lineal.fit`"""

from dataclasses import replace
from typing import Any, Unpack

from lineal.api.model import Model
from lineal.data.opening import open_source
from lineal.errors import LinealError, option
from lineal.fitting.describe import describe
from lineal.fitting.methods import choose_method
from lineal.fitting.methods.base import Method
from lineal.fitting.methods.least_squares import LeastSquares
from lineal.fitting.singletons import without_singletons
from lineal.fitting.validation import Validation
from lineal.formula import Formula
from lineal.keywords import Options, showing
from lineal.options import FitOptions


@showing(FitOptions)
def fit(data: Any, target: Any = None, **keywords: Unpack[FitOptions]) -> Model:
    """Fit a linear model to a table and a column's name, to `X` and `y`, or to a formula.

    `data` is a path, a glob, a list of paths, a Polars, pandas, Arrow or Dask table, or a NumPy,
    SciPy sparse or Dask array.
    """
    options = Options(keywords)
    method = choose_method(options)
    validation = validation_for(method, options)
    needs = method.needs + validation.needs(method.makes_folds)
    source = open_source(data, target, options, needs)
    check_formula(source.design.formula, method)
    holdout = validation.holdout(source)
    rows, dropped = without_singletons(holdout.training(source) if holdout else source)
    result = method.fit(rows, validation)
    result = replace(result, findings=dropped + result.findings)
    unseen = options.take("unseen")
    return Model(describe(result, method, source, rows, validation, holdout, unseen))


def validation_for(method: Method, options: Options) -> Validation:
    validation = Validation.of(options, method.needs, method.makes_folds)
    if validation.cv == "loo" and type(method) is not LeastSquares:
        raise LinealError(
            f"{option('cv', 'loo')} works only for least squares, and this is "
            f"{method.title.lower()}. Give a number of folds."
        )
    return validation


def check_formula(formula: Formula | None, method: Method) -> None:
    if formula and formula.has_bar and not method.takes_bar:
        raise LinealError(
            "Absorbed effects and instruments, after '|', work only with least squares, and this "
            f"is {method.title.lower()}. Write an effect as a term instead, such as C(firm)."
        )
