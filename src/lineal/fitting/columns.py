"""Scoring one column of a table against another."""

from typing import Any

from lineal.data.opening import Needs, open_table_source
from lineal.errors import LinealError, listed
from lineal.inference.scoring import scores_of
from lineal.keywords import Options
from lineal.metrics.totals import ErrorTotals
from lineal.summary.block import Block


def score_columns(data: Any, actual: str, predicted: str, **keywords: Any) -> dict[str, float]:
    """The metrics of `metrics.summary`, streamed. Rows that lack either value are dropped."""
    source = open_table_source(data, actual, Options(keywords | {"features": predicted}), Needs())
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
