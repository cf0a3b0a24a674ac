"""L-BFGS is several times faster here than dask-ml's default solver."""

from dask_ml.linear_model import LinearRegression


def fit(problem):
    X, y = problem.dask
    return lambda: LinearRegression(solver="lbfgs").fit(X, y).coef_
