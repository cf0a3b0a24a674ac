"""Linear regression that is exact, fast and explained."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from lineal.errors import LinealError, LinealWarning

__version__ = "0.1.0"
# `import *` leaves out the estimators, which would load scikit-learn.
__all__ = [
    "LinealError",
    "LinealWarning",
    "Model",
    "compare",
    "datasets",
    "fit",
    "fit_groups",
    "gradient_descent",
    "linear_prediction",
    "load",
    "metrics",
    "mse_gradient",
]

# Public names load on first use, so that `lineal --help` imports no numerical library.
_MODULES = ("datasets", "metrics")
_HOMES = {
    "fit": "fitting.fit",
    "fit_groups": "fitting.groups",
    "compare": "fitting.compare",
    "Model": "model.model",
    "load": "model.model",
    "linear_prediction": "solvers.textbook",
    "mse_gradient": "solvers.textbook",
    "gradient_descent": "solvers.textbook",
    "LinearRegression": "estimators",
    "Ridge": "estimators",
    "RidgeCV": "estimators",
    "Lasso": "estimators",
    "LassoCV": "estimators",
    "ElasticNet": "estimators",
    "ElasticNetCV": "estimators",
    "GradientDescentRegressor": "estimators",
    "lasso_path": "estimators",
}

if TYPE_CHECKING:
    from lineal import datasets as datasets
    from lineal import metrics as metrics
    from lineal.estimators import ElasticNet as ElasticNet
    from lineal.estimators import ElasticNetCV as ElasticNetCV
    from lineal.estimators import GradientDescentRegressor as GradientDescentRegressor
    from lineal.estimators import Lasso as Lasso
    from lineal.estimators import LassoCV as LassoCV
    from lineal.estimators import LinearRegression as LinearRegression
    from lineal.estimators import Ridge as Ridge
    from lineal.estimators import RidgeCV as RidgeCV
    from lineal.estimators import lasso_path as lasso_path
    from lineal.fitting.compare import compare as compare
    from lineal.fitting.fit import fit as fit
    from lineal.fitting.groups import fit_groups as fit_groups
    from lineal.model.model import Model as Model
    from lineal.model.model import load as load
    from lineal.solvers.textbook import gradient_descent as gradient_descent
    from lineal.solvers.textbook import linear_prediction as linear_prediction
    from lineal.solvers.textbook import mse_gradient as mse_gradient
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"lineal.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'lineal' has no attribute {name!r}")
        try:
            value = globals()[name] = getattr(import_module(f"lineal.{_HOMES[name]}"), name)
        except LinealError as error:  # an extra is missing, which must not break help or hasattr
            return partial(_refuse, str(error))
        return value

    def _refuse(message: str, /, *arguments: object, **keywords: object) -> None:
        raise LinealError(message)

    def __dir__() -> list[str]:
        return sorted({*__all__, *_MODULES, *_HOMES})
