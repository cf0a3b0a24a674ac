"""What a pass over the rows measures of Huber's loss."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.huber.loss import CORNER, sizes_of, total_loss
from lineal.solvers.passes.matrices import Products
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.solvers.passes.selection import quantile_range

NORMAL_MEDIAN = 0.6745  # of the absolute value of a standard normal variable

_LEAST_CURVATURE = 1e-13


@dataclass(frozen=True, slots=True)
class SumsRequest:
    """What a pass should measure, on rows whose targets are their residuals."""

    frequency: bool  # a weight counts rows; otherwise its root multiplies the row's residual
    median: float  # of the residuals' sizes
    window: float  # the rows this near to the median show how the plane moves it
    damping: float | None  # if the curvature is wanted. At 1, it is that of reweighting.
    subtract: bool  # whether to give only what the rows beyond the corner take from the curvature
    last_step: Floats | None  # if the loss should be compared with that before this step

    @property
    def scale(self) -> float:
        return self.median / NORMAL_MEDIAN


class Sums(NamedTuple):
    """What a pass has measured. Each row's residual is cut off at the corner."""

    pull: Floats  # Σ weight × cut residual × coordinates, which is zero at the answer
    middle: Floats  # over the rows in the window, how fast their sizes fall as the plane moves
    middle_rows: float
    squares: float  # Σ weight × cut residual²
    outlying: float
    loss_rise: float
    curvature: Any  # its `Products`, or 0 if it was not wanted
    outer_pull: Floats  # with the curvature: the pull from beyond the corner, for a median of 1

    @property
    def falls(self) -> Floats:
        """How fast the median falls as the plane moves."""
        return self.middle / (self.middle_rows or 1)


def median_and_window(residuals: Rows, frequency: bool, moved: float) -> tuple[float, float]:
    """The median size, and the window about it."""
    lower, upper = quantile_range(residuals, partial(_sizes, frequency), 0.5, weighted=frequency)
    median = (lower + upper) / 2
    # Over a long step, the median passes through many rows, so their average is the better guide.
    return median, (upper - lower) / 2 + 1e-13 * median + min(moved, median) / 30


def _sizes(frequency: bool, piece: RowPiece) -> Floats:
    return sizes_of(piece.targets, piece.weights, frequency)


def sums_of(request: SumsRequest, piece: RowPiece) -> Sums:
    residuals, sizes = piece.targets, _sizes(request.frequency, piece)
    corner, counts = CORNER * request.scale, piece.weights if request.frequency else None
    shares, outside = corner / np.maximum(sizes, corner), sizes > corner
    cut = residuals * shares
    forces = piece.weighted(cut)

    middle = (np.abs(sizes - request.median) <= request.window).nonzero()[0]
    near = piece.take(middle)
    falls = near.weight_vector() if request.frequency else np.sqrt(near.weight_vector())
    curvature: Products | float = 0.0
    loss_rise, outer_pull = 0.0, np.zeros(1)
    if request.last_step is not None:
        earlier = residuals + piece.fitted(request.last_step)
        before = total_loss(
            sizes_of(earlier, piece.weights, request.frequency), counts, request.scale
        )
        loss_rise = total_loss(sizes, counts, request.scale) - before * (1 + 1e-12)
    if request.damping is not None and request.subtract:
        rows = outside.nonzero()[0]
        outer = piece.take(rows)
        curvature = outer.products(outer.weighted(1 - request.damping * shares[rows]))
        outer_pull = outer.total(forces[rows])
    elif request.damping is not None:
        curvature = piece.products(piece.weighted(np.where(outside, request.damping * shares, 1)))
        outer_pull = piece.total(forces * outside)
    return Sums(
        piece.total(forces),
        near.total(np.copysign(falls, near.targets)),
        len(middle) if counts is None else float(falls.sum()),
        float(forces @ cut),
        float(np.count_nonzero(outside) if counts is None else counts @ outside),
        loss_rise,
        curvature,
        outer_pull / request.median,
    )


class Curvature:
    """Of the loss, ready to turn a pull into Newton's step."""

    def __init__(self, rows: Rows, request: SumsRequest, sums: Sums) -> None:
        found = rows.products - sums.curvature if request.subtract else sums.curvature
        # Wild rows can leave a direction with less curvature than rounding.
        least = _LEAST_CURVATURE * rows.weight
        corner = found.corner + least * np.eye(len(found.corner))
        self._rows, self._products = rows, Products(corner, found.border, found.diagonal + least)
        self._inverse = np.linalg.inv(self._products.within())

    def step(self, pull: Floats) -> Floats:
        return self._products.solve(self._inverse.dot, pull)

    def flatness(self) -> float:
        """Least squares' curvature over this one, summed over all directions."""
        own, plain = self._products, self._rows.products
        shared = np.vdot(self._inverse, plain.within(own.centres))
        return float(shared + (plain.diagonal / own.diagonal).sum())
