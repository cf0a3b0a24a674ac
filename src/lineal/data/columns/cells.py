"""A column's cells, in the class that suits how it is stored."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import polars as pl

from lineal.data.coded import Coded
from lineal.data.columns.base import Cells as Cells
from lineal.data.columns.evidence import MOST_LEVELS
from lineal.data.columns.levels import as_labels
from lineal.data.columns.missing import Absent
from lineal.data.columns.text import CodedCells, TextCells
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.columns.typed import TypedCells
from lineal.data.series import Column, is_text, named
from lineal.errors import LinealError, option

FEW_ROWS = 4 * MOST_LEVELS


def cells_of(
    column: Column | Coded,
    absent: Absent,
    labelled: bool = False,
    calendar: Calendar = USUAL_CALENDAR,
) -> Cells:
    """Only cells that are `labelled` or few can be asked for their levels."""
    if isinstance(column, np.ndarray):
        return TypedCells(column, _polars_type(column.dtype), absent, calendar)
    dtype = column.dtype
    if isinstance(column, Coded):
        return CodedCells(column, dtype, absent, calendar)
    require_readable(column.name, dtype)  # A late frame can have another type than the first.
    if not is_text(dtype):
        return TypedCells(column, dtype, absent, calendar)
    cells = TextCells(column, dtype, absent, calendar)
    cells.by_level = labelled or dtype != pl.String or not _is_mostly_distinct(cells.series)
    return cells


def dtype_of(column: Column | Coded) -> pl.DataType:
    return _polars_type(column.dtype) if isinstance(column, np.ndarray) else column.dtype


@cache
def _polars_type(dtype: np.dtype[Any]) -> pl.DataType:
    return named("", np.empty(0, dtype)).dtype


def require_readable(name: str, dtype: pl.DataType) -> None:
    if not is_readable(dtype):
        raise LinealError(
            f"Column {name!r} holds {dtype}, not numbers, dates or text. "
            f"Convert it, or leave it out with {option('exclude')}."
        )


def _is_mostly_distinct(series: pl.Series) -> bool:
    """Then finding the distinct values saves no parsing, and they are too many to count."""
    if len(series) < FEW_ROWS:
        return False
    sample = series.head(FEW_ROWS)
    present = FEW_ROWS - sample.null_count()
    if sample.n_unique() < max(0.9 * present, FEW_ROWS / 2):
        return False
    return len(set(as_labels(sample)[0])) >= FEW_ROWS / 2


def is_readable(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or type(dtype) in (pl.Binary, pl.Object))
