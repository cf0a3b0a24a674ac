"""The figures that describe a whole fit."""

import math
from typing import Any

import numpy as np

from lineal.inference.uncertainty import Uncertainty
from lineal.solvers.solution import Solution
from lineal.summary.equations import Profile


def ratio(top: float, bottom: float) -> float:
    """`top / bottom` for a denominator that cannot be negative: NaN for 0/0, else infinite."""
    if bottom > 0:
        return top / bottom
    return math.inf if top > 0 and bottom == 0 else math.nan


def error_statistics(mse: float, variance: float) -> dict[str, Any]:
    r2 = 1 - mse / variance if variance > 0 else math.nan
    return {"mse": mse, "rmse": math.sqrt(mse), "r2": r2}


def least_squares_statistics(
    solution: Solution,
    profile: Profile,
    known: Uncertainty,
    spans_constant: bool,
    log_weights: float,
) -> dict[str, Any]:
    """As R and statsmodels define them. The F test is against the mean if the terms span it."""
    rank, df = known.rank, known.residual_df
    count, residual = rank + df, solution.mse * profile.weight
    baseline = profile.y_variance + (0 if spans_constant else profile.y_mean**2)
    model_df = rank - spans_constant
    if not (model_df and df > 0):
        f = math.nan
    elif known.meat_root is None:
        f = ratio(max(baseline - solution.mse, 0) * profile.weight / model_df, known.variance)
    else:
        tested, f = known.wald_f(np.arange(len(solution.coef)), solution.coef)
        f = f if tested == model_df else math.nan
    log_likelihood = math.inf
    if residual > 0:
        log_likelihood = (log_weights - count * (math.log(math.tau * residual / count) + 1)) / 2
    defined = df > 0 and profile.y_variance > 0
    unexplained = solution.mse / profile.y_variance * (count - 1) / df if defined else math.nan
    return {
        "adjusted_r2": 1 - unexplained,
        "residual_std_error": math.sqrt(known.variance),
        "residual_df": df,
        "model_df": model_df,
        "f_statistic": f,
        "log_likelihood": log_likelihood,
        "aic": 2 * rank - 2 * log_likelihood,
        "bic": rank * math.log(count) - 2 * log_likelihood,
    }


def variance_inflation(profile: Profile, known: Uncertainty, intercept: bool) -> Any:
    """For each term, its coefficient's variance over that with no other terms; NaN if aliased."""
    inflation = np.full(len(profile.x_spread), np.nan)
    alone = profile.x_spread if intercept else np.hypot(profile.x_spread, profile.x_mean)
    scaled = known.whitener[1:] * alone[known.terms, None]
    own = np.einsum("ij,ij->i", scaled, scaled) * profile.weight
    inflation[known.terms] = np.where(own > 0, own, np.nan)
    return inflation
