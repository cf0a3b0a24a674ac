"""Standardised rows for each epoch, shuffled in bounded memory.

The rows are cut into small pieces, which stay in memory or go to a temporary file. An epoch
draws hundreds of pieces at random into a buffer and shuffles that, so even a file sorted by
its target gives well-mixed batches.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.spool import Spool
from lineal.errors import LinealError
from lineal.solvers.descent.forms import DenseForm, Piece, SparseForm
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.walk import shuffle
from lineal.summary.block import REFERENCE, Block, Layout

BUFFER_CELLS = 1 << 22
_PIECES_PER_BUFFER = 256
_SPARSE_ENTRY_COST = 12  # columns of a dense row that take as long as one entry of a sparse one

# Rows, as a matrix or as `SparseRows`, their targets, and the order in which to visit them.
_Buffer = tuple[Any, Floats, Integers]


class StoredRows:
    """The blocks are read once. If they are large and not in memory already, they are spooled."""

    def __init__(
        self,
        blocks: Iterable[Block],
        layout: Layout,
        problem: LossSurface,
        in_memory: bool,
        shuffled: bool,
    ) -> None:
        self._problem = problem
        self.form = _form_for(layout, problem)
        self._capacity = BUFFER_CELLS // self.form.cells_a_row + 1
        self._spool = Spool[Piece]()
        self._spooled = not in_memory and problem.rows * self.form.width > BUFFER_CELLS
        self._pieces: list[Piece | int] = []
        self._sizes: list[int] = []
        self._whole: dict[float, _Buffer] = {}
        size = self._capacity // _PIECES_PER_BUFFER + 1
        # In sorted rows, a piece of neighbours can hold a whole level, which other buffers lack.
        dealt = shuffled and isinstance(self.form, SparseForm)
        for block in blocks:
            for piece in _cut(block, layout, size, dealt):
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
        problem, count = self._problem, sum(self._sizes[index] for index in chosen)
        rows: Any = self.form.empty(count)
        targets, roots, start = np.empty(count), np.ones(count), 0
        for index in chosen:
            piece = self._load(self._pieces[index])
            part = slice(start, start + self._sizes[index])
            self.form.write(piece, rows, part)
            targets[part] = piece.targets
            if piece.weights is not None:
                roots[part] = np.sqrt(piece.weights / (problem.covariances.weight / problem.rows))
            start = part.stop
        visits = self.form.standardise(rows, roots, limit)
        return rows, (targets - problem.target_center) * roots, np.repeat(np.arange(count), visits)

    def _store(self, piece: Piece) -> Piece | int:
        try:
            return self._spool.put(piece) if self._spooled else piece
        except OSError as error:
            raise LinealError(
                f"Cannot keep the rows for descent in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def _load(self, stored: Piece | int) -> Piece:
        return stored if isinstance(stored, Piece) else self._spool.get(stored)


def _form_for(layout: Layout, problem: LossSurface) -> DenseForm | SparseForm:
    """Levels get a column each, unless that fills the buffer with zeros."""
    entries = len(layout.numbers) + len(layout.levels)
    is_large = problem.rows * problem.width > BUFFER_CELLS
    is_sparse = is_large and problem.width > _SPARSE_ENTRY_COST * entries
    return SparseForm(layout, problem) if is_sparse else DenseForm(layout, problem)


def _cut(block: Block, layout: Layout, size: int, dealt: bool) -> Iterator[Piece]:
    """Pieces of neighbouring rows, or of rows that are `dealt` out in turn like cards."""
    terms = [
        np.maximum(layout.terms_of(index, factor.labels), REFERENCE).astype(np.int32)
        for index, factor in enumerate(block.factors)
    ]
    count = -(-len(block) // size)
    hands = (block.take(slice(first, None, count)) for first in range(count))
    for piece in hands if dealt else block.pieces(size):
        if piece.weights is not None:
            piece = piece.where(piece.weights > 0)
        levels = (
            (of_code[factor.codes], factor.values)
            for of_code, factor in zip(terms, piece.factors, strict=True)
        )
        if len(piece):
            yield Piece(piece.matrix(), piece.targets[:, 0], piece.weights, tuple(levels))
