"""Clean NumPy and SciPy arrays as a source, with no copy and no pass to check them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, TypeVar

from lineal import threads
from lineal.arrays import Floats, Numbers, as_numbers
from lineal.data.source import Census
from lineal.errors import LinealError, counted
from lineal.summary.block import Block, Factor, Label, Layout

Result = TypeVar("Result")

_SPARSE_PIECE_CELLS = 2_000_000


def is_sparse(values: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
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


@dataclass(frozen=True, slots=True)
class ArrayDesign:
    """Every column is a term, by position."""

    width: int
    intercept: bool
    float32: bool = False
    target: str = "y"
    transforms_target: bool = False

    @property
    def single_precision(self) -> Sequence[bool]:
        return [self.float32] * self.width

    def to_original_scale(self, values: Floats) -> Floats:
        return values

    def layout(self, levels: Sequence[Sequence[Label]] = ()) -> Layout:
        return _layout(self.width)

    def to_json(self) -> Mapping[str, Any]:
        return {"width": self.width, "intercept": self.intercept, "float32": self.float32}


@lru_cache(maxsize=8)
def _layout(width: int) -> Layout:
    names = tuple(f"x{j}" for j in range(width))
    return Layout(names, names, range(width))


@dataclass(frozen=True, slots=True)
class ArraySource:
    """Values are not checked here: NaN and infinity show in the summary, as `NotFinite`."""

    matrix: Any  # 2-D of any real dtype, or SciPy sparse
    targets: Numbers  # rows × targets
    weights: Floats | None = None
    intercept: bool = True
    groups: Factor | None = None
    stored_bytes: int = 0

    @staticmethod
    def of(matrix: Any, y: Any, weights: Floats | None, intercept: bool) -> ArraySource:
        """Checks only that there is one target, and one weight if any, a row."""
        targets = as_vector(y, "y", matrix.shape[0])
        if weights is not None:
            as_vector(weights, "weights", len(targets))
        return ArraySource(matrix, targets[:, None], weights, intercept)

    @property
    def design(self) -> ArrayDesign:
        dtype = self.matrix.dtype
        single = dtype.kind == "f" and dtype.itemsize < 8
        return ArrayDesign(self.matrix.shape[1], self.intercept, single)

    @property
    def census(self) -> Census:
        return Census(len(self.targets))

    @property
    def cells(self) -> int:
        return int(len(self.targets) * (self.matrix.shape[1] + self.targets.shape[1]))

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if is_sparse(self.matrix):
            return reduce(merge, threads.ordered_map(work, self.blocks()))
        return work(self._whole(self.matrix))

    def blocks(self) -> Iterator[Block]:
        """A dense matrix is one block. A sparse one is made dense a few rows at a time."""
        if not is_sparse(self.matrix):
            yield self._whole(self.matrix)
            return
        rows = max(1, _SPARSE_PIECE_CELLS // max(1, self.matrix.shape[1]))
        for piece in self._whole(self.matrix.tocsr()).pieces(rows):
            sparse: Any = piece.numbers
            yield replace(piece, numbers=sparse.toarray())

    def _whole(self, matrix: Any) -> Block:
        return Block(matrix, self.targets, range(len(self.targets)), self.weights, (), self.groups)
