"""The simplex method for quantile regression, with Barrodale and Roberts' long steps.

At a vertex, releasing one row of the basis moves the plane along an edge. Each pivot takes the
steepest edge, and follows it past as many rows as still lower the loss. When no edge leads down,
the vertex is optimal.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.passes.matrices import NO_ROW
from lineal.solvers.quantile.basis import FREE, Edges, LevelEdges, basis_rows, edges_of
from lineal.solvers.quantile.program import Program, Vertex

_VANISHING = 1e-30  # of the residuals' rounding: the size of the jitter
_PARALLEL = 1e-12
_PREFERRED = 1e-9  # the least fall in the preference that is worth a pivot along a level edge
_FEW_LEVELS = 3
_ONE = np.ones(1)  # Times a slice of one row, it gives that row as a vector, however it is stored.
_NEAREST = 128  # most steps end within this many rows, which saves sorting the others


class Simplex:
    def __init__(self, program: Program, plane: Floats, basis: Integers | None = None) -> None:
        """Start at the vertex of `basis`, whose FREE places keep their values in `plane`."""
        self.program, self.plane, self.pivots = program, plane.copy(), 0
        self.basis = np.full(len(plane), FREE) if basis is None else basis.copy()
        self._above = program.goal.quantile * program.weights
        self._below = (program.goal.quantile - 1) * program.weights
        self._edges: Edges
        self._residuals: Floats
        self._refresh()

    def run(self, most_pivots: int) -> bool:
        """Pivot until the vertex is optimal, and say whether it is."""
        # A refresh costs about as much as one pivot for each coordinate that is not a level.
        interval = max(50, len(self.plane) - getattr(self.program.matrix, "levels", 0))
        for _ in range(most_pivots):
            if self._pivot():
                if self._stale >= interval:
                    self._refresh()
            elif self._stale:
                self._refresh()
            else:
                return True
        self._refresh()
        return False

    def vertex(self) -> Vertex:
        positions = self.program.positions[self.basis]
        return Vertex(self.plane, self._nudge(), np.where(self.basis == FREE, FREE, positions))

    def gap(self) -> float:
        """A bound on the share of the loss that is above the optimum, where `pull` is zero.

        The forces on the rows balance if each row of the basis takes what is left. Scaled down
        until those rows can bear it, they solve the dual program, whose value is a lower bound.
        """
        self._choose_edge(self._signed_residuals())
        slopes, sides, _ = self._figures
        quantile = self.program.goal.quantile
        bearable = self._basis_weights * np.where(sides > 0, 1 - quantile, quantile)
        excess = np.maximum(-slopes, 0)
        return float((excess / np.maximum(bearable + excess, 1e-300)).max())

    def is_unique(self) -> bool:
        """Whether this optimum is the only one: every level way out of it meets a tied row."""
        slopes, sides, tolerance = self._figures
        flat = np.flatnonzero(slopes <= tolerance)
        if not len(flat):
            return True
        residuals = self._signed_residuals()
        tied = np.flatnonzero(np.abs(residuals) < self._rounding)
        crossing = self._edges.rises(self.program.matrix[tied], flat)
        crossing = crossing * (sides / self._edges.lengths())[flat] * np.sign(residuals[tied, None])
        crossing = crossing * (abs(crossing) >= 1e-9)
        blocks = crossing > 0
        if not blocks.sum(axis=0).all():
            return False
        if not (crossing < 0).sum():
            return True
        from scipy.optimize import linprog

        # Each edge is blocked, but a mixture of them may not be.
        mixture = linprog(-np.ones(len(flat)), crossing, np.zeros(len(tied)), bounds=(0, 1))
        return bool(mixture.status or mixture.fun > -0.5)

    def _nudge(self) -> Floats:
        jitter = self.program.jitter[self.basis]
        return self._edges.mixed(jitter * (self.basis != FREE) if self._free else jitter)

    def _refresh(self) -> None:
        """Work the vertex out from its rows again, which clears the pivots' rounding."""
        program, held = self.program, self.basis != FREE
        rows, square = self.basis[held], basis_rows(program.matrix, self.basis)
        self._edges, targets = edges_of(square), self.plane.copy()
        targets[held] = program.targets[rows]
        self.plane = self._edges.mixed(targets)
        self.plane += self._edges.mixed(targets - square @ self.plane)
        self._residuals = program.targets - program.matrix @ self.plane
        self._residuals[rows] = np.inf  # so that no step meets them
        # What releasing each row costs for each unit that the plane rises or falls there.
        self._basis_weights = program.weights[self.basis] * held
        self._free, self._stale = len(held) - len(rows), 0
        self._rounding = program.goal.rounding(self.plane)

    def _signed_residuals(self) -> Floats:
        """The residuals, with a vanishing one for each tied row."""
        program, residuals = self.program, self._residuals
        tied = np.abs(residuals) <= self._rounding * program.remoteness
        if not np.count_nonzero(tied):
            return residuals
        np.putmask(residuals, tied, 0)
        sides = program.jitter - program.matrix @ self._nudge()
        return np.where(tied, (sides + 1e-20) * (_VANISHING * self._rounding), residuals)

    def _choose_edge(self, residuals: Floats) -> int | None:
        program, edges, goal = self.program, self._edges, self.program.goal
        # The rows of the basis count as above the plane here. So raising it at one of them costs
        # that row's whole weight, less the gain of all rows, and lowering it costs the gain.
        forces = np.where(residuals < 0, self._below, self._above)
        gains = edges.along(forces @ program.matrix + program.pull)
        rising = self._basis_weights - gains
        slopes, sides = np.minimum(rising, gains), np.copysign(1.0, gains - rising)
        lengths = edges.lengths()
        tolerance = goal.slope_rounding * lengths
        self._figures = slopes, sides, tolerance
        steepness = (slopes + tolerance) / lengths
        if self._free:
            return int(np.where(self.basis == FREE, steepness, np.inf).argmin())
        place = int(steepness.argmin())
        if steepness[place] < 0:
            return place
        flat = slopes <= tolerance
        if not np.count_nonzero(flat):
            return None
        preferred = flat * sides * edges.along(goal.preference) / lengths
        place = int(preferred.argmin())
        return place if preferred[place] < -_PREFERRED else None

    def _follow(
        self, edge: Floats, length: float, residuals: Floats, descent: float
    ) -> tuple[int | None, Floats]:
        """The row at which a step along an edge ends, and how fast the plane rises at each row."""
        matrix = self.program.matrix
        rises = matrix @ edge
        while (row := _end_of_step(rises, residuals, self.program.weights, descent)) is not None:
            rise = abs(rises.item(row))
            if rise > _PARALLEL * length * self.program.remoteness.item(row):
                break
            # The edge is parallel to this row but for rounding, so it would make a singular basis.
            rises[np.abs(rises) <= rise] = 0
        return row, rises

    def _move_levels(self, residuals: Floats) -> bool:
        """Take each level that gains by moving alone to its next row, if there are several.

        Such moves meet different rows, so one sweep does the work of a pivot for every level. The
        steps are short, which is why ordinary pivots come between the sweeps.
        """
        edges, matrix = self._edges, self.program.matrix
        if self._free or not isinstance(edges, LevelEdges):
            return False
        slopes, sides, tolerance = self._figures
        preferred = (
            sides * edges.along(self.program.goal.preference) < -_PREFERRED * edges.lengths()
        )
        moving = edges.are_alone() & ((slopes < -tolerance) | (slopes <= tolerance) & preferred)
        if np.count_nonzero(moving) <= _FEW_LEVELS:
            return False
        nearness = matrix @ edges.mixed(sides * moving) / residuals
        entering = matrix.leaders(np.where(nearness > 0, nearness, -1))[matrix.codes[self.basis]]
        self.basis = np.where(moving & (entering != NO_ROW), entering, self.basis)
        self.pivots += 1
        self._refresh()
        return True

    def _pivot(self) -> bool:
        program, residuals = self.program, self._signed_residuals()
        place = self._choose_edge(residuals)
        if place is None:
            return False
        if self._stale and self._move_levels(residuals):
            return True
        slope, side, tolerance = [figure.item(place) for figure in self._figures]
        length = tolerance / program.goal.slope_rounding
        edge = self._edges.edge(place) * side
        descent = max(-slope - tolerance, tolerance)
        entering, rises = self._follow(edge, length, residuals, descent)
        if entering is None and self._free:  # a level edge may have rows on one side only
            side, edge = -side, -edge
            entering, rises = self._follow(edge, length, residuals, descent)
        if entering is None:
            return False
        step = self._residuals[entering] / rises[entering]
        self.plane += step * edge
        self._residuals -= step * rises
        if self._free:
            self._free -= 1
        else:
            self._residuals[self.basis[place]] = -step * side
        self._residuals[entering] = np.inf
        self.basis[place], self._basis_weights[place] = entering, program.weights[entering]

        change = self._edges.along(_ONE @ program.matrix[entering : entering + 1])
        change[place] -= 1
        self._edges.subtract(edge / rises[entering], change)
        self._rounding = program.goal.rounding(self.plane)
        self.pivots += 1
        self._stale += 1
        return True


def _end_of_step(rises: Floats, residuals: Floats, weights: Floats, descent: float) -> int | None:
    """The row at which the loss stops falling. Each row that is passed takes from the descent."""
    lateness = -rises / residuals  # negative for the rows ahead, and least for the first of them
    if len(rises) > 8 * _NEAREST:
        nearest = lateness.argpartition(_NEAREST)[:_NEAREST]
        found = _end_among(nearest[lateness[nearest].argsort()], rises, weights, descent)
        if found is not None:
            return found if lateness[found] < 0 else None
    found = _end_among(lateness.argsort(), rises, weights, descent)
    return found if found is not None and lateness[found] < 0 else None


def _end_among(order: Integers, rises: Floats, weights: Floats, descent: float) -> int | None:
    place = np.abs(rises[order] * weights[order]).cumsum().searchsorted(descent)
    return int(order[place]) if place < len(order) else None
