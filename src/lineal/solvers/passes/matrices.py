"""Matrices of rows, and their cross-products, in which one category's levels take no room.

A row is in one level only, so the levels' products with each other form a diagonal. A system can
then be solved level by level, and only the columns that all rows share need a square matrix.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from lineal.arrays import Floats, Integers

Matrix: TypeAlias = Any  # a float64 array or a `LevelMatrix`

NO_ROW = -1


@dataclass(frozen=True, slots=True)
class LevelMatrix:
    """The shared columns, and then one column a level. It multiplies as an array would."""

    shared: Any  # an array, or a SciPy CSR array where other categories have many levels too
    codes: Integers  # each row's level
    values: Floats  # in that level's column. A row with no such column has a 0 in the first.
    levels: int

    __array_ufunc__ = None  # so that NumPy leaves `array @ matrix` to this class

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.shared.shape[1] + self.levels

    def __matmul__(self, planes: Floats) -> Floats:
        result: Floats = self.shared @ planes[: -self.levels]
        own = planes[-self.levels :].take(self.codes, axis=0)
        result += (own.T * self.values).T
        return result

    def __rmatmul__(self, factors: Floats) -> Floats:
        own = np.bincount(self.codes, factors * self.values, self.levels)
        return np.append(factors @ self.shared, own)

    def __getitem__(self, rows: Integers | slice) -> LevelMatrix:
        return LevelMatrix(self.shared[rows], self.codes[rows], self.values[rows], self.levels)

    def level_columns(self, factors: Floats | float = 1.0) -> Any:
        """As a SciPy CSR array, with each row multiplied by its factor."""
        from scipy.sparse import csr_array

        count = len(self.codes)
        entries = self.values * factors, self.codes, np.arange(count + 1)
        return csr_array(entries, (count, self.levels))

    def leaders(self, merit: Floats) -> Integers:
        """Each level's row with the most merit, or NO_ROW."""
        merit = np.where(self.values == 0, -1.0, merit)
        most, leaders = np.zeros(self.levels), np.full(self.levels, NO_ROW)
        np.maximum.at(most, self.codes, merit)
        rows = np.flatnonzero(merit == most[self.codes])
        np.maximum.at(leaders, self.codes[rows], rows)
        return leaders

    def without_levels(self, rows: Integers, leaders: Integers) -> tuple[Floats, Floats]:
        """Clear the level columns of some rows, by taking off a multiple of each one's leader.

        Gives the shared columns that remain, and the multiples.
        """
        own, values = leaders[self.codes[rows]], self.values[rows]
        multiples = values / np.where(values == 0, 1, self.values[own])
        return dense(self.shared[rows]) - multiples[:, None] * dense(self.shared[own]), multiples


@dataclass(frozen=True)
class Products:
    """A symmetric matrix over the shared columns and then the levels, if there are any."""

    corner: Floats  # shared × shared
    border: Floats  # levels × shared
    diagonal: Floats  # levels

    @staticmethod
    def whole(matrix: Floats) -> Products:
        return Products(matrix, matrix[:0], np.zeros(0))

    @staticmethod
    def of(rows: Any, factors: Floats) -> Products:
        """Σ factor × row rowᵀ, for factors that are not negative."""
        if isinstance(rows, np.ndarray):
            scaled = rows * np.sqrt(factors)[:, None]
            return Products.whole(scaled.T @ scaled)
        if not isinstance(rows, LevelMatrix):
            return Products.whole(dense(rows.T @ rows.multiply(factors[:, None]).tocsr()))
        own = rows.level_columns(factors)
        squares: Any = np.bincount(rows.codes, own.data * rows.values, rows.levels)
        corner = Products.of(rows.shared, factors).corner
        return Products(corner, dense(own.T @ rows.shared), squares)

    def __add__(self, other: Products) -> Products:
        return Products(
            self.corner + other.corner, self.border + other.border, self.diagonal + other.diagonal
        )

    def __sub__(self, other: Products) -> Products:
        return Products(
            self.corner - other.corner, self.border - other.border, self.diagonal - other.diagonal
        )

    @cached_property
    def centres(self) -> Floats:
        """Levels × shared: each shared column's regression on the levels."""
        return self.border / self.diagonal[:, None]

    def within(self, centres: Floats | None = None) -> Floats:
        """The products of the shared columns less their centres, or less some other centres."""
        if not len(self.diagonal):
            return self.corner
        if centres is None:
            return self.corner - self.border.T @ self.centres
        mixed = centres.T @ (self.border - centres * (self.diagonal[:, None] / 2))
        return self.corner - mixed - mixed.T

    def solve(self, solve_within: Callable[[Floats], Floats], right: Floats) -> Floats:
        """Solve a system of this matrix, given a way to solve one of `within()`."""
        if not len(self.diagonal):
            return solve_within(right)
        top, bottom = right[: len(self.corner)], right[len(self.corner) :]
        shared = solve_within(top - self.centres.T @ bottom) if len(top) else top
        return np.concatenate([shared, (bottom.T / self.diagonal).T - self.centres @ shared])


def unit_rows(like: Matrix, coordinates: Integers, value: float = 1.0) -> Matrix:
    """Rows as wide as those of `like`, which each have the value at one coordinate."""
    if isinstance(like, np.ndarray):
        return value * np.eye(like.shape[1])[coordinates]
    codes = coordinates - like.shared.shape[1]
    shared = value * (coordinates[:, None] == np.arange(like.shared.shape[1]))
    return LevelMatrix(shared, np.maximum(codes, 0), value * (codes >= 0), like.levels)


def stacked(matrices: Sequence[Any]) -> Any:
    """The rows of all the matrices, stored as the first one is."""
    if isinstance(matrices[0], np.ndarray):
        return np.concatenate(matrices)
    if isinstance(matrices[0], LevelMatrix):
        parts = zip(*((part.shared, part.codes, part.values) for part in matrices), strict=True)
        shared, codes, values = map(stacked, parts)
        return LevelMatrix(shared, codes, values, matrices[0].levels)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")


def row_squares(rows: Any) -> Floats:
    """Each row's sum of squares."""
    if isinstance(rows, LevelMatrix):
        return row_squares(rows.shared) + np.square(rows.values)
    return np.asarray((rows * rows) @ np.ones(rows.shape[1]))


def dense(matrix: Any) -> Floats:
    result: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return result
