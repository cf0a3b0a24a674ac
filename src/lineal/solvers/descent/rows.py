"""Standardised rows for each epoch, shuffled in bounded memory.

The rows are cut into small pieces, which stay in memory or go to a temporary file. An epoch
draws hundreds of pieces at random into a buffer and shuffles that, so even a file sorted by
its target gives well-mixed batches.
"""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np

from lineal.arrays import Floats, Integers, Numbers
from lineal.errors import LinealError
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.walk import shuffle
from lineal.summary.block import REFERENCE, Block, Layout

BUFFER_CELLS = 1 << 22
_PIECES_PER_BUFFER = 256


@dataclass(frozen=True, slots=True)
class _Piece:
    """Rows with their categories still as codes, so the file grows no wider than the table."""

    numbers: Numbers
    targets: Numbers
    weights: Floats | None
    levels: tuple[tuple[Integers, Floats | None], ...]  # each row's term, and its value there


@contextmanager
def stored_rows(
    blocks: Iterable[Block], layout: Layout, problem: LossSurface, in_memory: bool
) -> Iterator[StoredRows]:
    """Read the blocks once. Rows that are not in memory already are spooled if they are many."""
    spooled = not in_memory and problem.rows * problem.width > BUFFER_CELLS
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.TemporaryFile()) if spooled else None
        yield StoredRows(blocks, layout, problem, spool)


class StoredRows:
    def __init__(
        self, blocks: Iterable[Block], layout: Layout, problem: LossSurface, spool: IO[bytes] | None
    ) -> None:
        self._problem, self._spool = problem, spool
        self._columns = np.asarray(layout.numbers, dtype=np.intp)
        self._plain = np.array_equal(self._columns, np.arange(problem.width))
        self._capacity = BUFFER_CELLS // (problem.width + 4) + 1  # A row needs 4 more numbers.
        self._pieces: list[_Piece | int] = []
        self._sizes: list[int] = []
        self._whole: dict[float, tuple[Floats, Floats, Integers]] = {}
        for block in blocks:
            for piece in _cut(block, layout, self._capacity // _PIECES_PER_BUFFER + 1):
                self._pieces.append(self._store(piece))
                self._sizes.append(len(piece.targets))
        self.count = sum(self._sizes)

    def epoch(
        self, rng: np.random.Generator | None, limit: float = np.inf
    ) -> Iterator[tuple[Floats, Floats, Integers]]:
        """Yield buffers of rows, their targets and a visiting order, shuffled if `rng` is given.

        A row whose squared length is over `limit` is shrunk and visited several times instead.
        """
        for rows, targets, order in self._buffers(rng, limit):
            if rng is not None:
                shuffle(order, rng)
            yield rows, targets, order

    def _buffers(
        self, rng: np.random.Generator | None, limit: float
    ) -> Iterator[tuple[Floats, Floats, Integers]]:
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

    def _fill(self, chosen: Integers, limit: float) -> tuple[Floats, Floats, Integers]:
        from lineal.kernels.descent import standardise

        problem, count = self._problem, sum(self._sizes[index] for index in chosen)
        rows = (np.empty if self._plain else np.zeros)((count, problem.width))
        targets, roots, start = np.empty(count), np.ones(count), 0
        for index in chosen:
            piece = self._load(self._pieces[index])
            part = slice(start, start + self._sizes[index])
            rows[part, slice(None) if self._plain else self._columns] = piece.numbers
            for terms, values in piece.levels:
                used = np.flatnonzero(terms != REFERENCE)
                rows[start + used, terms[used]] = 1.0 if values is None else values[used]
            targets[part] = piece.targets
            if piece.weights is not None:
                roots[part] = np.sqrt(piece.weights / problem.mean_weight)
            start = part.stop
        visits = np.empty(count, dtype=np.intp)
        standardise(rows, problem.center, problem.factor, roots, limit, visits)
        return rows, (targets - problem.target_center) * roots, np.repeat(np.arange(count), visits)

    def _store(self, piece: _Piece) -> _Piece | int:
        if self._spool is None:
            return piece
        offset = self._spool.tell()
        try:
            pickle.dump(piece, self._spool, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise LinealError(
                f"Cannot keep the rows for descent in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        return offset

    def _load(self, stored: _Piece | int) -> _Piece:
        if isinstance(stored, _Piece):
            return stored
        assert self._spool is not None
        self._spool.seek(stored)
        piece: _Piece = pickle.load(self._spool)  # Only this object writes that file.
        return piece


def _cut(block: Block, layout: Layout, size: int) -> Iterator[_Piece]:
    terms = [
        np.array([trained.get(label, REFERENCE) for label in factor.labels], dtype=np.int32)
        for factor, trained in zip(block.factors, layout.levels, strict=True)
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
