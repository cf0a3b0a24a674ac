import polars as pl
from polars_ols import least_squares


def rolling(problem, window):
    table, options = problem.polars, least_squares.RollingKwargs(window_size=window)
    fits = least_squares.compute_rolling_least_squares(
        pl.col("y"),
        *problem.features,
        add_intercept=True,
        mode="coefficients",
        rolling_kwargs=options,
    )

    def call():
        found = table.select(fits).to_series()
        return lambda row: [found[row][name] for name in problem.features]

    return call
