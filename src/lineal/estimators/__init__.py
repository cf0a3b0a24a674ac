"""scikit-learn adapters. Importing this package loads scikit-learn."""

from lineal.errors import needs_extra

with needs_extra("sklearn", "An estimator"):
    from lineal.estimators.descent import GradientDescentRegressor
    from lineal.estimators.lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
    from lineal.estimators.linear import LinearRegression
    from lineal.estimators.paths import lasso_path
    from lineal.estimators.quantile import QuantileRegressor
    from lineal.estimators.ridge import Ridge, RidgeCV
    from lineal.estimators.table import TableRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GradientDescentRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "TableRegressor",
    "lasso_path",
]
