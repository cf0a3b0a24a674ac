"""The two forms of a buffer's rows: a column for each term, or an entry for each category."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Floats, Integers, Numbers
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.sparse_walk import SparseRows, SparseWalk
from lineal.solvers.descent.walk import Walk
from lineal.summary.block import REFERENCE, Layout

_OTHER_CELLS = 4  # a row's target, weight, count of visits and place in the order


@dataclass(frozen=True, slots=True)
class Piece:
    """Rows with their categories still as codes, so the file grows no wider than the table."""

    numbers: Numbers
    targets: Numbers
    weights: Floats | None
    levels: tuple[tuple[Integers, Floats | None], ...]  # each row's term, and its value there


class DenseForm:
    def __init__(self, layout: Layout, problem: LossSurface) -> None:
        self._problem, self._columns = problem, np.asarray(layout.numbers, np.intp)
        self._only_numbers = np.array_equal(self._columns, np.arange(problem.width))
        self.width = problem.width
        self.cells_a_row = self.width + _OTHER_CELLS
        self.walk = Walk

    def empty(self, count: int) -> Floats:
        return (np.empty if self._only_numbers else np.zeros)((count, self.width))

    def write(self, piece: Piece, rows: Floats, part: slice) -> None:
        rows[part, slice(None) if self._only_numbers else self._columns] = piece.numbers
        for terms, values in piece.levels:
            used = np.flatnonzero(terms != REFERENCE)
            rows[part][used, terms[used]] = 1.0 if values is None else values[used]

    def standardise(self, rows: Floats, roots: Floats, limit: float) -> Integers:
        """In place, with the roots of the rows' weights. Gives how often to visit each row."""
        from lineal.kernels.descent import standardise

        visits = np.empty(len(rows), np.intp)
        standardise(rows, self._problem.center, self._problem.factor, roots, limit, visits)
        return visits

    def squared_lengths(self, rows: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", rows, rows))


class SparseForm:
    def __init__(self, layout: Layout, problem: LossSurface) -> None:
        self._problem, self._columns = problem, np.asarray(layout.numbers, np.intp)
        # The numbers are centred as they are written, and the levels by this offset.
        self._offset = problem.center * problem.factor
        self._offset[self._columns] = 0
        self.width = len(layout.numbers) + len(layout.levels)
        self.cells_a_row = 2 * (self.width + _OTHER_CELLS)  # Each entry has its term beside it.
        self.walk = partial(SparseWalk, self._offset)

    def empty(self, count: int) -> SparseRows:
        terms, values = np.empty((count, self.width), np.int32), np.empty((count, self.width))
        return SparseRows(terms, values, np.empty(count), np.empty(count))

    def write(self, piece: Piece, rows: SparseRows, part: slice) -> None:
        numbers = len(self._columns)
        rows.values[part, :numbers] = piece.numbers - self._problem.center[self._columns]
        rows.terms[part, :numbers] = self._columns
        for entry, (terms, values) in enumerate(piece.levels, start=numbers):
            # A reference level has no term, so it gives the first term a value of zero.
            rows.terms[part, entry] = np.maximum(terms, 0)
            rows.values[part, entry] = (terms != REFERENCE) * (1.0 if values is None else values)

    def standardise(self, rows: SparseRows, roots: Floats, limit: float) -> Integers:
        from lineal.kernels.sparse_descent import standardise

        visits, rows.scales[:] = np.empty(len(roots), np.intp), roots
        rows.lengths[:] = standardise(
            rows.terms, rows.values, self._problem.factor, self._offset, rows.scales, limit, visits
        )
        return visits

    def squared_lengths(self, rows: SparseRows) -> Floats:
        return rows.lengths
