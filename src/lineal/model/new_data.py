"""Reading new data as a model's training data was read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import require_aligned
from lineal.data.arrays import ArrayDesign, ArraySource, as_matrix
from lineal.data.inputs import (
    NO_READING,
    is_array,
    is_dask,
    is_dask_array,
    open_data,
    reading_from,
    weights_of,
    with_target,
    with_weights,
)
from lineal.data.reading import Reading
from lineal.data.source import Source
from lineal.errors import LinealError, counted, listed
from lineal.model.record import Record

if TYPE_CHECKING:
    from lineal.data.encoding import TableDesign, TableSource
    from lineal.data.table import Table


def table_design(record: Record) -> TableDesign:
    """The model's design as one for tables, where an array's columns are x0, x1, ..."""
    from lineal.data.encoding import TableDesign
    from lineal.formula import parse

    design = record.design
    if isinstance(design, TableDesign):
        return design
    names = record.profile.layout.terms
    return TableDesign(
        parse("y ~ 1").target,
        None,
        names,
        dict.fromkeys((*names, "y"), "number"),
        frozenset(),
        design.intercept,
        single=frozenset(names if any(design.single_precision) else ()),
    )


def open_new(
    record: Record, data: Any, y: Any, options: Mapping[str, Any]
) -> tuple[Table, Reading]:
    """New data as a table. An array's columns are taken in the order of the model's."""
    options = dict(options)
    scheduler, reading = options.pop("scheduler", None), reading_from(options)
    design = table_design(record)
    check_dask_width(record, data)
    if is_array(data):
        matrix = checked_matrix(record, data)
        if record.training.array_width is None:
            data = dict(zip(design.columns, matrix.T, strict=True))
    if y is not None and len(design.response.columns) != 1:
        raise LinealError(f"{design.target} needs several columns: pass a table that has them.")
    table = open_data(data, reading, scheduler)
    return table if y is None else with_target(table, y, design.response.columns[0])[0], reading


def new_source(
    record: Record, table: Table, reading: Reading, target: bool = False, weights: Any = None
) -> TableSource:
    from lineal.data.encoding import read_new

    return read_new(table_design(record), table, reading, target, weights)


def checked_matrix(record: Record, data: Any) -> Any:
    matrix, width = data if is_dask(data) else as_matrix(data), record.training.array_width
    names = table_design(record).columns if width is None else None
    expected = width if names is None else len(names)
    if matrix.shape[1] != expected:
        order = f": {listed(names)}" if names else ""
        flat = " Give a single row as [[...]]." if matrix.shape == (expected, 1) else ""
        raise LinealError(
            f"X has {counted(matrix.shape[1], 'column')}, "
            f"but the model takes {expected}{order}.{flat}"
        )
    return matrix


def check_dask_width(record: Record, data: Any) -> None:
    if not is_dask_array(data):
        return
    if record.training.array_width is None or data.ndim != 2:
        raise LinealError("A Dask array must be a matrix, for a model that was fitted on arrays.")
    checked_matrix(record, data)


def is_plain_array(record: Record, data: Any, options: Mapping[str, Any]) -> bool:
    plain = isinstance(record.design, ArrayDesign) and is_array(data) and "scheduler" not in options
    return plain and (not options or reading_from(options) == NO_READING)


def scored_source(
    record: Record,
    data: Any,
    y: Any,
    weights: Any,
    options: Mapping[str, Any],
    checked: bool = True,
) -> Source:
    """New rows with their targets. Those that lack a value are left out."""
    require_aligned(data, y, weights)
    if y is None and is_array(data):
        raise LinealError("An array has no target column: pass y as well.")
    if clean := clean_arrays(record, data, y, weights, options, checked):
        return clean
    table, reading = open_new(record, data, y, options)
    table, weights = with_weights(table, weights)
    return new_source(record, table, reading, True, weights)


def clean_arrays(
    record: Record,
    data: Any,
    y: Any,
    weights: Any,
    options: Mapping[str, Any],
    checked: bool = True,
) -> ArraySource | None:
    if not is_plain_array(record, data, options) or isinstance(weights, str) or y is None:
        return None
    matrix, weights = checked_matrix(record, data), weights_of(weights)
    arrays = ArraySource.of(matrix, y, weights, record.design.intercept)
    if checked and not (_all_finite(matrix) and _all_finite(arrays.targets)):
        return None
    usable = weights is None or (weights.min(initial=0) >= 0 and _all_finite(weights))
    return arrays if usable else None


def _all_finite(matrix: Any) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isfinite(matrix.sum(dtype=np.float64)))
