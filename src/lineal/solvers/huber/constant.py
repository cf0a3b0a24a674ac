"""The constant with the least Huber loss at a given scale, which is a Huber fit's baseline."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from lineal.solvers.huber.loss import CORNER
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.solvers.passes.selection import quantile_range
from lineal.summary.quantiles import quantile_range_of

_TOLERANCE = 1e-5  # for the last of Newton's steps, after which the error is about its square
_MOST_STEPS = 100


def best_constant(rows: Rows, scale: float, frequency: bool) -> float:
    if not scale:  # as the scale vanishes, the loss becomes the absolute error
        return sum(quantile_range(rows, attrgetter("targets"), 0.5)) / 2
    measure, targets = partial(_measure, CORNER * scale, frequency), rows.sample.targets
    guess = quantile_range_of(targets, None, 0.5)[1]
    spread = quantile_range_of(np.abs(targets - guess), None, 0.5)[1]
    spread = spread or scale * (1 if frequency else (rows.count / rows.weight) ** 0.5)
    if len(targets) < rows.count:
        guess = _root(lambda constant: measure(constant, rows.sample), guess, spread)
    return _root(lambda constant: rows.sums(partial(measure, constant)), guess, spread)


def _root(measure: Callable[[float], tuple[Any, ...]], constant: float, spread: float) -> float:
    """Where the pull is zero, by Newton's steps. One that leaves the bracket halves it instead."""
    low, high, reach = -np.inf, np.inf, spread
    for _ in range(_MOST_STEPS):
        pull, curvature = map(float, measure(constant))
        low, high = (constant, high) if pull > 0 else (low, constant)
        step = pull / curvature if abs(pull) < reach * curvature else reach * np.sign(pull)
        if abs(step) <= _TOLERANCE * spread or high - low <= _TOLERANCE**2 * spread:
            return min(max(constant + step, low), high)
        constant = constant + step if low < constant + step < high else (low + high) / 2
        reach *= 2
    return constant


def _measure(corner: Any, frequency: bool, constant: float, piece: RowPiece) -> tuple[Any, ...]:
    if piece.weights is not None and not frequency:
        corner = corner / np.sqrt(piece.weights)
    residuals = piece.targets - constant
    cut = residuals.clip(-corner, corner)
    inside = cut == residuals
    if piece.weights is None:
        return cut.sum(), np.count_nonzero(inside)
    return piece.weights @ cut, piece.weights @ inside
