"""Telling apart what users pass as data: arrays, tables, Dask collections, and a separate y."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.arrays import as_matrix, as_vector, is_sparse
from lineal.data.reading import Reading
from lineal.data.source import names_of
from lineal.errors import LinealError, listed, option

if TYPE_CHECKING:
    from lineal.data.table import Table

NO_READING = Reading()
_READING_OPTIONS = [field.name for field in fields(Reading)]


def reading_from(options: Mapping[str, Any]) -> Reading:
    """From keywords that must all be about reading."""
    if unknown := options.keys() - _READING_OPTIONS:
        known = listed(_READING_OPTIONS, len(_READING_OPTIONS))
        raise TypeError(f"Unknown option {listed(sorted(unknown))}. Those for files are {known}.")
    return reading_among(options)


def reading_among(options: Mapping[str, Any]) -> Reading:
    """From keywords that may be about other things too."""
    given = {name: options[name] for name in _READING_OPTIONS if options.get(name) is not None}
    if "na" in given:
        given["na"] = names_of(given["na"])
    return Reading(**given) if given else NO_READING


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


def open_data(
    data: Any, reading: Reading, scheduler: str | None = None, numbered: bool = True
) -> Table:
    """Any data as a table. Rows on a cluster are `numbered` by a pass that counts them."""
    from lineal.data import dask_tables
    from lineal.data.readers import array_table, open_table

    if scheduler is not None:
        if is_dask(data) or is_array(data):
            raise LinealError(f"{option('scheduler')} is for files. Dask data uses its own client.")
        return dask_tables.scheduled_table(open_table(data, reading), scheduler, numbered)
    if is_dask_array(data):
        return dask_tables.dask_array_table(data)
    if is_dask(data):
        return dask_tables.dask_table(data, numbered)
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
    name = _free_name(y, wanted, table.columns)
    return table.with_column(name, y, "y"), name


def with_weights(table: Table, weights: Any) -> tuple[Table, str | Floats | None]:
    """Weights as a column's name or an array. Dask's stay on the workers, as a column."""
    if not is_dask(weights):
        return table, weights_of(weights)
    name = _free_name(None, None, table.columns, "weights")
    return table.with_column(name, weights, "weights"), name


def weights_of(weights: Any) -> str | Floats | None:
    if weights is None or isinstance(weights, str):
        return weights
    return np.require(as_vector(weights, "weights"), np.float64, "A")


def cluster_codes(labels: Any, rows: int | None) -> Integers:
    """A code from 0 for each row's label."""
    import polars as pl

    values = np.asarray(labels)
    if values.ndim != 1 or (rows is not None and len(values) != rows):
        raise LinealError(f"{option('cluster')} takes one column's name, or one label a row.")
    series = pl.Series(values.tolist() if values.dtype == object else values, strict=False)
    if series.is_null().any() or (series.dtype.is_float() and series.is_nan().any()):
        raise LinealError(f"Some rows have no value for {option('cluster')}. Fill or drop them.")
    return np.asarray((series.rank("dense") - 1).to_numpy(), np.intp)


def with_clusters(table: Table, labels: Any) -> tuple[Table, str]:
    name = _free_name(None, None, table.columns, "cluster")
    return table.with_column(name, cluster_codes(labels, table.rows), "cluster"), name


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
