"""A Dask matrix as a table with the columns x0, x1, ..."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lineal.data.dask_tables.base import (
    DistributedTable,
    Loader,
    as_array,
    with_known_chunks,
)
from lineal.data.dask_tables.graphs import shuffles
from lineal.data.readers import array_table
from lineal.data.table import Table
from lineal.errors import LinealError


def dask_array_table(X: Any) -> Table:
    return _ArrayTable(with_known_chunks(as_rows(X)))


def as_rows(X: Any) -> Any:
    """A Dask matrix whose chunks hold whole rows. A vector is one column."""
    matrix = as_array(X)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2:
        raise LinealError(f"X must have two dimensions, not {matrix.ndim}.")
    return matrix if matrix.numblocks[1] == 1 else matrix.rechunk({1: -1})


class _ArrayTable(DistributedTable):
    def __init__(self, matrix: Any) -> None:
        super().__init__(numbered=True)
        self._matrix, self._shuffles = matrix, shuffles(matrix)
        self._empty = array_table(np.empty((0, matrix.shape[1]), matrix.dtype))
        self.columns, self._counted = self._empty.columns, list(matrix.chunks[0])

    def _head(self) -> pl.DataFrame:
        return self._empty.head()

    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        # Optimised apart, X and y would each get a copy of any step that they share.
        chunks = self._matrix.to_delayed(optimize_graph=False).ravel()
        return list(chunks), partial(_load, tuple(columns))


def _load(columns: Sequence[str], chunk: Any) -> Iterator[pl.DataFrame]:
    return array_table(chunk).frames(columns)
