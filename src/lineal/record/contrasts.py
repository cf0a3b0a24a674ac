"""The covariance matrix, and the contrasts and tests that users write as text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError, listed
from lineal.inference.distributions import f_p_value, inference_columns, t_critical
from lineal.inference.hypotheses import NEGLIGIBLE, Estimates, dependent_rows
from lineal.record.linear_text import LinearReader
from lineal.record.record import Record
from lineal.record.tables import INTERCEPT, estimates_of, frame_of, free_name

if TYPE_CHECKING:
    import polars as pl


def covariance_matrix(record: Record) -> pl.DataFrame:
    """Null where a term has no standard error. A very large category's levels are left out."""
    estimates = estimates_of(record, "The covariance matrix")
    known, held = estimates.known, estimates.covered[estimates.places]
    coordinates = known.coefficient_coordinates[held]
    spread = known.spread(coordinates)
    spread[np.isnan(known.variances(coordinates))] = np.nan
    terms = (INTERCEPT, *record.layout.terms)
    names = [terms[place] for place in estimates.places[held]]
    columns = dict(zip(names, spread @ spread.T, strict=True))
    return frame_of({free_name("term", names): np.array(names, str), **columns})


def contrasts(record: Record, texts: Sequence[str], level: float) -> pl.DataFrame:
    estimates = estimates_of(record, "A contrast")
    rows, constants = _read(record, estimates, texts)
    df = estimates.known.test_df
    values, errors = estimates.values(rows) + constants, estimates.std_errors(rows)
    columns = inference_columns(values, errors, df, t_critical(level, df))
    return frame_of({"term": list(texts), **columns, "standardized": np.full(len(rows), np.nan)})


def wald_test(record: Record, texts: Sequence[str]) -> dict[str, float]:
    """A restriction that follows from the others is left out."""
    estimates = estimates_of(record, "A test")
    rows, constants = _read(record, estimates, texts)
    lengths, needed = estimates.lengths(rows), np.ones(len(rows), bool)
    unit = constants / lengths
    for at, earlier, weights in dependent_rows(estimates.standardised(rows)):
        needed[at] = False
        if abs(unit[at] - weights @ unit[earlier]) > NEGLIGIBLE * np.abs(unit).max():
            raise LinealError(f"{listed([texts[at]])} contradicts the restrictions before it.")
    known, rows = estimates.known, rows[needed]
    values = estimates.values(rows) + constants[needed]
    f = float(np.square(known.distances(estimates.coordinates(rows), values)[1]).mean())
    if math.isnan(f):
        raise LinealError(
            "The model's covariance cannot test these restrictions together. It may rest on too "
            "few clusters or rows."
        )
    p_value = f_p_value(f, len(rows), known.test_df)
    return {"f": f, "df": len(rows), "residual_df": known.test_df, "p_value": p_value}


def _read(record: Record, estimates: Estimates, texts: Sequence[str]) -> tuple[Floats, Floats]:
    """The weights of the coefficients, and the constant, that each text adds up."""
    if not texts or not all(isinstance(text, str) for text in texts):
        raise LinealError('Give one or more expressions as text, such as "a - b" or "a = 2 * b".')
    reader = LinearReader(record)
    forms = np.array([reader.read(text) for text in texts])
    rows = estimates.narrowed(forms[:, :-1], listed(texts))
    for text, row, estimable in zip(texts, rows, estimates.estimable(rows), strict=True):
        if not row.any():
            raise LinealError(f"{listed([text])} depends on no coefficient.")
        if not estimable:
            aliased = listed(record.layout.terms[term] for term in record.solution.aliased)
            raise LinealError(
                f"{listed([text])} is not estimable: the data cannot tell its terms apart from "
                f"the aliased {aliased}."
            )
    return rows, forms[:, -1]
