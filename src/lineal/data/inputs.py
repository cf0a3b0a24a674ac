"""Telling apart what users pass as data: arrays, tables, Dask collections, and a separate y."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.data.arrays import as_matrix, as_vector, is_sparse
from lineal.data.source import Reading
from lineal.errors import LinealError, listed, option

if TYPE_CHECKING:
    from lineal.data.table import Table

NO_READING = Reading()


def reading_from(options: Mapping[str, Any]) -> Reading:
    known = [field.name for field in fields(Reading)]
    if unknown := options.keys() - known:
        raise TypeError(f"Unknown option {listed(sorted(unknown))}. To read files: {known}.")
    given = {name: value for name, value in options.items() if value is not None}
    if "na" in given:
        given["na"] = names_of(given["na"])
    return Reading(**given) if given else NO_READING


def names_of(value: Any) -> tuple[str, ...]:
    """One name or several, as a tuple of text."""
    if value is None:
        return ()
    return (str(value),) if np.isscalar(value) else tuple(str(name) for name in value)


def is_dask(data: object) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_array(data: Any) -> bool:
    """Whether the columns have positions only, and the values are in this process."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    if isinstance(data, list | tuple | range):
        return not (data and isinstance(data[0], str | os.PathLike | Mapping))
    named = hasattr(type(data), "columns") or hasattr(type(data), "schema")
    return is_sparse(data) or (hasattr(type(data), "__array__") and not named and not is_dask(data))


def open_data(
    data: Any, y: Any, reading: Reading, scheduler: str | None = None, y_name: str | None = None
) -> tuple[Table, str | None]:
    """Any data as a table. Given values for `y`, it has them too, in the column named second."""
    from lineal.data.readers import array_table, open_table
    from lineal.data.readers.extended import Extended

    if is_dask(data) or scheduler is not None:
        from lineal.data import cluster

        if scheduler is not None:
            if y is not None or is_dask(data) or is_array(data):
                raise LinealError(f"{option('scheduler')} is for files, with a named target.")
            return cluster.scheduled_table(open_table(data, reading), scheduler), None
        if not hasattr(type(data), "columns"):
            return cluster.dask_array_table(data, y), None if y is None else "y"
        if y is None:
            return cluster.dask_table(data), None
        name = _free_name(y, y_name, [str(column) for column in data.columns])
        return cluster.dask_table(data.assign(**{name: y})), name

    if is_array(data):
        matrix = as_matrix(data)
        if is_sparse(matrix):
            raise LinealError(
                "A sparse matrix must hold finite numbers, with weights of at least 0, and takes "
                "no options about columns or missing values."
            )
        table = open_table(array_table(matrix), reading)
    else:
        table = open_table(data, reading)
    if y is None:
        return table, None
    name = _free_name(y, y_name, table.columns)
    return Extended(table, name, as_vector(y, "y", table.rows)), name


def _free_name(y: Any, wanted: str | None, taken: Any) -> str:
    own = getattr(y, "name", None)
    name = wanted or (own.strip() if isinstance(own, str) else "") or "y"
    if name in taken and (wanted or name == own):
        raise LinealError(
            f"The table has a column {listed([name])}, and y is given as well. Name the column "
            "as the target, or drop it from the table."
        )
    while name in taken:
        name += "_"
    return name
