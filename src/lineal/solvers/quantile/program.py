"""The linear program of a quantile regression on rows in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.splits.random import uniform
from lineal.solvers.passes.matrices import Matrix, row_squares, stacked, unit_rows
from lineal.solvers.passes.piece import RowPiece

_MOST_REMOTE = 1e4
_SLOPE_ROUNDING = 4e-15
_WALLS = -2  # and below: the positions of rows that are not the source's
_JITTER = 13  # keeps the jitter independent of splits, folds and samples


@dataclass(frozen=True, slots=True)
class Goal:
    """What every program of one fit shares, whichever rows it holds."""

    quantile: float
    weight: float  # of all rows
    rounding: Callable[[Floats], float]  # a plane's residuals up to this size count as zero
    # Of several optimal planes, the one with the least `preference @ plane` is chosen.
    preference: Floats

    @property
    def slope_rounding(self) -> float:
        """A slope of the loss up to this size, along a direction of length 1, counts as level."""
        return _SLOPE_ROUNDING * self.weight


@dataclass(frozen=True, slots=True)
class Program:
    """Minimise Σ weight × pinball(target - row @ plane) - pull @ plane.

    `pull` stands for rows that are left out because they stay on their side of the plane.
    """

    goal: Goal
    matrix: Matrix
    targets: Floats
    weights: Floats
    positions: Integers
    jitter: Floats
    remoteness: Floats
    pull: Floats

    @staticmethod
    def of(goal: Goal, piece: RowPiece, pull: Floats) -> Program:
        matrix, places = piece.matrix(), piece.positions
        rows = matrix, piece.targets, piece.weight_vector(), places
        return Program(goal, *rows, jitter(places), remoteness(matrix), pull)

    def walled(self, centre: Floats, radius: float) -> Program:
        """With a pair of rows for each coordinate that keep it within `radius` of the centre's.

        A sample of the rows may have nothing else to stop the plane in some direction. Between
        its two walls, what one of them gains the other loses.
        """
        each, quantile = np.arange(len(self.pull)), self.goal.quantile
        forces = (quantile - (self.targets < self.matrix @ centre)) * self.weights
        firm = np.abs(forces @ self.matrix + self.pull)
        firm = 2 * firm + firm.max() + self.weights.mean()
        return Program(
            self.goal,
            stacked([self.matrix, unit_rows(self.matrix, each), unit_rows(self.matrix, each, -1)]),
            np.concatenate([self.targets, radius + centre, radius - centre]),
            np.concatenate([self.weights, firm, firm]),
            np.append(self.positions, _WALLS - np.arange(2 * len(each))),
            np.append(self.jitter, np.ones(2 * len(each))),
            np.append(self.remoteness, np.ones(2 * len(each))),
            self.pull,
        )

    def loss(self, plane: Floats) -> float:
        residuals = self.targets - self.matrix @ plane
        forces = (self.goal.quantile - (residuals < 0)) * self.weights
        return float(forces @ residuals - self.pull @ plane)


@dataclass(frozen=True, slots=True)
class Vertex:
    """A plane through as many rows as it has coordinates. Those rows are its basis.

    Ties are broken as if each target had gained a vanishing multiple of its row's `jitter`. The
    plane then moves by that multiple of `nudge`, which gives each tied row a side.
    """

    plane: Floats
    nudge: Floats
    basis: Integers  # the rows' positions in the source

    @staticmethod
    def near(plane: Floats) -> Vertex:
        """A plane that has no basis yet."""
        return Vertex(plane, np.zeros(len(plane)), np.zeros(0, np.intp))

    def shares_plane(self, other: Vertex, goal: Goal) -> bool:
        return bool(np.abs(self.plane - other.plane).max() <= goal.rounding(self.plane))

    def residuals(self, goal: Goal, piece: RowPiece) -> tuple[Floats, Integers, Floats]:
        """The residuals, the tied rows, and the residuals of those rows' jitter."""
        residuals = piece.residuals(self.plane)
        if len(piece) and len(self.basis):
            places = np.minimum(piece.positions.searchsorted(self.basis), len(piece) - 1)
            residuals[places[piece.positions[places] == self.basis]] = 0
        rounding = goal.rounding(self.plane)
        sizes = np.abs(residuals)
        tied = np.flatnonzero(sizes <= _MOST_REMOTE * rounding)
        if not len(tied):
            return residuals, tied, residuals[:0]
        if len(doubtful := tied[sizes[tied] > rounding]):
            sizes[doubtful] /= remoteness(piece.take(doubtful).matrix())
            tied = tied[sizes[tied] <= rounding]
        residuals[tied], few = 0, 4 * len(tied) < len(piece)
        moves = piece.take(tied).fitted(self.nudge) if few else piece.fitted(self.nudge)[tied]
        return residuals, tied, jitter(piece.positions[tied]) - moves + 1e-20


def remoteness(rows: Matrix) -> Floats:
    """How many times a typical row's rounding each row has."""
    squares = row_squares(rows) / rows.shape[1]
    return np.asarray(np.sqrt(np.minimum(1 + squares, _MOST_REMOTE**2)))


def jitter(positions: Integers) -> Floats:
    """A number in [-1, 1) for each row, which no column is likely to explain."""
    return 2 * uniform(positions, 0, _JITTER) - 1
