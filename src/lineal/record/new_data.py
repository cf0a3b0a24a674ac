"""Reading new data as a model's training data was read."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from lineal.arrays import require_aligned
from lineal.data import inputs
from lineal.data.arrays import ArraysOrTable, ArraySource, as_matrix, is_sparse
from lineal.data.inputs import has_reading_options
from lineal.data.opening import array_block
from lineal.data.source import Roles, Source
from lineal.errors import LinealError, counted, listed
from lineal.keywords import Options
from lineal.names import matching
from lineal.record.record import Record
from lineal.summary.block import Block

if TYPE_CHECKING:
    from lineal.data.encoding import TableSource
    from lineal.data.table import Table

# Rows to predict need no target. Rows that lack a value are absent from the blocks.
Purpose: TypeAlias = Literal["predicting", "scoring", "diagnosing", "training"]
_NO_ROLES = Roles()


def open_new(
    record: Record, data: Any, y: Any, weights: Any, options: Options, purpose: Purpose
) -> Source:
    data = _row_as_table(record, data)
    if y is not None or weights is not None:
        require_aligned(data, y, weights)

    def as_table() -> Source:
        return new_table_source(
            record, new_table(record, data, options), y, weights, options, purpose
        )

    if not inputs.is_array(data):
        from lineal.data.vectors import numeric_block

        as_stored = record.design.is_plain and weights is None and not options.given
        if as_stored and purpose in ("predicting", "scoring"):
            block = numeric_block(record.design, data, y, purpose == "scoring")
            if block is not None:
                return ArraysOrTable(ArraySource(block, _NO_ROLES), as_table)
        return as_table()
    if y is None and purpose != "predicting":
        raise LinealError("An array has no target column: pass y as well.")
    matrix, design = _checked_matrix(record, data), record.design
    rows, width = matrix.shape
    plain = design.is_plain and width == len(design.features)
    if not plain or isinstance(weights, str) or (options.given and has_reading_options(options)):
        return as_table()
    if y is None:
        whole, roles = Block(matrix, np.empty((rows, 0)), range(rows)), _NO_ROLES
    else:
        whole = array_block(matrix, y, weights)
        roles = Roles(weights=whole.weights)
    return ArraysOrTable(ArraySource(whole, roles), as_table)


def new_table(record: Record, data: Any, options: Options) -> Table:
    """New data as a table. An array's columns are taken in the order of the model's."""
    data = _row_as_table(record, data)
    check_dask_width(record, data)
    if inputs.is_array(data):
        matrix = _checked_matrix(record, data)
        by_name = record.training.array_width is None and not is_sparse(matrix)
        data = dict(zip(record.design.columns, matrix.T, strict=True)) if by_name else matrix
    return inputs.open_data(data, options)


def new_table_source(
    record: Record, table: Table, y: Any, weights: Any, options: Options, purpose: Purpose
) -> TableSource:
    from lineal.data.encoding import read_new, table_source

    design, reading = record.design, inputs.reading_of(options)
    if y is not None:
        if len(design.response.columns) != 1:
            raise LinealError(f"{design.target} needs several columns: pass a table that has them.")
        table = inputs.with_target(table, y, design.response.columns[0])[0]
    if purpose == "predicting" and weights and not matching(weights, table.columns):
        weights = None  # intervals use the weights' column only where there is one
    table, weights = inputs.with_weights(table, weights)
    if purpose != "training":
        roles = _split_roles(record, table) if purpose == "diagnosing" else Roles()
        return read_new(
            design, table, reading, purpose != "predicting", replace(roles, weights=weights)
        )
    # A column that had no gaps has no term to flag one, so its gaps drop their rows.
    design = replace(design, fills={name: design.fills[name] for name in design.flagged})
    roles = Roles(weights=weights, missing="error" if record.training.missing == "error" else None)
    return table_source(table, roles, reading, like=design)


def _row_as_table(record: Record, data: Any) -> Any:
    """A pandas Series that is labelled by the model's columns is one row."""
    is_series = hasattr(type(data), "iloc") and data.ndim == 1
    return [data.to_dict()] if is_series and inputs.is_row(data, record.design.columns) else data


def _split_roles(record: Record, table: Table) -> Roles:
    """The columns that tell which rows were held out, if the table has them."""
    training = record.training
    if training.cut is not None and training.split_by in table.columns:
        return Roles(keys={"split_by": (str(training.split_by),)})
    return Roles(time=training.time if training.time in table.columns else None)


def check_dask_width(record: Record, data: Any) -> None:
    if not inputs.is_dask_array(data):
        return
    if record.training.array_width is None or data.ndim != 2:
        raise LinealError("A Dask array must be a matrix, for a model that was fitted on arrays.")
    _checked_matrix(record, data)


def _checked_matrix(record: Record, data: Any) -> Any:
    matrix, width = data if inputs.is_dask(data) else as_matrix(data), record.training.array_width
    names = record.design.columns if width is None else None
    expected = width if names is None else len(names)
    if matrix.shape == (expected, 1) and np.ndim(data) == 1:  # a vector can only be one row
        return matrix.T
    if matrix.shape[1] != expected:
        order = f": {listed(names)}" if names else ""
        raise LinealError(
            f"X has {counted(matrix.shape[1], 'column')}, but the model takes {expected}{order}."
        )
    return matrix
