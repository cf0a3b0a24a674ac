"""Scoring one column of a table against another."""

from typing import Any

from lineal.data.inputs import reading_from
from lineal.data.source import Roles
from lineal.errors import LinealError, listed
from lineal.fitting.sources import Request
from lineal.inference.scoring import scores_of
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
    return scores_of(totals, source.census.dropped_rows)


def _totals(block: Block) -> ErrorTotals:
    if not block.width:
        return ErrorTotals()
    predicted, actual = block.columns()
    return ErrorTotals.of(actual, predicted, block.weights)
