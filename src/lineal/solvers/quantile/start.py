"""First trials for the search over many rows. A poor one only costs further passes.

Seen from afar, the pinball loss of many rows is smooth, and its curvature is the density of the
residuals at zero. So quasi-Newton steps come close to the optimum, unless many rows are tied or the
quantile is extreme. Then the optimum of a sample has to do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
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
    for wrong_rows, _, stepped in _steps(rows, quantile, plane):
        # A step takes off about four fifths of the error, so the last one need not be checked.
        if wrong_rows < 5 * tolerable_rows:
            return stepped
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
        for wrong_rows, checked, _ in _steps(rows, goal.quantile, near, spreads):
            least, best = (wrong_rows, checked) if wrong_rows < least else (least, best)
            if least < tolerable_rows:
                break
        if least > _STILL_OF_USE * tolerable_rows:
            return None
        starts.append(Vertex.near(best))
    return starts


def _steps(
    rows: Rows, quantile: float, plane: Floats, spreads: LevelSpreads | None = None
) -> Iterator[tuple[float, Floats, Floats]]:
    """Quasi-Newton steps, in whitened coordinates, for as long as they make headway.

    Each gives about how many rows are on the wrong side of a plane, that plane, and the next one.
    """
    least, failures, root, first = np.inf, 0, rows.weight**0.5, len(rows.products.corner)
    shares = np.zeros(0) if spreads is None else np.sqrt(spreads.counts[:-1] / rows.count)
    last: tuple[Floats, Floats] | None = None
    for _ in range(_MOST_STEPS):
        pull = rows.whitened(rows.reduce(partial(_pull, quantile, plane), add)) / root
        size = float(np.linalg.norm(pull[:first]) + shares @ np.abs(pull[first:]))
        failures, least = failures + (size > 0.9 * least), min(size, least)
        if failures == 3:
            return
        # While the plane is far off, its own error is much of the residuals' spread.
        if last is None or np.linalg.norm(last[1][:first]) > _FAR:
            sample = rows.sample
            residuals = sample.residuals(plane)
            if spreads is None:
                inverse, gains = np.eye(first) * _sparsity(residuals, quantile), shares
            else:
                sparsity = _sparsity(residuals / spreads.of_each(sample), quantile)
                inverse, gains = np.eye(first) * sparsity, spreads.relative[:-1] * sparsity
        else:
            change = last[1] - pull
            inverse = _updated(inverse, last[0][:first], change[:first])
            # A level's next step is longer if the last took little of its pull, or else shorter.
            taken = change[first:] / np.where(last[1][first:] == 0, np.inf, last[1][first:])
            gains = gains / taken.clip(0.5, 4)
        step = np.append(inverse @ pull[:first], gains * pull[first:])
        last, checked, plane = (step, pull), plane, plane + rows.from_whitened(step) * root
        yield size * rows.count, checked, plane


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
