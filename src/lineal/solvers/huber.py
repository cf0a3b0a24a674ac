"""Huber's regression, with the scale taken from the median absolute residual.

The answer is the plane that minimises Huber's loss at the scale of its own residuals, which is
where the reweighted least squares of R's `MASS::rlm` ends. Newton's steps on the plane and the
scale together get there in a handful of passes. Where they fail, reweighting takes over.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.passes.piece import Matrix, Piece, dense
from lineal.solvers.passes.rows import Rows
from lineal.solvers.passes.selection import quantile_range

CORNER = 1.345  # scales from the plane, where the loss turns from a square into a line
NORMAL_MEDIAN = 0.6745  # of the absolute value of a standard normal variable
MOST_STEPS = 1_000

_TOLERANCE = 5e-11  # of the scale
_DAMPING = 1e-7  # keeps Newton's step finite where every row of a level is beyond the corner
_LEAST_CURVATURE = 1e-15


@dataclass(frozen=True, slots=True)
class HuberFit:
    plane: Floats
    scale: float  # 0 if at least half of the rows are on the plane
    dispersion: float  # what stands for σ² in the covariance of least squares
    outlying: float  # the rows beyond the corner
    unique: bool = True
    gap: float | None = None  # unless it converged: how far the pull is from zero, in scales


@dataclass(frozen=True, slots=True)
class _Request:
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


class _Sums(NamedTuple):
    """What a pass has measured. Each row's residual is cut off at the corner."""

    pull: Floats  # Σ weight × cut residual × coordinates, which is zero at the answer
    middle: Floats  # over the rows in the window, how fast their sizes fall as the plane moves
    middle_rows: float
    squares: float  # Σ weight × cut residual²
    outlying: float
    loss_rise: float
    curvature: Matrix
    outer_pull: Floats  # with the curvature: the pull from beyond the corner, for a median of 1


def fit_huber(rows: Rows, guess: Floats, frequency: bool) -> HuberFit:
    """`guess` should be the least-squares plane, from which `rlm` starts too."""
    sample, typical = rows.sample, _typical_target(rows.sample)
    if np.count_nonzero(np.abs(sample.residuals(guess)) > 1e3 * typical) > len(sample) / 2:
        guess = 0 * guess  # wild targets have carried it far from most rows
    if rows.count > 10 * len(sample):
        rough = _iterate(rows.only_sample(), guess, frequency, 1e-3, 10)
        if rough.scale and rough.unique and rough.gap is None:
            guess = rough.plane
    return _iterate(rows, guess, frequency, _TOLERANCE, MOST_STEPS)


def _iterate(
    rows: Rows, plane: Floats, frequency: bool, tolerance: float, most_steps: int
) -> HuberFit:
    unit = 1.0 if frequency else (rows.weight / rows.count) ** 0.5  # of a size, for a mean weight
    least_scale = 1e-15 * _typical_target(rows.sample)
    # With few rows a term, several scales may agree with their residuals. `rlm` comes down to the
    # largest, so a step may take only this share off the scale.
    most_fall = 0.5 if rows.count < 50 * len(plane) else 0.95
    step, moved, scale = None, math.inf, math.inf  # `step` is kept while it may be taken back
    size, progress, patience, reweightings = math.inf, 1.0, 1, 0
    for _ in range(most_steps):
        residuals, last_scale, last_size = rows.less(plane), scale, size
        median, window = _median(residuals, frequency, unit * moved)
        scale, rounding = median / NORMAL_MEDIAN / unit, rows.coordinates.rounding(plane)
        long_step = step if moved > min(scale, last_scale) / 10 else None
        # The curvature is kept while the steps are short and do well.
        fresh = reweightings or step is None or progress > 0.05 or moved > scale / 8
        damping = 1.0 if reweightings else _DAMPING if fresh else None
        subtract = not reweightings and rows.count > len(rows.sample)
        request = _Request(frequency, median or 1e-200, window, damping, subtract, long_step)
        sums = _Sums(*residuals.sums(partial(_measure, request)))
        size = math.sqrt(sums.pull @ sums.pull) / rows.weight
        if fresh:
            inverse, outer_pull = _inverse_curvature(rows, request, sums), sums.outer_pull
        if sums.loss_rise <= 0:
            if scale <= 10 * (rounding + least_scale):
                return HuberFit(plane, 0.0, math.nan, math.nan)
            if size <= tolerance * scale + rounding / 10:
                if not reweightings:
                    return _result(rows, plane, request, sums, inverse)
                step, reweightings = None, 0  # only Newton's curvature shows whether it is unique
                continue
        if step is not None and (sums.loss_rise > 0 or size >= last_size):
            # Newton's step has made things worse. Each time that happens, it waits for longer.
            plane, step, reweightings, patience = (
                plane - step,
                None,
                patience,
                min(2 * patience, 16),
            )
            continue
        move = inverse @ sums.pull
        if not reweightings:
            move = _with_scale(move, inverse @ outer_pull, sums, median, most_fall)
        progress = 0.0 if step is None else size / last_size
        if step is not None and size * max(progress, 0.003) <= tolerance * scale:
            # At this rate one more step is enough, so it is taken without a pass to check it.
            median -= float(sums.middle @ move) / (sums.middle_rows or 1)
            return _result(rows, plane + move, replace(request, median=median), sums, inverse)
        step, reweightings = None if reweightings else move, max(reweightings - 1, 0)
        plane, moved = plane + move, math.sqrt(move @ move)
    return replace(_result(rows, plane, request, sums, inverse), gap=size / (scale or 1))


def sizes_of(residuals: Floats, weights: Floats | None, frequency: bool) -> Floats:
    """What is held against the scale. A precise row's residual counts as a larger one."""
    sizes = np.abs(residuals)
    if weights is not None and not frequency:
        sizes *= np.sqrt(weights)
    return sizes


def total_loss(sizes: Floats, counts: Floats | None, scale: float) -> float:
    """Σ count × Huber's loss, which is half of the square up to the corner."""
    cut = np.minimum(sizes, CORNER * scale)
    return float((sizes - cut / 2) @ (cut if counts is None else cut * counts))


def _median(residuals: Rows, frequency: bool, moved: float) -> tuple[float, float]:
    """The median size, and the window about it."""
    lower, upper = quantile_range(residuals, partial(_sizes, frequency), 0.5, weighted=frequency)
    median = (lower + upper) / 2
    # Over a long step, the median passes through many rows, so their average is the better guide.
    return median, (upper - lower) / 2 + 1e-13 * median + min(moved, median) / 30


def _sizes(frequency: bool, piece: Piece) -> Floats:
    return sizes_of(piece.targets, piece.weights, frequency)


def _measure(request: _Request, piece: Piece) -> _Sums:
    residuals, sizes = piece.targets, _sizes(request.frequency, piece)
    corner, counts = CORNER * request.scale, piece.weights if request.frequency else None
    shares, outside = corner / np.maximum(sizes, corner), sizes > corner
    cut = residuals * shares
    forces = piece.weighted(cut)

    middle = (np.abs(sizes - request.median) <= request.window).nonzero()[0]
    near = piece.take(middle)
    falls = near.weight_vector() if request.frequency else np.sqrt(near.weight_vector())
    loss_rise, curvature, outer_pull = 0.0, 0.0, np.zeros(1)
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
    return _Sums(
        piece.total(forces),
        near.total(np.copysign(falls, near.targets)),
        len(middle) if counts is None else float(falls.sum()),
        float(forces @ cut),
        float(np.count_nonzero(outside) if counts is None else counts @ outside),
        loss_rise,
        curvature,
        outer_pull / request.median,
    )


def _inverse_curvature(rows: Rows, request: _Request, sums: _Sums) -> Floats:
    curvature = dense(sums.curvature)
    if request.subtract:
        curvature = rows.mean_products * rows.weight - curvature
    # Wild rows can leave a direction with less curvature than rounding.
    curvature.flat[:: len(curvature) + 1] += _LEAST_CURVATURE * rows.weight
    return np.asarray(np.linalg.inv(curvature), np.float64)


def _with_scale(
    step: Floats, growth: Floats, sums: _Sums, median: float, most_fall: float
) -> Floats:
    """The step changes the median, which moves the corner, which changes the step, and so on.

    `growth` is how the step changes with the median.
    """
    falls = sums.middle / (sums.middle_rows or 1)
    fall = float(falls @ step) / max(1 + float(falls @ growth), 1e-3)
    return step - growth * min(max(fall, -median), most_fall * median)


def _result(rows: Rows, plane: Floats, request: _Request, sums: _Sums, inverse: Floats) -> HuberFit:
    count, rank = rows.weight if request.frequency else rows.count, len(plane)
    inside, dispersion = 1 - sums.outlying / count, math.nan
    if count > rank:  # Huber's correction for small samples, as in `summary.rlm`
        correction = 1 + rank * (1 - inside) / ((count - 1) * inside)
        dispersion = sums.squares / (count - rank) * (correction / inside) ** 2
    # Where only the damping gives the loss any curvature, the plane can move at no cost.
    flat = np.vdot(inverse, rows.mean_products) * rows.weight > 0.5 / _DAMPING
    return HuberFit(plane, request.scale, dispersion, sums.outlying, not flat)


def _typical_target(sample: Piece) -> float:
    sizes = np.abs(sample.targets[sample.targets != 0])
    return float(np.partition(sizes, len(sizes) // 4)[len(sizes) // 4]) if len(sizes) else 1.0
