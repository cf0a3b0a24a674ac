"""The inverse of the square matrix of a basis' rows.

Each of its columns is an edge: a way to move the plane that raises it by 1 at the row in one place
of the basis, and holds it at all the others.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.solvers.passes.matrices import NO_ROW, LevelMatrix, Matrix, stacked, unit_rows

FREE = NO_ROW  # a place in the basis that no row has yet, and that holds one coordinate still


def basis_rows(matrix: Matrix, basis: Integers) -> Matrix:
    free = np.flatnonzero(basis == FREE)
    if not len(free):
        return matrix[basis]
    order = np.arange(len(basis))
    order[free] = len(basis) + np.arange(len(free))
    return stacked([matrix[basis], unit_rows(matrix, free)])[order]


def edges_of(square: Matrix) -> Edges:
    if isinstance(square, LevelMatrix):
        return LevelEdges(square)
    return Edges(np.asarray(np.linalg.inv(square), np.float64))


class Edges:
    def __init__(self, columns: Floats) -> None:
        self._columns = columns

    def mixed(self, amounts: Floats) -> Floats:
        """The sum of so much of each edge."""
        return self._columns @ amounts

    def along(self, slope: Floats) -> Floats:
        """How fast a linear function of the plane rises along each edge."""
        return slope @ self._columns

    def lengths(self) -> Floats:
        return np.asarray(np.sqrt(np.vecdot(self._columns.T, self._columns.T)))

    def edge(self, place: int) -> Floats:
        return self._columns[:, place]

    def rises(self, rows: Matrix, places: Integers) -> Any:
        """Rows × places: how fast the plane rises at each row along each of these edges."""
        return rows @ self._columns[:, places]

    def subtract(self, edge: Floats, amounts: Floats) -> None:
        """Take so much of one edge from each, as a pivot does."""
        self._columns -= edge[:, None] * amounts


class LevelEdges(Edges):
    """Most levels have one row in the basis, and its edge moves nothing but that level.

    So whole columns are stored only for the other places, which are called `linked`.
    """

    def __init__(self, square: LevelMatrix) -> None:
        rank, width = square.shape[0], square.shared.shape[1]
        leaders = square.leaders(np.abs(square.values))
        others = np.delete(np.arange(rank), leaders)
        # Once the leaders have cleared their levels, the other rows decide the shared coordinates.
        rows, multiples = square.without_levels(others, leaders)
        inverse, own = np.linalg.inv(rows), leaders[square.codes[others]]
        self._linked = np.union1d(others, own)
        shared = np.zeros((width, len(self._linked)))
        shared[:, self._linked.searchsorted(others)] = inverse
        np.subtract.at(shared.T, self._linked.searchsorted(own), (inverse * multiples).T)
        # Each level's coordinate is then what its leader leaves.
        levels = (leaders[:, None] == self._linked) - square.shared[leaders] @ shared
        super().__init__(np.vstack([shared, levels / square.values[leaders, None]]))
        self._coordinates, self._entries = width + square.codes, np.zeros(rank)
        self._entries[leaders] = 1 / square.values[leaders]
        self._entries[self._linked] = 0

    def are_alone(self) -> Booleans:
        """For each place, whether its edge moves only one level."""
        return self._entries.astype(bool)

    def mixed(self, amounts: Floats) -> Floats:
        alone = np.bincount(self._coordinates, self._entries * amounts, len(amounts))
        return super().mixed(amounts[self._linked]) + alone

    def along(self, slope: Floats) -> Floats:
        result: Floats = slope[self._coordinates] * self._entries
        result[self._linked] = super().along(slope)
        return result

    def lengths(self) -> Floats:
        result = np.abs(self._entries)
        result[self._linked] = super().lengths()
        return result

    def edge(self, place: int) -> Floats:
        return self.mixed(1.0 * (np.arange(len(self._entries)) == place))

    def rises(self, rows: Matrix, places: Integers) -> Any:
        """As a SciPy sparse array."""
        from scipy import sparse

        rank, linked = len(self._entries), np.isin(self._linked, places)
        unit = sparse.eye_array(rank, format="csr")
        edges = sparse.csr_array(self._columns[:, linked]) @ unit[self._linked[linked]]
        edges += unit[:, self._coordinates] * self._entries
        return (
            sparse.hstack([sparse.csr_array(rows.shared), rows.level_columns()]) @ edges[:, places]
        )

    def subtract(self, edge: Floats, amounts: Floats) -> None:
        for place in np.flatnonzero(amounts * self._entries).tolist():
            self._columns = np.column_stack([self._columns, self.edge(place)])
            self._linked, self._entries[place] = np.append(self._linked, place), 0
        super().subtract(edge, amounts[self._linked])
