"""Huber's regression, with the scale taken from the median absolute residual.

The answer is the plane that minimises Huber's loss at the scale of its own residuals, which is
where the reweighted least squares of R's `MASS::rlm` ends. Newton's steps on the plane and the
scale together get there in a handful of passes. Where they fail, reweighting takes over.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.piece import Piece, dense
from lineal.solvers.passes.rows import Rows
from lineal.solvers.passes.selection import quantile_range

CORNER = 1.345  # scales from the plane, where the loss turns from a square into a line
NORMAL_MEDIAN = 0.6745  # of the absolute value of a standard normal variable
MOST_STEPS = 1_000

_TOLERANCE = 1e-11  # of the scale
_DAMPING = 1e-7  # keeps Newton's step finite where every row of a level is beyond the corner


@dataclass(frozen=True, slots=True)
class HuberFit:
    plane: Floats
    scale: float  # 0 if at least half of the rows are on the plane
    dispersion: float  # what stands for σ² in the covariance of least squares
    outlying: float  # the rows beyond the corner
    unique: bool = True
    gap: float | None = None  # unless it converged: the step that is left, in scales


@dataclass(frozen=True, slots=True)
class _Trial:
    plane: Floats
    frequency: bool  # a weight counts rows; otherwise its root multiplies the row's residual
    median: float = 0.0  # of the residuals' sizes
    window: float = 0.0  # the rows this near to the median show how the plane moves it

    @property
    def scale(self) -> float:
        return self.median / NORMAL_MEDIAN

    def sizes(self, piece: Piece, residuals: Floats | None = None) -> Floats:
        residuals = piece.residuals(self.plane) if residuals is None else residuals
        return sizes_of(residuals, piece.weights, self.frequency)


@dataclass(frozen=True, slots=True)
class _Sums:
    """What one pass measures at a trial. Each row's residual is cut off at the corner."""

    pull: Floats  # Σ weight × cut residual × coordinates, which is zero at the answer
    outer_pull: Floats  # the part of it from beyond the corner, which grows with the scale
    middle: Floats  # over the rows in the window, how fast their sizes fall as the plane moves
    middle_rows: float
    squares: float  # Σ weight × cut residual²
    outlying: float


def fit_huber(rows: Rows, guess: Floats, frequency: bool) -> HuberFit:
    """`guess` should be the least-squares plane, from which `rlm` starts too."""
    unit = 1.0 if frequency else (rows.weight / rows.count) ** 0.5  # of a size, for a mean weight
    least_scale = 1e-15 * _typical_target(rows.sample)
    plane, moved, last_scale, whitener = guess, np.inf, np.inf, None
    fallback, least = guess, np.inf  # the last good plane, and the size of its pull
    patience, reweightings = 1, 0
    # With few rows a term, several scales may agree with their residuals. `rlm` comes down to the
    # largest, so a step may take only this share off the scale.
    most_fall = 0.5 if rows.count < 50 * len(guess) else 0.95
    for _ in range(MOST_STEPS):
        trial = _trial_at(rows, plane, frequency, unit * moved)
        scale, rounding = trial.scale / unit, rows.coordinates.rounding(plane)
        overshot = (
            least < np.inf
            and moved > min(scale, last_scale) / 10
            and _loss_rose(rows, trial, fallback)
        )
        if not overshot:
            if scale <= rounding + least_scale:
                return HuberFit(plane, 0.0, np.nan, np.nan)
            sums = _Sums(*rows.sums(partial(_measure, trial)))
            size = float(np.linalg.norm(sums.pull)) / rows.weight
            if size <= _TOLERANCE * scale + rounding / 10:
                return _result(rows, trial, sums, whitener)
        if overshot or size >= least:
            # Newton's step has made things worse. Each time that happens, it waits for longer.
            plane, least, reweightings, patience = fallback, np.inf, patience, min(2 * patience, 16)
            continue
        # A pass is saved by keeping the curvature while the steps are small and do well.
        if whitener is None or reweightings or size > least / 20 or moved > scale / 100:
            whitener = _curvature_root(rows, trial, 1.0 if reweightings else _DAMPING)
        if whitener is None:
            whitener = rows.whitener
        if whitener is None:
            break
        step = _step(whitener, sums, trial, 0 if reweightings else most_fall)
        fallback, least = plane, np.inf if reweightings else size
        if reweightings:
            reweightings, whitener = reweightings - 1, None
        plane, moved, last_scale = plane + step, float(np.linalg.norm(step)), scale
    return _result(rows, trial, sums, None, gap=size / scale)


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


def _trial_at(rows: Rows, plane: Floats, frequency: bool, moved: float) -> _Trial:
    lower, upper = quantile_range(rows, _Trial(plane, frequency).sizes, 0.5, weighted=frequency)
    median = (lower + upper) / 2
    # Over a long step, the median passes through many rows, so their average is the better guide.
    window = (upper - lower) / 2 + 1e-13 * median + min(moved, median) / 10
    return _Trial(plane, frequency, median, window)


def _measure(trial: _Trial, piece: Piece) -> tuple[Any, ...]:
    residuals = piece.residuals(trial.plane)
    sizes, corner = trial.sizes(piece, residuals), CORNER * trial.scale
    outside = sizes > corner
    middle = np.flatnonzero(np.abs(sizes - trial.median) <= trial.window)
    near = piece.take(middle)
    cut = residuals * (corner / np.maximum(sizes, corner))
    forces = piece.weighted(cut)
    if piece.weights is not None and trial.frequency:
        shares, count = piece.weights[middle], piece.weights[middle].sum()
        outlying = float(piece.weights @ outside)
    else:
        shares, count = np.sqrt(near.weight_vector()), len(middle)
        outlying = float(np.count_nonzero(outside))
    falls = near.total(np.copysign(shares, residuals[middle]))
    return piece.total(forces), piece.total(forces * outside), falls, count, forces @ cut, outlying


def _loss_rose(rows: Rows, trial: _Trial, earlier: Floats) -> bool:
    now, before = rows.sums(partial(_losses, trial, earlier))
    return bool(now > before * (1 + 1e-12))


def _losses(trial: _Trial, earlier: Floats, piece: Piece) -> tuple[float, ...]:
    counts = piece.weights if trial.frequency else None
    sizes = (trial.sizes(piece, piece.residuals(plane)) for plane in (trial.plane, earlier))
    return tuple(total_loss(own, counts, trial.scale) for own in sizes)


def _curvature_root(rows: Rows, trial: _Trial, damping: float) -> Floats | None:
    """The whitener of the loss's curvature. With a damping of 1, it is that of reweighting."""
    # Few rows are beyond the corner, so for many rows it pays to take theirs from the whole.
    subtract = damping < 1 and rows.count > len(rows.sample)
    (products,) = rows.sums(partial(_products, trial, damping, subtract))
    products = dense(products)
    return whitener_of(rows.mean_products * rows.weight - products if subtract else products)


def _products(trial: _Trial, damping: float, subtract: bool, piece: Piece) -> tuple[Any]:
    sizes, corner = trial.sizes(piece), CORNER * trial.scale
    if subtract:
        outside = np.flatnonzero(sizes > corner)
        piece, factors = piece.take(outside), 1 - damping * corner / sizes[outside]
    else:
        factors = np.where(sizes > corner, damping * corner / np.maximum(sizes, corner), 1)
    return (piece.products(piece.weighted(factors)),)


def _step(whitener: Floats, sums: _Sums, trial: _Trial, most_fall: float) -> Floats:
    step: Floats = whitener @ (sums.pull @ whitener)
    if not (most_fall and sums.middle_rows):
        return step
    # The step changes the median, which moves the corner, which changes the step, and so on.
    growth = whitener @ (sums.outer_pull @ whitener)
    falls = sums.middle / (sums.middle_rows * trial.median)
    echo = 1 + float(falls @ growth)
    return step - growth * min(max(float(falls @ step) / max(echo, 1e-3), -1), most_fall)


def _result(
    rows: Rows, trial: _Trial, sums: _Sums, whitener: Floats | None, gap: float | None = None
) -> HuberFit:
    count, rank = rows.weight if trial.frequency else rows.count, rows.coordinates.rank
    inside, dispersion = 1 - sums.outlying / count, np.nan
    if count > rank:  # Huber's correction for small samples, as in `summary.rlm`
        correction = 1 + rank * (1 - inside) / ((count - 1) * inside)
        dispersion = sums.squares / (count - rank) * (correction / inside) ** 2
    if whitener is None:
        whitener = _curvature_root(rows, trial, _DAMPING)
    # Where only the damping gives the loss any curvature, the plane can move at no cost.
    flat = whitener is None or np.square(whitener).max(initial=0) * rows.weight > 0.1 / _DAMPING
    return HuberFit(trial.plane, trial.scale, dispersion, sums.outlying, not flat, gap)


def _typical_target(sample: Piece) -> float:
    sizes = np.abs(sample.targets[sample.targets != 0])
    return float(np.partition(sizes, len(sizes) // 4)[len(sizes) // 4]) if len(sizes) else 1.0
