"""The figures that describe a whole fit."""

import math
from typing import Any

import numpy as np

from lineal.inference.uncertainty import Uncertainty, squared_norms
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
    stats, rank = _residual_statistics(solution, profile, known, spans_constant), known.rank
    count, residual = rank + known.residual_df, solution.mse * profile.weight
    plain = known.meat_root is None and not known.effect_levels
    if plain and stats["model_df"] and known.residual_df > 0:
        baseline = profile.y_variance + (0 if spans_constant else profile.y_mean**2)
        gain = max(baseline - solution.mse, 0) * profile.weight
        f = ratio(gain / stats["model_df"], known.variance)
    else:
        f = _wald_f(solution, known, stats["model_df"])
    log_likelihood = math.inf
    if residual > 0:
        log_likelihood = (log_weights - count * (math.log(math.tau * residual / count) + 1)) / 2
    return stats | {
        "f_statistic": f,
        "log_likelihood": log_likelihood,
        "aic": 2 * rank - 2 * log_likelihood,
        "bic": rank * math.log(count) - 2 * log_likelihood,
    }


def wald_statistics(
    solution: Solution, profile: Profile, known: Uncertainty, spans_constant: bool
) -> dict[str, Any]:
    """For a fit that does not minimise its own residuals, and so has no likelihood."""
    stats = _residual_statistics(solution, profile, known, spans_constant)
    return stats | {"f_statistic": _wald_f(solution, known, stats["model_df"])}


def _residual_statistics(
    solution: Solution, profile: Profile, known: Uncertainty, spans_constant: bool
) -> dict[str, Any]:
    df, count = known.residual_df, known.residual_df + known.rank
    defined = df > 0 and profile.y_variance > 0
    unexplained = solution.mse / profile.y_variance * (count - 1) / df if defined else math.nan
    return {
        "adjusted_r2": 1 - unexplained,
        "residual_std_error": math.sqrt(known.variance),
        "residual_df": df,
        # Beside absorbed effects, the F test is of the slopes alone.
        "model_df": len(known.whitener.T) if known.effect_levels else known.rank - spans_constant,
        **(known.stats if known.effect_levels else {}),
    }


def _wald_f(solution: Solution, known: Uncertainty, model_df: int) -> float:
    terms = known.terms if known.effect_levels else np.arange(len(solution.coef))
    tested, f = known.wald_f(terms, solution.coef)
    return f if tested == model_df else math.nan


def variance_inflation(profile: Profile, known: Uncertainty, intercept: bool) -> Any:
    """For each term, its coefficient's variance over that with no other terms; NaN if aliased."""
    inflation = np.full(len(profile.x_spread), np.nan)
    centred = intercept or bool(known.effect_levels)
    alone = profile.x_spread if centred else np.hypot(profile.x_spread, profile.x_mean)
    scaled = known.whitener[1:] * alone[known.terms, None]
    own = squared_norms(scaled) * profile.weight
    inflation[known.terms] = np.where(own > 0, own, np.nan)
    return inflation
