"""Dask arrays of plain numbers as a source: each chunk is a block as it stands, with no copy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from operator import add
from typing import Any, TypeVar

import numpy as np

from lineal.arrays import Floats, Numbers
from lineal.data.arrays import ArraySource
from lineal.data.dask_tables.arrays import as_rows
from lineal.data.dask_tables.base import as_vector, changed, merge_pairs, with_known_chunks
from lineal.data.dask_tables.graphs import delayed, reduction, shuffles
from lineal.data.inputs import is_dask
from lineal.data.source import Census, Origin, Roles, Source, View
from lineal.summary.block import Block

Result = TypeVar("Result")
# A result, and the sums of each chunk's arrays. None says that a chunk has a gap or a fault.
Checked = tuple[Result, list[Floats]] | None

_PIECE_CELLS = 2**21
_FEWEST_ROWS = 4096


def chunk_source(
    X: Any, y: Any, weights: Any, roles: Roles, open_as_table: Callable[[], Source]
) -> Source:
    """Arrays that need more than this source does are opened as a table."""
    given = {"y": y} if weights is None else {"y": y, "weights": weights}
    arrays = [X, *given.values()]
    if not all(is_dask(array) and _holds_numbers(array) for array in arrays):
        return open_as_table()
    if any(map(shuffles, arrays)):
        return open_as_table()
    matrix = with_known_chunks(as_rows(X))
    vectors = [as_vector(values, role) for role, values in given.items()]
    if not len(matrix) or any(len(vector) != len(matrix) for vector in vectors):
        return open_as_table()
    roles = replace(roles, weights=None if weights is None else "weights")
    return _Chunks(matrix, vectors, roles, open_as_table)


def _holds_numbers(array: Any) -> bool:
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "biuf"


class _Chunks(View):
    """Chunks as blocks. Once a pass finds a missing or bad value, they are read as a table."""

    def __init__(
        self, matrix: Any, vectors: list[Any], roles: Roles, open_as_table: Callable[[], Source]
    ) -> None:
        nothing = _block(0, np.empty((0, matrix.shape[1]), matrix.dtype), np.empty(0))
        self.source: Source = ArraySource(nothing, roles)  # It supplies the design.
        self._open_as_table, self._is_table = open_as_table, False
        self._rows, self._cells = len(matrix), matrix.size
        self._sums: list[Floats] | None = None
        lengths = matrix.chunks[0]
        arrays = [matrix, *(vector.rechunk((lengths,)) for vector in vectors)]
        # Optimised apart, X and y would each get a copy of any step that they share.
        chunks = (array.to_delayed(optimize_graph=False).ravel() for array in arrays)
        self._arguments = list(zip([0, *accumulate(lengths[:-1])], *chunks, strict=True))

    @property
    def origin(self) -> Origin:
        origin = self.source.origin
        return origin if self._is_table else replace(origin, cells=None, remote_cells=self._cells)

    @property
    def census(self) -> Census:
        return self.source.census if self._is_table else Census(self._rows)

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if not self._is_table:
            task = reduction(
                partial(_checked, work, merge), partial(merge_pairs, merge, add), self._arguments
            )
            found: Checked[Result] = task.compute()
            if found is not None:
                self._sums = self._sums or found[1]
                if not np.allclose(found[1], self._sums, rtol=1e-9, atol=0):
                    raise changed()
                return found[0]
            if self._sums:
                raise changed()
            self.source, self._is_table = self._open_as_table(), True
        return self.source.reduce(work, merge)

    def blocks(self) -> Iterator[Block]:
        if not (self._is_table or self._sums):
            self.reduce(len, max)  # This pass looks for gaps.
        if self._is_table:
            return self.source.blocks()
        return (_block(*delayed(list(row)).compute()) for row in self._arguments)


def _block(start: int, matrix: Numbers, y: Numbers, weights: Numbers | None = None) -> Block:
    weights = None if weights is None else np.asarray(weights, np.float64)
    return Block(matrix, y[:, None], range(start, start + len(y)), weights)


def _checked(
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    start: int,
    *chunks: Any,
) -> Checked[Result]:
    """Masked and sparse chunks count as faults here, since only a table can read them."""
    if any(type(chunk) is not np.ndarray for chunk in chunks):
        return None
    rows = max(_PIECE_CELLS // max(chunks[0].shape[1], 1), _FEWEST_ROWS)
    results: list[Result] = []
    sums = np.zeros(len(chunks))
    for at in range(0, max(len(chunks[0]), 1), rows):
        # A chunk that came over the network may start at an odd address, which is slow to read.
        pieces = [np.require(chunk[at : at + rows], requirements="A") for chunk in chunks]
        block = _block(start + at, *pieces)
        with np.errstate(all="ignore"):
            sums += [np.einsum("i->", piece.ravel("K"), dtype=np.float64) for piece in pieces]
        negative = block.weights is not None and block.weights.min(initial=0) < 0
        if negative or not np.isfinite(sums).all():
            return None
        results = [reduce(merge, [*results, work(block)])]
    return results[0], [sums]
