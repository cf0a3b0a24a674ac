"""Standardised rows for each epoch, shuffled in bounded memory.

The rows are cut into small pieces, which stay in memory or go to a temporary file. An epoch
draws hundreds of pieces at random into a buffer and shuffles that, so even a file sorted by
its target gives well-mixed batches.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers, Numbers
from lineal.data.spool import Spool
from lineal.errors import LinealError
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.walk import SparseRows, SparseWalk, Walk, shuffle
from lineal.summary.block import REFERENCE, Block, Layout

BUFFER_CELLS = 1 << 22
_PIECES_PER_BUFFER = 256
_SPARSE_ENTRY_COST = 12  # columns of a dense row that take as long as one entry of a sparse one

# Rows, as a matrix or as `SparseRows`, their targets, and the order in which to visit them.
_Buffer = tuple[Any, Floats, Integers]


@dataclass(frozen=True, slots=True)
class _Piece:
    """Rows with their categories still as codes, so the file grows no wider than the table."""

    numbers: Numbers
    targets: Numbers
    weights: Floats | None
    levels: tuple[tuple[Integers, Floats | None], ...]  # each row's term, and its value there


def _row_width(layout: Layout, problem: LossSurface) -> int:
    """The numbers in a row. Levels get a column each, unless that fills the buffer with zeros."""
    entries = len(layout.numbers) + len(layout.levels)
    is_large = problem.rows * problem.width > BUFFER_CELLS
    return entries if is_large and problem.width > _SPARSE_ENTRY_COST * entries else problem.width


class StoredRows:
    """The blocks are read once. If they are large and not in memory already, they are spooled."""

    def __init__(
        self, blocks: Iterable[Block], layout: Layout, problem: LossSurface, in_memory: bool
    ) -> None:
        self._problem = problem
        self._columns = np.asarray(layout.numbers, dtype=np.intp)
        self._plain = np.array_equal(self._columns, np.arange(problem.width))
        self.width = _row_width(layout, problem)
        self._sparse = self.width < problem.width
        # The numbers are centred as they are stored, and the levels of sparse rows by an offset.
        self._offset = problem.center * problem.factor
        self._offset[self._columns] = 0
        self.walk: Callable[..., Walk | SparseWalk] = (
            partial(SparseWalk, self._offset) if self._sparse else Walk
        )
        # A row needs 4 more numbers, and a sparse one as much again for its terms.
        self._capacity = BUFFER_CELLS // ((self.width + 4) * (1 + self._sparse)) + 1
        self._spool = Spool[_Piece]()
        self._spooled = not in_memory and problem.rows * self.width > BUFFER_CELLS
        self._pieces: list[_Piece | int] = []
        self._sizes: list[int] = []
        self._whole: dict[float, _Buffer] = {}
        for block in blocks:
            for piece in _cut(block, layout, self._capacity // _PIECES_PER_BUFFER + 1):
                self._pieces.append(self._store(piece))
                self._sizes.append(len(piece.targets))
        self.count = sum(self._sizes)

    def epoch(self, rng: np.random.Generator | None, limit: float = np.inf) -> Iterator[_Buffer]:
        """Yield buffers of rows, their targets and a visiting order, shuffled if `rng` is given.

        A row whose squared length is over `limit` is shrunk and visited several times instead.
        """
        for rows, targets, order in self._buffers(rng, limit):
            if rng is not None:
                shuffle(order, rng)
            yield rows, targets, order

    def _buffers(self, rng: np.random.Generator | None, limit: float) -> Iterator[_Buffer]:
        pieces = np.arange(len(self._pieces))
        if self.count <= self._capacity:
            if limit not in self._whole:
                self._whole[limit] = self._fill(pieces, limit)
            yield self._whole[limit]
            return
        if rng is not None:
            rng.shuffle(pieces)
        for chosen in np.array_split(pieces, -(-self.count // self._capacity)):
            yield self._fill(chosen, limit)

    def _fill(self, chosen: Integers, limit: float) -> _Buffer:
        from lineal.kernels.descent import standardise

        problem, count = self._problem, sum(self._sizes[index] for index in chosen)
        rows = (np.empty if self._plain else np.zeros)((count, self.width))
        terms = np.empty(rows.shape if self._sparse else 0, np.int32)
        targets, roots, start = np.empty(count), np.ones(count), 0
        for index in chosen:
            piece = self._load(self._pieces[index])
            part = slice(start, start + self._sizes[index])
            if self._sparse:
                self._write_entries(piece, rows[part], terms[part])
            else:
                self._write_columns(piece, rows[part])
            targets[part] = piece.targets
            if piece.weights is not None:
                roots[part] = np.sqrt(piece.weights / (problem.covariances.weight / problem.rows))
            start = part.stop
        targets, visits = (targets - problem.target_center) * roots, np.empty(count, np.intp)
        if not self._sparse:
            standardise(rows, problem.center, problem.factor, roots, limit, visits)
            return rows, targets, np.repeat(np.arange(count), visits)
        from lineal.kernels import sparse_descent

        lengths = sparse_descent.standardise(
            terms, rows, problem.factor, self._offset, roots, limit, visits
        )
        return SparseRows(terms, rows, roots, lengths), targets, np.repeat(np.arange(count), visits)

    def _write_columns(self, piece: _Piece, rows: Floats) -> None:
        rows[:, slice(None) if self._plain else self._columns] = piece.numbers
        for terms, values in piece.levels:
            used = np.flatnonzero(terms != REFERENCE)
            rows[used, terms[used]] = 1.0 if values is None else values[used]

    def _write_entries(self, piece: _Piece, rows: Floats, terms: Integers) -> None:
        numbers = len(self._columns)
        rows[:, :numbers] = piece.numbers - self._problem.center[self._columns]
        terms[:, :numbers] = self._columns
        for entry, (own, values) in enumerate(piece.levels, start=numbers):
            # A reference level has no term, so it gives the first term a value of zero.
            terms[:, entry] = np.maximum(own, 0)
            rows[:, entry] = (own != REFERENCE) * (1.0 if values is None else values)

    def _store(self, piece: _Piece) -> _Piece | int:
        try:
            return self._spool.put(piece) if self._spooled else piece
        except OSError as error:
            raise LinealError(
                f"Cannot keep the rows for descent in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def _load(self, stored: _Piece | int) -> _Piece:
        return stored if isinstance(stored, _Piece) else self._spool.get(stored)


def _cut(block: Block, layout: Layout, size: int) -> Iterator[_Piece]:
    terms = [
        np.maximum(layout.terms_of(index, factor.labels), REFERENCE).astype(np.int32)
        for index, factor in enumerate(block.factors)
    ]
    for piece in block.pieces(size):
        if piece.weights is not None:
            piece = piece.where(piece.weights > 0)
        levels = (
            (of_code[factor.codes], factor.values)
            for of_code, factor in zip(terms, piece.factors, strict=True)
        )
        if len(piece):
            yield _Piece(piece.matrix(), piece.targets[:, 0], piece.weights, tuple(levels))
