"""First trials for the search over many rows. A poor one only costs further passes.

Seen from afar, the pinball loss of many rows is smooth, and its curvature is the density of the
residuals at zero. So quasi-Newton steps come close to the optimum, unless many rows are tied or the
quantile is extreme. Then the optimum of a sample has to do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.solvers.quantile.direct import solve
from lineal.solvers.quantile.levels import LevelSpreads
from lineal.solvers.quantile.program import Goal, Program, Vertex
from lineal.summary.quantiles import quantile_range_of

_MOST_STEPS = 20
_STILL_OF_USE = 6  # times the tolerable rows, beyond which a sample's optimum is the better start
_FAR = 0.08  # the share of the rows that are on the wrong side, roughly


@dataclass(frozen=True, slots=True)
class _Step:
    start: Floats  # a plane
    wrong_rows: float  # about how many rows are on the wrong side of it
    end: Floats  # the next plane, which no pass has checked yet


def warm_starts(
    rows: Rows, goals: Sequence[Goal], guess: Floats, tolerable_rows: float
) -> list[Vertex] | None:
    """Planes with about `tolerable_rows` on their wrong side, if cheap passes can find them."""
    if rows.coordinates.levels:
        return None if rows.whitener is None else _level_starts(rows, goals, guess, tolerable_rows)
    first = goals[0].quantile
    rarer_side = len(rows.sample) * min(first, 1 - first)
    if rarer_side < 10 * len(guess):
        return None
    if rows.kept is None:  # Passes are dear, and the first bands will be wide.
        rows, tolerable_rows = rows.only_sample(), 3 * len(guess)
    rough = _approach(rows.only_sample(), first, guess, 3 * len(guess))
    plane = None if rough is None else _approach(rows, first, rough, tolerable_rows)
    if plane is None:
        return None
    # The other quantiles' planes are about parallel to the first.
    planes, rise = [plane], rows.coordinates.mean * _sparsity(rows.sample.residuals(plane), first)
    for goal in goals[1:]:
        near = plane + (goal.quantile - first) * rise
        nearer = _approach(rows, goal.quantile, near, tolerable_rows)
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


def _approach(rows: Rows, quantile: float, plane: Floats, tolerable_rows: float) -> Floats | None:
    """The plane that the steps lead to, or None if they make no headway."""
    for step in _steps(rows, quantile, plane):
        # A step takes off about four fifths of the error, so the last one need not be checked.
        if step.wrong_rows < 5 * tolerable_rows:
            return step.end
    return None


def _level_starts(
    rows: Rows, goals: Sequence[Goal], plane: Floats, tolerable_rows: float
) -> list[Vertex] | None:
    """A sample has too few rows of each level to help, and each level's slope is far from smooth.

    So every plane is checked on all rows, and the best one is taken.
    """
    starts: list[Vertex] = []
    spreads = LevelSpreads.of(rows, plane)
    for goal in goals:
        near = spreads.raised(rows, starts[0].plane if starts else plane, goal.quantile)
        least, best = np.inf, near
        for step in _steps(rows, goal.quantile, near, spreads):
            if step.wrong_rows < least:
                least, best = step.wrong_rows, step.start
            if least < tolerable_rows:
                break
        if least > _STILL_OF_USE * tolerable_rows:
            return None
        starts.append(Vertex.near(best))
    return starts


def _steps(
    rows: Rows, quantile: float, plane: Floats, spreads: LevelSpreads | None = None
) -> Iterator[_Step]:
    """Quasi-Newton steps, in whitened coordinates, for as long as they make headway.

    The shared coordinates have a matrix for their inverse curvature. Each level has one number,
    its gain.
    """
    shared, levels = slice(rows.coordinates.shared), slice(rows.coordinates.shared, None)
    least, failures, root = np.inf, 0, rows.weight**0.5
    shares = np.zeros(0) if spreads is None else np.sqrt(spreads.counts[:-1] / rows.count)
    step, last_pull = np.zeros(0), None
    for _ in range(_MOST_STEPS):
        pull = rows.whitened(rows.reduce(partial(_pull, quantile, plane), add)) / root
        size = float(np.linalg.norm(pull[shared]) + shares @ np.abs(pull[levels]))
        failures, least = failures + (size > 0.9 * least), min(size, least)
        if failures == 3:
            return
        # While the plane is far off, its own error is much of the residuals' spread.
        if last_pull is None or np.linalg.norm(last_pull[shared]) > _FAR:
            inverse, gains = _first_curvature(rows, quantile, plane, spreads)
        else:
            change = last_pull - pull
            inverse = _updated(inverse, step[shared], change[shared])
            # A level's next step is longer if the last took little of its pull, or else shorter.
            taken = change[levels] / np.where(last_pull[levels] == 0, np.inf, last_pull[levels])
            gains = gains / taken.clip(0.5, 4)
        step, last_pull = np.append(inverse @ pull[shared], gains * pull[levels]), pull
        start, plane = plane, plane + rows.from_whitened(step) * root
        yield _Step(start, size * rows.count, plane)


def _first_curvature(
    rows: Rows, quantile: float, plane: Floats, spreads: LevelSpreads | None
) -> tuple[Floats, Floats]:
    """The inverse curvature and the levels' gains that the sample's residuals suggest."""
    residuals, relative = rows.sample.residuals(plane), np.zeros(0)
    if spreads is not None:
        residuals, relative = residuals / spreads.of_each(rows.sample), spreads.relative[:-1]
    sparsity = _sparsity(residuals, quantile)
    return np.eye(rows.coordinates.shared) * sparsity, relative * sparsity


def _sparsity(residuals: Floats, quantile: float) -> float:
    """One over the density of the residuals, about this quantile of theirs."""
    room = min(quantile, 1 - quantile) / 4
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
