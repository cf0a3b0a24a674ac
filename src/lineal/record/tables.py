"""A model's tables: of the whole fit, per term, and per group of terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.design.layout import slot_of_each_term
from lineal.design.slots import Piece
from lineal.errors import LinealError, counted, listed
from lineal.formula import Poly
from lineal.inference.distributions import f_p_value, inference_columns, t_critical
from lineal.inference.statistics import ratio, variance_inflation
from lineal.record.record import Record

if TYPE_CHECKING:
    import polars as pl

INTERCEPT = "(intercept)"


def frame_of(columns: Mapping[str, Any]) -> pl.DataFrame:
    """NaN becomes null."""
    import polars as pl

    return pl.DataFrame(dict(columns), nan_to_null=True)


def statistics(record: Record) -> dict[str, Any]:
    """A copy of the stored figures, with those that would have made the fit load SciPy."""
    stats, known = deepcopy(dict(record.stats)), record.uncertainty
    if known is not None and "f_statistic" in stats:
        stats["f_p_value"] = f_p_value(stats["f_statistic"], stats["model_df"], known.test_df)
    return stats


def coefficient_columns(record: Record, level: float = 0.95) -> dict[str, Any]:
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
    known, layout = record.require_uncertainty("A joint test"), record.profile.layout
    members: dict[str, list[int]] = {}
    for owner, run in groupby(range(len(layout.owners)), layout.owners.__getitem__):
        members.setdefault(owner, []).extend(run)
    tests = [known.wald_f(np.array(terms), record.solution.coef) for terms in members.values()]
    return frame_of(
        {
            "term": np.array(list(members), str),
            "df": np.array([df for df, _ in tests], np.int64),
            "f": np.array([f for _, f in tests], np.float64),
            "p_value": np.array([f_p_value(f, df, known.test_df) for df, f in tests], np.float64),
        }
    )


def inflation_factors(record: Record) -> pl.DataFrame:
    known = record.require_uncertainty("Variance inflation")
    inflation = variance_inflation(record.profile, known, record.design.intercept)
    return frame_of({"term": np.array(record.profile.layout.terms, str), "vif": inflation})


def nested_test(first: Record, second: Record) -> dict[str, float]:
    """The F test of the terms that the larger of two models adds."""
    small, large = sorted((first, second), key=lambda r: r.require_uncertainty("An F test").rank)
    known, few = large.require_uncertainty("An F test"), small.require_uncertainty("An F test")
    a, b = small.profile, large.profile
    if a.rows != b.rows:
        raise LinealError(
            f"One model used {counted(a.rows, 'row')} and the other {b.rows:,}. Fit both on the "
            "same rows: drop those where a column of either is missing."
        )
    described = [(p.weight, p.y_mean**2 + p.y_variance, p.y_variance) for p in (a, b)]
    if not np.allclose(described[0], described[1], rtol=1e-9, atol=0):
        raise LinealError("The two models differ in their target, weights or rows.")
    few_terms, terms = _identities(small), _identities(large)
    lacking = set(few_terms) - set(terms)
    if foreign := [
        name for name, term in zip(a.layout.terms, few_terms, strict=True) if term in lacking
    ]:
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


def _identities(record: Record) -> list[frozenset[object]]:
    """For each term, what it is the product of, whatever the order or the polynomial's degree."""
    identities = []
    for slot, levels in slot_of_each_term(record.design.slots, record.layout):
        labels = iter(levels)
        identities.append(frozenset(_identity(piece, labels) for piece in slot.pieces))
    return identities


def _identity(piece: Piece, labels: Iterator[str]) -> object:
    if isinstance(piece.part, Poly):
        return piece.part.argument.name, piece.index + 1
    return piece.name, next(labels) if piece.category else 1
