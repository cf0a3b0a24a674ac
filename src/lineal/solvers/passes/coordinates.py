"""Coordinates in which the columns have a mean square of 1 and, where affordable, are orthogonal.

Units, offsets and aliased terms are dealt with here, so that no solver has to know of them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.solvers.every_level import EveryLevel
from lineal.solvers.passes.matrices import LevelMatrix, Matrix, dense
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.solution import Solution
from lineal.summary.block import Block, Factor, Layout
from lineal.summary.products import shifted

Entries: TypeAlias = list[tuple[Integers, Any]]  # for each factor, the rows' columns and values

_RESIDUAL_ROUNDING = 2e-14
# An array multiplies faster than a sparse matrix up to so many columns, or up to so many for each
# value that a row has.
_DENSE_COLUMNS, _DENSE_FILL = 60, 8


@dataclass(frozen=True)
class Coordinates:
    """A row's coordinates are `([1, terms] - shift) @ transform`. Its target loses `origin`.

    In this class they are orthogonal, and are stored densely.
    """

    layout: Layout
    shift: Floats
    spread: Floats  # the root mean square of each of `[1, terms] - shift`
    used: Booleans  # for each of them: false if it is aliased, or is an absent intercept
    transform: Any  # `[1, terms]` × rank
    mean: Floats  # of the coordinates
    in_place: bool = False  # rows are used as they are stored, with neither shift nor transform
    origin: float = 0.0
    levels: int = 0  # how many of the last coordinates are levels, as in a `LevelMatrix`

    @property
    def rank(self) -> int:
        return len(self.mean)

    @property
    def shared(self) -> int:
        """How many coordinates come before the levels."""
        return self.rank - self.levels

    @property
    def stored_width(self) -> int:
        """The values that a piece holds for each row."""
        return self.rank

    def rounding(self, plane: Floats) -> float:
        """A typical row's residual up to this size may be nothing but rounding."""
        return _RESIDUAL_ROUNDING * float(self._magnitudes @ np.abs(plane)) + 1e-200

    def plane_of(self, solution: Solution) -> Floats:
        """A solution of the same terms, as one number a coordinate."""
        base = solution.base - self.origin + (self.shift[1:] - solution.centre) @ solution.coef
        return self._plane_of(np.append(base, solution.coef))

    def solution_of(self, plane: Floats, mse: float) -> Solution:
        coef = self.transform @ plane
        aliased = tuple(np.flatnonzero(~self.used[1:]).tolist())
        base = float(coef[0]) + self.origin
        return Solution.through(coef[1:], self.shift[1:], base, mse, aliased=aliased)

    def piece(self, block: Block) -> RowPiece:
        block = block.with_weight()
        targets = np.subtract(block.targets[:, 0], self.origin, dtype=np.float64)
        rest = (targets, block.weights, block.position_array())
        if self.in_place:
            return RowPiece(block.matrix().astype(np.float64, copy=False), *rest, self._unshifted)
        features = replace(block, targets=block.targets[:, :0])
        numbers = shifted(features, self.shift[self._numeric]).T
        return RowPiece(self._matrix(numbers, block), *rest)

    def _matrix(self, numbers: Floats, block: Block) -> Matrix:
        """The rows' coordinates. `numbers` has the constant and the numeric columns, shifted."""
        if not block.factors:
            return numbers @ self._numeric_transform
        entries = [
            (self._places(index, factor)[factor.codes], _values_of(factor))
            for index, factor in enumerate(block.factors)
        ]
        return _laid_out(self._numeric, numbers, entries, len(self.shift)) @ self.transform

    def _places(self, index: int, factor: Factor) -> Integers:
        """The place of each of a factor's labels among `[1, terms]`, or -1 if it has no term."""
        terms = self.layout.terms_of(index, factor.labels)
        return np.where(terms < 0, -1, 1 + terms)

    def _plane_of(self, coef: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self.transform[self.used], coef[self.used]))

    @cached_property
    def _magnitudes(self) -> Floats:
        """For each coordinate, the size of the numbers that are added up to make it."""
        sizes = self.spread + np.abs(self.shift) if self.in_place else self.spread
        return np.asarray(sizes @ abs(self.transform))

    @cached_property
    def _numeric(self) -> Integers:
        return numeric_places(self.layout)

    @cached_property
    def _numeric_transform(self) -> Floats:
        return np.asarray(self.transform[self._numeric])

    @cached_property
    def _unshifted(self) -> Floats:
        transform = self._numeric_transform.copy()
        transform[0] -= self.shift @ self.transform
        return transform


@dataclass(frozen=True, kw_only=True)
class LevelCoordinates(Coordinates):
    """For many levels. Only the numbers are orthogonal, and each level is a column of its own.

    The transform is a SciPy CSR array. The numbers come first, and the levels of `factor` last.
    """

    factor: int

    @property
    def stored_width(self) -> int:
        # The level takes two values, a code and a number. So does each entry of a sparse row.
        return 2 + (self.shared if self._shared_is_dense else 2 * _values_in_a_row(self.layout))

    def _matrix(self, numbers: Floats, block: Block) -> Matrix:
        (column_of, scales), entries = self._level_columns, []
        for index, factor in enumerate(block.factors):
            places = self._places(index, factor)
            values = scales[places][factor.codes] * _values_of(factor)
            entries.append((column_of[places][factor.codes], values))
        columns, values = entries.pop(self.factor)
        numbers = numbers @ self._numeric_transform
        if not entries:
            shared = numbers
        elif self._shared_is_dense:
            shared = _laid_out(np.arange(numbers.shape[1]), numbers, entries, self.shared).copy()
        else:
            shared = _sparse_rows(numbers, entries, self.shared)
        return LevelMatrix(shared, np.maximum(columns - self.shared, 0), values, self.levels)

    def _plane_of(self, coef: Floats) -> Floats:
        plane: Floats = (coef * self.spread) * self.spread @ self.transform
        used = self.used[self._numeric]
        plane[: used.sum()] = np.linalg.solve(
            self._numeric_transform[used], coef[self._numeric][used]
        )
        return plane

    @property
    def _shared_is_dense(self) -> bool:
        return suits_an_array(self.shared, self.layout)

    @cached_property
    def _numeric_transform(self) -> Floats:
        return dense(self.transform[self._numeric][:, : self.used[self._numeric].sum()])

    @cached_property
    def _level_columns(self) -> tuple[Integers, Floats]:
        """By its place, each level's one column and its value there: -1 and 0 if it has none."""
        columns, scales = np.full(len(self.shift) + 1, -1), np.zeros(len(self.shift) + 1)
        entries = self.transform.tocoo()
        columns[entries.row], scales[entries.row] = entries.col, entries.data
        return columns, scales


@dataclass(frozen=True, kw_only=True)
class EveryLevelCoordinates(LevelCoordinates):
    """Where the levels together repeat the constant, one of them has no coordinate."""

    every: EveryLevel

    def solution_of(self, plane: Floats, mse: float) -> Solution:
        return self.every.without_intercept(super().solution_of(plane, mse))

    def _plane_of(self, coef: Floats) -> Floats:
        constant = coef[0] + coef[1 + self.every.held]
        return super()._plane_of(np.append(constant, self.every.against_held(coef[1:])))


def numeric_places(layout: Layout) -> Integers:
    """The places of the constant and of a block's numeric columns among `[1, terms]`."""
    return np.array([0, *(1 + term for term in layout.numbers)])


def _values_in_a_row(layout: Layout) -> int:
    return 1 + len(layout.numbers) + len(layout.levels)


def suits_an_array(columns: int, layout: Layout) -> bool:
    return columns <= max(_DENSE_COLUMNS, _DENSE_FILL * _values_in_a_row(layout))


def _values_of(factor: Factor) -> Any:
    return 1.0 if factor.values is None else factor.values


def _laid_out(places: Integers, numbers: Floats, entries: Entries, width: int) -> Floats:
    """Rows with the numbers at their places. An entry in the column -1 is left out."""
    rows, each = np.zeros((len(numbers), width + 1)), np.arange(len(numbers))
    rows[:, places] = numbers
    for columns, values in entries:
        rows[each, columns] = values
    return rows[:, :-1]


def _sparse_rows(numbers: Floats, entries: Entries, width: int) -> Any:
    """A SciPy CSR array with the numbers in its first columns."""
    from scipy.sparse import csr_array

    first = np.broadcast_to(np.arange(numbers.shape[1]), numbers.shape)
    columns = np.column_stack([first, *(np.maximum(own, 0) for own, _ in entries)])
    values = np.column_stack([numbers, *(own for _, own in entries)])
    starts = np.arange(len(numbers) + 1, dtype=np.int32) * values.shape[1]
    return csr_array(
        (values.ravel(), columns.ravel().astype(np.int32), starts), (len(values), width)
    )
