"""Scoring one column of a table against another."""

from typing import Any

from lineal.data.inputs import reading_from
from lineal.data.source import Roles
from lineal.errors import LinealError, counted, listed, warn
from lineal.fitting.sources import Request
from lineal.metrics.totals import ErrorTotals
from lineal.summary.block import Block


def score_columns(
    data: Any, actual: str, predicted: str, weights: str | None = None, **reading: Any
) -> dict[str, float]:
    """The metrics of `metrics.summary`, streamed. Rows that lack either value are dropped."""
    roles = Roles(features=(predicted,))
    source = Request(data, actual, weights, roles, reading_from(reading)).table_source()
    totals = source.reduce(_totals, ErrorTotals.merge)
    if source.design.category_columns:
        raise LinealError(f"{listed(source.design.columns)} must hold numbers, but it holds text.")
    if not totals.rows:
        raise LinealError("There are no rows to score: none has both values.")
    dropped = source.census.dropped_rows
    if dropped:
        warn(f"{counted(dropped, 'row')} with a missing value could not be scored.")
    return {"rows": 0, "dropped_rows": dropped, **totals.summary()}


def _totals(block: Block) -> ErrorTotals:
    if not block.width:
        return ErrorTotals()
    predicted, actual = block.columns()
    return ErrorTotals.of(actual, predicted, block.weights)
