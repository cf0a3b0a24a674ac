"""Error metrics with scikit-learn's names and arguments, computed in float64."""

from lineal.metrics.scores import (
    explained_variance_score,
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_pinball_loss,
    mean_squared_error,
    mean_squared_log_error,
    median_absolute_error,
    r2_score,
    root_mean_squared_error,
    root_mean_squared_log_error,
    summary,
)

mae = mean_absolute_error
mse = mean_squared_error
rmse = root_mean_squared_error

__all__ = [
    "explained_variance_score",
    "mae",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_pinball_loss",
    "mean_squared_error",
    "mean_squared_log_error",
    "median_absolute_error",
    "mse",
    "r2_score",
    "rmse",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "summary",
]
