"""First trials for the search over many rows. A poor one only costs further passes.

Seen from afar, the pinball loss of many rows is smooth, and its curvature is the density of the
residuals at zero. So quasi-Newton steps come close to the optimum, unless many rows are tied or the
quantile is extreme. Then the optimum of a sample has to do.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.solvers.quantile.direct import solve
from lineal.solvers.quantile.program import Goal, Program, Vertex
from lineal.summary.quantiles import quantile_range_of

_MOST_STEPS = 20
_FAR = 0.08  # the share of the rows that are on the wrong side, roughly


def warm_starts(
    rows: Rows, goals: Sequence[Goal], guess: Floats, tolerable_rows: float
) -> list[Vertex] | None:
    """Planes with about `tolerable_rows` on their wrong side, if cheap passes can find them."""
    first = goals[0].quantile
    rarer_side = len(rows.sample) * min(first, 1 - first)
    if rows.kept is None or rows.coordinates.levels or rarer_side < 10 * len(guess):
        return None
    rough = _descend(rows.only_sample(), first, guess, 3 * len(guess))
    plane = None if rough is None else _descend(rows, first, rough, tolerable_rows)
    if plane is None:
        return None
    # The other quantiles' planes are about parallel to the first.
    planes, rise = [plane], rows.coordinates.mean * _sparsity(rows.sample, first, plane)
    for goal in goals[1:]:
        near = plane + (goal.quantile - first) * rise
        nearer = _descend(rows, goal.quantile, near, tolerable_rows)
        planes.append(near if nearer is None else nearer)
    return [Vertex.near(plane) for plane in planes]


def sample_optima(rows: Rows, goals: Sequence[Goal], guess: Floats, size: int) -> list[Vertex]:
    """The optima of at most `size` rows of the sample."""
    piece = rows.sample.take(np.arange(0, len(rows.sample), len(rows.sample) // size + 1))
    weights, radius = piece.weight_vector(), ample_radius(piece, guess)
    piece = replace(piece, weights=weights * (rows.weight / weights.sum()))
    programs = (Program.of(goal, piece, 0 * guess).walled(guess, radius) for goal in goals)
    return [solve(program, guess)[0].vertex() for program in programs]


def ample_radius(sample: RowPiece, plane: Floats) -> float:
    """A distance from the plane that is unlikely to keep the optimum out."""
    sizes = np.abs(np.concatenate([sample.residuals(plane), sample.targets, plane]))
    return 2 * float(sizes.max() or 1)


def _descend(rows: Rows, quantile: float, plane: Floats, tolerable_rows: float) -> Floats | None:
    """Take quasi-Newton steps from `plane`, or give None if they make no headway."""
    least, failures = np.inf, 0
    last: tuple[Floats, Floats] | None = None
    for _ in range(_MOST_STEPS):
        pull = rows.reduce(partial(_pull, quantile, plane), add) / rows.weight
        size = float(np.linalg.norm(pull))
        failures, least = failures + (size > 0.9 * least), min(size, least)
        if failures == 3:
            break
        # While the plane is far off, its own error is much of the residuals' spread.
        if last is None or np.linalg.norm(last[1]) > _FAR:
            inverse = np.eye(len(plane)) * _sparsity(rows.sample, quantile, plane)
        else:
            inverse = _updated(inverse, plane - last[0], last[1] - pull)
        last, plane = (plane, pull), np.asarray(plane + inverse @ pull)
        # A step takes off about four fifths of the error, so the last one need not be checked.
        if size * rows.count < 5 * tolerable_rows:
            return plane
    return None


def _sparsity(sample: RowPiece, quantile: float, plane: Floats) -> float:
    """One over the density of the residuals, about this quantile of theirs."""
    residuals, room = sample.residuals(plane), min(quantile, 1 - quantile) / 4
    lower, upper = (quantile_range_of(residuals, None, quantile + s)[1] for s in (-room, room))
    return (upper - lower) / (2 * room)


def _pull(quantile: float, plane: Floats, piece: RowPiece) -> Floats:
    return piece.total(piece.weighted(np.subtract(quantile, piece.targets < piece.fitted(plane))))


def _updated(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update of the inverse curvature, for a step that changed the slope by `change`."""
    agreement, image = float(step @ change), inverse @ change
    if not agreement > 0:
        return inverse
    half = (step * (1 + change @ image / agreement) / 2 - image) / agreement
    return inverse + np.outer(step, half) + np.outer(half, step)
