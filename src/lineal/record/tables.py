"""A model's tables: of the whole fit, and per term."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.errors import LinealError, warn
from lineal.inference.distributions import f_p_value, inference_columns, t_critical
from lineal.inference.statistics import variance_inflation
from lineal.record.record import Record

if TYPE_CHECKING:
    import polars as pl

    from lineal.inference.hypotheses import Estimates

INTERCEPT = "(intercept)"


def frame_of(columns: Mapping[str, Any]) -> pl.DataFrame:
    """NaN becomes null."""
    import polars as pl

    return pl.DataFrame(dict(columns), nan_to_null=True)


def statistics(record: Record) -> dict[str, Any]:
    """A copy of the stored figures, and the p-value that follows from them."""
    stats, known = deepcopy(dict(record.stats)), record.uncertainty
    if known is not None and "f_statistic" in stats:
        stats["f_p_value"] = f_p_value(stats["f_statistic"], stats["model_df"], known.test_df)
    return stats


def coefficient_columns(record: Record, level: float = 0.95) -> dict[str, Any]:
    solution, profile, known = record.solution, record.profile, record.uncertainty
    first, end = 0 if record.design.intercept else 1, 1 + len(profile.layout.shown_terms)
    estimate = solution.estimates()[:end]
    df = math.nan if known is None else known.test_df
    columns = {
        "term": [INTERCEPT, *profile.layout.shown_terms],
        **inference_columns(estimate, record.std_errors[:end].copy(), df, t_critical(level, df)),
        "standardized": estimate * profile.standardisers()[:end],
    }
    return {name: column[first:] for name, column in columns.items()}


def estimates_of(record: Record, purpose: str) -> Estimates:
    from lineal.inference.hypotheses import Estimates

    known = record.require_uncertainty(purpose)
    return Estimates(record.solution, record.profile, known, record.design.intercept)


def estimable_figures(
    estimates: Estimates, rows: Floats, empty: Booleans, purpose: str
) -> tuple[Floats, Floats]:
    """Estimates and errors, which are NaN for rows that are not estimable or need `empty` cells."""
    rows = estimates.narrowed(rows, purpose)
    known = estimates.estimable(rows) & ~empty
    if not known.all():
        cause = "terms are aliased, or some combinations of levels had no rows"
        if not known.any():
            raise LinealError(f"{purpose} is not estimable here: {cause}.")
        warn(f"{np.count_nonzero(~known):,} of {len(rows):,} results are not estimable: {cause}.")
    return np.where(known, estimates.values(rows), np.nan), np.where(
        known, estimates.std_errors(rows), np.nan
    )


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def is_least_squares(record: Record) -> bool:
    """Whether the fit minimised its residual sum of squares. Only such a fit has a likelihood."""
    return "log_likelihood" in record.stats


def inflation_factors(record: Record) -> pl.DataFrame:
    known = record.require_uncertainty("Variance inflation")
    inflation = variance_inflation(record.profile, known, record.design.intercept)
    if record.instrumented:  # its variances owe more to the instruments than to the other terms
        inflation[:] = np.nan
    terms = record.layout.shown_terms
    return frame_of({"term": np.array(terms, str), "vif": inflation[: len(terms)]})
