"""NumPy and SciPy arrays as a source, with no copy and no pass to check them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Numbers, as_numbers
from lineal.data.source import Census, Origin, Roles, Source, View
from lineal.design.design import Design, array_design
from lineal.errors import LinealError, counted
from lineal.summary.block import Block, NotFinite

Result = TypeVar("Result")

_SPARSE_PIECE_CELLS = 2_000_000


def is_sparse(values: object) -> bool:
    sparse = None if type(values) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def as_matrix(values: Any) -> Any:
    """X as a 2-D array or a sparse matrix. A vector is one column."""
    matrix = values if is_sparse(values) else as_numbers(values, "X")
    if matrix.ndim not in (1, 2):
        raise LinealError(f"X must be a vector or a matrix, but its shape is {matrix.shape}.")
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix


def as_vector(values: Any, name: str, rows: int | None = None) -> Numbers:
    vector = as_numbers(values, name)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise LinealError(f"{name} must hold one value a row, but its shape is {vector.shape}.")
    if rows is not None and len(vector) != rows:
        raise LinealError(
            f"X has {counted(rows, 'row')}, but {name} has {counted(len(vector), 'value')}."
        )
    return vector


@dataclass(frozen=True)
class ArraySource(Source):
    """Values are not checked here. NaN and infinity show in a pass's sums, as `NotFinite`."""

    whole: Block  # its numbers are a matrix of any real dtype, or a SciPy sparse one
    roles: Roles

    @staticmethod
    def of(matrix: Any, targets: Numbers, weights: Floats | None, intercept: bool) -> ArraySource:
        whole = Block(matrix, targets, range(len(targets)), weights)
        return ArraySource(whole, Roles(weights=weights, intercept=intercept))

    @cached_property
    def design(self) -> Design:
        dtype = self.whole.matrix().dtype
        float32 = dtype.kind == "f" and dtype.itemsize < 8
        return array_design(self.whole.width, self.roles.intercept, float32)

    @cached_property
    def origin(self) -> Origin:
        rows, targets = self.whole.targets.shape
        width = self.whole.width
        return Origin(
            self.roles,
            rows * (width + targets),
            array_width=width,
            sparse=is_sparse(self.whole.numbers),
        )

    @property
    def census(self) -> Census:
        return Census(len(self.whole))

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if is_sparse(self.whole.numbers):
            return reduce(merge, threads.ordered_map(work, self.blocks()))
        return work(self.whole)

    def blocks(self) -> Iterator[Block]:
        """A dense matrix is one block. A sparse one is made dense a few rows at a time."""
        matrix: Any = self.whole.numbers
        if not is_sparse(matrix):
            yield self.whole
            return
        rows = max(1, _SPARSE_PIECE_CELLS // max(1, matrix.shape[1]))
        for piece in replace(self.whole, numbers=matrix.tocsr()).pieces(rows):
            sparse: Any = piece.numbers
            yield replace(piece, numbers=sparse.toarray())

    def matrix_block(self) -> Block:
        matrix: Any = self.whole.numbers
        if is_sparse(matrix) and matrix.format not in ("csr", "csc"):
            return replace(self.whole, numbers=matrix.tocsr())
        return self.whole


class ArraysOrTable(View):
    """Arrays that are taken to be clean, which spares a pass to check them.

    If a pass finds otherwise, they are read as a table, which drops gaps and locates faults.
    """

    def __init__(self, arrays: ArraySource, open_as_table: Callable[[], Source]) -> None:
        self.source: Source = arrays
        self._open_as_table = open_as_table

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if isinstance(self.source, ArraySource):
            try:
                return self.source.reduce(work, merge)
            except NotFinite:
                pass  # The table is opened outside this clause, so that its refusals stand alone.
            self.source = self._open_as_table()
        return self.source.reduce(work, merge)

    def reduce_keys(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        self.matrix_block()  # such work would not notice the rows that have to be dropped
        return self.source.reduce_keys(work, merge)

    def matrix_block(self) -> Block | None:
        """Its caller makes no pass that would show a fault, so this one has to look."""
        block = self.source.matrix_block()
        try:
            if block is not None:
                block.require_finite(block.matrix())
        except NotFinite:
            self.source, block = self._open_as_table(), None
        return block
