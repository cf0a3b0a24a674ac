"""Linear regression that is exact, fast and explained."""

from importlib import import_module
from typing import TYPE_CHECKING

from lineal.errors import LinealError, LinealWarning

__version__ = "0.1.0"
__all__ = ["LinealError", "LinealWarning"]

# Public names load on first use, so that `lineal --help` imports no numerical library.
_MODULES = ("datasets", "metrics")
_HOMES = {
    "fit": "fitting.fit",
    "fit_groups": "fitting.groups",
    "compare": "fitting.compare",
    "Model": "model.model",
    "load": "model.storage",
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"lineal.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'lineal' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"lineal.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*__all__, *_MODULES, *_HOMES})
