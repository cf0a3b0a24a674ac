"""`lineal.fit`"""

from typing import Any, Unpack

from lineal.api.model import Model
from lineal.data.opening import open_source
from lineal.fitting.describe import describe
from lineal.fitting.plan import Plan
from lineal.keywords import Options, showing
from lineal.options import FitOptions


@showing(FitOptions)
def fit(data: Any, target: Any = None, **keywords: Unpack[FitOptions]) -> Model:
    """Fit a linear model to a table and a column's name, to `X` and `y`, or to a formula.

    `data` is a path, a glob, a list of paths, a Polars, pandas, Arrow or Dask table, or a NumPy,
    SciPy sparse or Dask array.
    """
    options = Options(keywords)
    plan = Plan.of(options)
    source = open_source(data, target, options, plan.needs)
    plan = plan.suited_to(source.design)
    rows = plan.split(source)
    result = plan.method.fit(rows.training, plan.validation)
    return Model(describe(result, plan, rows))
