from dask_ml.linear_model import LinearRegression


def fit(problem):
    X, y = problem.dask
    return lambda: LinearRegression().fit(X, y).coef_
