"""The exact minimum of the loss along a line, over all rows.

A band's sample can mislead about how far to go, most of all where many rows are tied. The way
that it points is still downhill, and this goes that way as far as is right.
"""

from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.solvers.passes.selection import first_reaching
from lineal.solvers.quantile.band import Band
from lineal.solvers.quantile.program import Goal, Vertex

_VANISHING = 1e-12  # of the residuals' rounding: the size of the jitter


def line_search(rows: Rows, band: Band, overshoot: Vertex) -> Vertex:
    """The best point between a band's trial and a worse one."""
    goal, start = band.request.goal, band.request.trial
    rounding = goal.rounding(start.plane)
    tiny, direction, furthest = _VANISHING * rounding, overshoot.plane - start.plane, 1.0
    if start.shares_plane(overshoot, goal):
        direction, furthest = overshoot.nudge - start.nudge, tiny
    # The loss falls at this rate at first, and each row that is passed takes from it. A level
    # stretch is followed to its end.
    descent = float(band.pull @ direction + goal.slope_rounding * np.linalg.norm(direction))
    crossings = partial(_crossings, goal, start, direction, tiny)
    step = first_reaching(rows, crossings, descent, furthest) * direction
    if np.abs(step).max() > 1e-3 * rounding:
        return Vertex(start.plane + step, start.nudge, start.basis[:0])
    return Vertex(start.plane, start.nudge + step / tiny, start.basis[:0])


def _crossings(
    goal: Goal, start: Vertex, direction: Floats, tiny: float, piece: RowPiece
) -> tuple[Floats, Floats]:
    """For each row ahead, the step that reaches it and what it then adds to the slope."""
    residuals, tied, sides = start.residuals(goal, piece)
    residuals[tied] = sides * tiny
    rises = piece.fitted(direction)
    ahead = np.flatnonzero(np.sign(rises) == np.sign(residuals))
    with np.errstate(over="ignore"):
        return residuals[ahead] / rises[ahead], piece.weighted(np.abs(rises))[ahead]
