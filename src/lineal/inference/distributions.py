"""Tail probabilities and quantiles. SciPy loads here, and only when one is asked for."""

from typing import Any

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.errors import LinealError, option


def t_p_value(t: Floats, df: Any) -> Floats:
    """Two-sided. A table of many levels or groups is worth the threads."""
    from scipy.special import stdtr

    df = np.broadcast_to(df, t.shape)
    shares = threads.shares(len(t), cost=2_000)
    tails = threads.ordered_map(lambda part: stdtr(df[part], -np.abs(t[part])), shares)
    return np.concatenate([2 * tail for tail in tails])


def checked_level(level: object) -> float:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise LinealError(f"{option('level')} must lie between 0 and 1, like 0.95, not {level!r}.")
    return float(level)


def t_critical(level: float, df: Any) -> Any:
    """The half-width, in standard errors, of an interval that covers `level`."""
    from scipy.special import stdtrit

    return -stdtrit(df, (1 - checked_level(level)) / 2)


def f_p_value(f: float, tested_df: float, df: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(tested_df, df, f))


def chi_squared_p_value(statistic: float, df: float) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic))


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
