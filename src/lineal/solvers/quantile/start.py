"""A trial plane for many rows, from quasi-Newton steps.

Seen from afar, the pinball loss of many rows is smooth, and its curvature is the density of the
residuals at zero. Nothing here needs to be right: a poor start only costs further passes.
"""

from functools import partial
from operator import add

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.passes.piece import Piece
from lineal.solvers.passes.rows import Rows

_MOST_STEPS = 20
_FAR = 0.08  # the share of the rows that are on the wrong side, roughly


def warm_start(rows: Rows, quantile: float, plane: Floats, tolerable_rows: float) -> Floats | None:
    """Step from `plane` until only about `tolerable_rows` are on the wrong side of it.

    It gives None where the steps make no headway, as with many ties or an extreme quantile.
    """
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
            inverse = np.eye(len(plane)) * sparsity(rows.sample, quantile, plane)
        else:
            inverse = _updated(inverse, plane - last[0], last[1] - pull)
        last, plane = (plane, pull), np.asarray(plane + inverse @ pull)
        # A step takes off about four fifths of the error, so the last one need not be checked.
        if size * rows.count < 5 * tolerable_rows:
            return plane
    return None


def sparsity(sample: Piece, quantile: float, plane: Floats) -> float:
    """One over the density of the residuals, about this quantile of theirs."""
    residuals, room = sample.residuals(plane), min(quantile, 1 - quantile) / 4
    lower, upper = (int((quantile + side) * (len(sample) - 1)) for side in (-room, room))
    residuals.partition(upper)
    residuals[: upper + 1].partition(lower)
    return float(residuals[upper] - residuals[lower]) / (2 * room)


def _pull(quantile: float, plane: Floats, piece: Piece) -> Floats:
    return piece.total(piece.weighted(np.subtract(quantile, piece.targets < piece.fitted(plane))))


def _updated(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update of the inverse curvature, for a step that changed the slope by `change`."""
    agreement, image = float(step @ change), inverse @ change
    if not agreement > 0:
        return inverse
    half = (step * (1 + change @ image / agreement) / 2 - image) / agreement
    return inverse + np.outer(step, half) + np.outer(half, step)
