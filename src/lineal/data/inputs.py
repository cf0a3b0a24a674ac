"""Telling apart what users pass as data: arrays, tables, Dask collections, and a separate y."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.arrays import as_matrix, as_vector, is_sparse
from lineal.data.reading import Reading
from lineal.errors import LinealError, listed, option
from lineal.keywords import Options
from lineal.names import names_of
from lineal.options import FileOptions
from lineal.summary.block import Factor

if TYPE_CHECKING:
    from lineal.data.table import Table

_NO_READING = Reading()


def reading_of(options: Options) -> Reading:
    if options.given.keys().isdisjoint(FileOptions.__annotations__):
        return _NO_READING
    given = {
        name: options.given[name] for name in FileOptions.__annotations__ & options.given.keys()
    }
    given["na"] = names_of(given.get("na"))
    return Reading(**given)


def has_reading_options(options: Options) -> bool:
    return reading_of(options) != _NO_READING or "scheduler" in options.given


def is_dask(data: object) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_dask_array(data: object) -> bool:
    """A Dask collection with no named columns."""
    return is_dask(data) and not hasattr(type(data), "columns")


def is_array(data: Any) -> bool:
    """Whether the columns have positions only, and the values are in this process."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    if isinstance(data, list | tuple | range):
        return not (data and isinstance(data[0], str | os.PathLike | Mapping))
    named = hasattr(type(data), "columns") or hasattr(type(data), "schema")
    return is_sparse(data) or (hasattr(type(data), "__array__") and not named and not is_dask(data))


def is_row(data: Any, columns: Collection[str]) -> bool:
    """Whether this is one row of a pandas frame, rather than one column: its index names these."""
    is_series = hasattr(type(data), "iloc") and data.ndim == 1 and data.index.dtype.kind == "O"
    return is_series and any(name in data.index for name in columns)


def open_data(data: Any, options: Options, numbered: bool = True) -> Table:
    """Any data as a table. Rows on a cluster are `numbered` by a pass that counts them."""
    from lineal.data.readers import array_table, open_table

    reading, scheduler = reading_of(options), options.take("scheduler")
    if scheduler is not None or is_dask(data):
        return _distributed_table(data, reading, scheduler, numbered)
    if not is_array(data):
        return open_table(data, reading)
    matrix = as_matrix(data)
    if is_sparse(matrix):
        raise LinealError(
            "A sparse matrix must hold finite numbers, with weights of at least 0, and takes "
            "no options about columns or missing values."
        )
    return open_table(array_table(matrix), reading)


def with_target(table: Table, y: Any, wanted: str | None = None) -> tuple[Table, str]:
    """The table with `y` as one more column, and that column's name."""
    from lineal.data.readers.forking import refuse_if_stuck

    refuse_if_stuck(y)
    name = _free_name(y, wanted, table.columns)
    return table.with_column(name, y, "y"), name


def _distributed_table(data: Any, reading: Reading, scheduler: Any, numbered: bool) -> Table:
    from lineal.data import dask_tables
    from lineal.data.readers import open_table

    if scheduler is not None:
        if is_dask(data) or is_array(data):
            raise LinealError(f"{option('scheduler')} is for files. Dask data uses its own client.")
        return dask_tables.scheduled_table(open_table(data, reading), scheduler, numbered)
    if is_dask_array(data):
        return dask_tables.dask_array_table(data)
    return dask_tables.dask_table(data, numbered)


def with_weights(table: Table, weights: Any) -> tuple[Table, str | Floats | None]:
    """Weights as a column's name or an array. Where Dask holds rows, they become a column."""
    if weights is None or isinstance(weights, str):
        return table, weights
    from lineal.data.dask_tables.base import DistributedTable

    if not (is_dask(weights) or isinstance(table, DistributedTable)):
        return table, weights_of(weights)
    name = _free_name(None, None, table.columns, "weights")
    return table.with_column(name, weights, "weights"), name


def weights_of(weights: Any) -> str | Floats | None:
    if weights is None or isinstance(weights, str):
        return weights
    return np.require(as_vector(weights, "weights"), np.float64, "A")


def key_factor(labels: Any, name: str, rows: int | None) -> Factor:
    """Labels that the user gave apart from the data, one a row."""
    from lineal.data.encoding.categories import factor_of
    from lineal.data.readers.forking import refuse_if_stuck
    from lineal.data.series import as_series

    refuse_if_stuck()
    column = as_series(labels, option(name)).alias(name)
    if rows not in (None, len(column)):
        raise LinealError(f"{option(name)} takes a column's name, or one label a row.")
    return factor_of(column)


def with_labels(table: Table, labels: Any, role: str) -> tuple[Table, str]:
    """The table with these labels as one more column, and that column's name."""
    from lineal.data.readers.forking import refuse_if_stuck

    refuse_if_stuck()
    name = _free_name(None, None, table.columns, role)
    return table.with_column(name, labels, option(role)), name


def _free_name(y: Any, wanted: str | None, taken: tuple[str, ...], default: str = "y") -> str:
    own = getattr(y, "name", None)
    name = wanted or (own.strip() if isinstance(own, str) else "") or default
    if name in taken and (wanted or name == own):
        raise LinealError(
            f"The table has a column {listed([name])}, and y is given as well. Name the column "
            "as the target, or drop it from the table."
        )
    while name in taken:
        name += "_"
    return name
