"""A model's tables: per term, per group of terms, and per row."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from itertools import groupby
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.data.source import Source
from lineal.errors import LinealError, counted, listed
from lineal.inference.distributions import f_p_value, inference_columns, t_critical
from lineal.inference.rows import RowFigures, RowModel
from lineal.inference.statistics import ratio, variance_inflation
from lineal.inference.uncertainty import Uncertainty
from lineal.model.record import Record
from lineal.summary.block import Block

if TYPE_CHECKING:
    import polars as pl

INTERCEPT = "(intercept)"
_ROW_COLUMNS = ("actual", "fitted", "residual", "leverage", "studentized", "cooks_distance")


def frame_of(columns: Mapping[str, Any]) -> pl.DataFrame:
    """NaN becomes null."""
    import polars as pl

    return pl.DataFrame(dict(columns), nan_to_null=True)


def coefficient_columns(record: Record, level: float) -> dict[str, Any]:
    solution, profile, known = record.solution, record.profile, record.uncertainty
    estimate = solution.estimates()
    df = math.nan if known is None else known.test_df
    columns = {
        "term": [INTERCEPT, *profile.layout.terms],
        **inference_columns(estimate, record.std_errors.copy(), df, t_critical(level, df)),
        "standardized": estimate * profile.standardisers(),
    }
    first = 0 if record.design.intercept else 1
    return {name: column[first:] for name, column in columns.items()}


def joint_tests(record: Record) -> pl.DataFrame:
    known, layout = _uncertainty(record, "A joint test"), record.profile.layout
    absorbed = None if known.levels is None else layout.factor_names[known.levels.factor]
    members: dict[str, list[int]] = {}
    for owner, run in groupby(range(len(layout.owners)), layout.owners.__getitem__):
        members.setdefault(owner, []).extend(run)
    tests = [
        (len(terms), record.stats.get("absorbed_f", math.nan))
        if owner == absorbed
        else known.wald_f(np.array(terms), record.solution.coef)
        for owner, terms in members.items()
    ]
    return frame_of(
        {
            "term": np.array(list(members), str),
            "df": np.array([df for df, _ in tests], np.int64),
            "f": np.array([f for _, f in tests], np.float64),
            "p_value": np.array([f_p_value(f, df, known.test_df) for df, f in tests], np.float64),
        }
    )


def inflation_factors(record: Record) -> pl.DataFrame:
    known = _uncertainty(record, "Variance inflation")
    inflation = variance_inflation(record.profile, known, record.design.intercept)
    return frame_of({"term": np.array(record.profile.layout.terms, str), "vif": inflation})


def nested_test(first: Record, second: Record) -> dict[str, float]:
    """The F test of the terms that the larger of two models adds."""
    small, large = sorted((first, second), key=lambda r: _uncertainty(r, "An F test").rank)
    known, few = _uncertainty(large, "An F test"), _uncertainty(small, "An F test")
    a, b = small.profile, large.profile
    if a.rows != b.rows:
        raise LinealError(
            f"One model used {counted(a.rows, 'row')} and the other {b.rows:,}. Fit both on the "
            "same rows: drop those where a column of either is missing."
        )
    described = [(p.weight, p.y_mean**2 + p.y_variance, p.y_variance) for p in (a, b)]
    if not np.allclose(described[0], described[1], rtol=1e-9, atol=0):
        raise LinealError("The two models differ in their target, weights or rows.")
    few_terms, terms = ([_canonical(term) for term in p.layout.terms] for p in (a, b))
    if foreign := sorted(set(few_terms) - set(terms)):
        raise LinealError(f"The models are not nested: the larger lacks {listed(foreign)}.")
    if small.design.intercept > large.design.intercept:
        raise LinealError("The models are not nested: the larger lacks the intercept.")
    df = known.rank - few.rank
    if not df:
        raise LinealError("The larger model adds nothing to the smaller, so there is no test.")
    if known.meat_root is None:
        gain = max(small.solution.mse - large.solution.mse, 0) * b.weight
        f = ratio(gain / df, known.variance)
    else:
        shared = set(few_terms)
        added = np.array([j for j, term in enumerate(terms) if term not in shared], int)
        tested, f = known.wald_f(added, large.solution.coef)
        f = f if tested == df else math.nan
    p_value = f_p_value(f, df, known.test_df)
    return {"f": f, "df": df, "residual_df": known.test_df, "p_value": p_value}


def _canonical(term: str) -> str:
    """One name for `a:b` and `b:a`, and for a power in polynomials of any degree."""
    powers = re.sub(r"poly\(([^:]*?), \d+[^():]*\)\[(\d+)\]", r"\1^\2", term)
    return ":".join(sorted(part.removesuffix("^1") for part in powers.split(":")))


def row_table(record: Record, source: Source) -> pl.DataFrame:
    parts = record.row_model.reduce(source, _listed_figures, add)
    rows = source.census.rows
    columns = {"row": np.arange(rows), **{name: np.full(rows, np.nan) for name in _ROW_COLUMNS}}
    for figures in parts:
        for name in _ROW_COLUMNS:
            if (values := getattr(figures, name)) is not None:
                columns[name][figures.positions] = values
    return frame_of(columns)


def _listed_figures(model: RowModel, block: Block) -> list[RowFigures]:
    return [model.figures(block)]


def _uncertainty(record: Record, purpose: str) -> Uncertainty:
    if record.uncertainty is None:
        method = record.training.method.lower()
        raise LinealError(f"{purpose} needs an exact least-squares fit, and this is {method}.")
    return record.uncertainty
