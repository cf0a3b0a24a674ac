"""P-values and critical values."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError, option
from lineal.inference.tails import log_f_density, tail_start, upper_tail

_ENDLESS_DF = 1e30  # Here t is normal, and F is a scaled chi-squared, to the last digit.
_MOST_TESTED_DF = 1e12  # Only an edited model file has more, and the sum would never end.
_LARGEST_T = 1e140  # It takes far less than one degree of freedom to need more.
_FEW = 64  # So many values go quicker one by one than as arrays.
_BLOCK = 8192  # So many values stay in the processor's cache.
# Squares of t between two of these take about as many rounds, so they are computed together.
_BANDS = (1e-300, 1, tail_start(0.5), 10, 40, math.inf)


def f_p_value(f: float, tested_df: float, df: float) -> float:
    f, a, b = float(f), min(float(df), _ENDLESS_DF) / 2, float(tested_df) / 2
    if not (f >= 0 and a > 0 and 0 < b <= _MOST_TESTED_DF):
        return math.nan
    if not 1e-300 < f < math.inf:
        return float(f < 1)
    density = log_f_density(f, a, b) if a >= b else log_f_density(1 / f, b, a)
    return float(upper_tail(f, a, b, float(density), f > tail_start(b) * min(2 * a, 1)))


def chi_squared_p_value(statistic: float, df: float) -> float:
    return f_p_value(statistic / df, df, math.inf) if df > 0 else math.nan


def t_p_value(t: Floats, df: Any) -> Floats:
    """Two-sided. `df` is one number, or one for each t. Below 1 it takes the slower way."""
    if len(t) <= _FEW or (np.greater(df, 0) & np.less(df, 1)).any():
        pairs = zip(t.tolist(), np.broadcast_to(df, t.shape).tolist(), strict=True)
        return np.array([f_p_value(value * value, 1, own_df) for value, own_df in pairs])
    with np.errstate(over="ignore"):
        f, a = np.where(np.greater(df, 0), t * t, np.nan), np.minimum(df, _ENDLESS_DF) / 2
    p = np.where(np.isnan(f), np.nan, f < 1)
    for low, high in pairwise(_BANDS):
        band = np.flatnonzero((f >= low) & (f < high))
        for start in range(0, len(band), _BLOCK):
            rows = band[start : start + _BLOCK]
            own = f[rows], a[rows] if a.ndim else float(a), 0.5
            p[rows] = upper_tail(*own, log_f_density(*own), low >= tail_start(0.5))
    return p


def checked_level(level: object) -> float:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise LinealError(f"{option('level')} must lie between 0 and 1, like 0.95, not {level!r}.")
    return float(level)


def t_critical(level: float, df: Any) -> Any:
    """The half-width, in standard errors, of an interval that covers `level`."""
    outside = 1 - checked_level(level)
    each = np.atleast_1d(np.where(np.greater(df, 0), np.minimum(df, _ENDLESS_DF), np.nan))
    t = np.full(each.shape, math.sqrt(-2 * math.log1p(-level)))
    # The logarithm of the tail is concave in that of t, so Newton's method cannot go astray.
    for _ in range(100):
        p = t_p_value(t, each)
        step = np.log(p / outside) * p / (2 * log_f_density(t * t, each / 2, 0.5))
        t = np.minimum(t * np.exp(np.minimum(step, 100)), _LARGEST_T)
        if not (np.abs(step) > 1e-8).any():
            break
    return t if np.ndim(df) else t[0]


def tukey(t: Floats, means: int, df: float, level: float) -> tuple[Floats, float]:
    """P-values and the critical t that hold for all the pairs among some means at once."""
    from scipy.stats import studentized_range

    critical = studentized_range.ppf(checked_level(level), means, df) / np.sqrt(2)
    # The integral has no digits far out in the tail, where the sum over the pairs is as good.
    bound = t_p_value(t, df) * means * (means - 1) / 2
    exact = studentized_range.sf(np.abs(t) * np.sqrt(2), means, df)
    return np.where(bound < 1e-10, bound, np.minimum(exact, bound)), float(critical)


def inference_columns(estimate: Any, std_error: Any, df: Any, critical: Any) -> dict[str, Any]:
    """The columns of a coefficient table that follow from the estimates and their errors."""
    with np.errstate(all="ignore"):
        t = estimate / std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "t": t,
        "p_value": t_p_value(t, df),
        "ci_low": estimate - critical * std_error,
        "ci_high": estimate + critical * std_error,
    }
