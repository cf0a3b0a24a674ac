"""Ridge's error on each row when that row is left out, at many alphas, with no refitting."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.solvers.penalised.dual import RowSpectrum
from lineal.solvers.penalised.objective import dot, reciprocal
from lineal.solvers.penalised.problem import CentredRows, Covariances, RawRows
from lineal.solvers.penalised.ridge import Spectrum, spectra

_ROWS_A_TASK = 8192
_CELLS_IN_CACHE = 40_000


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Weighted sums of squared errors as targets × alphas; if kept, the errors by row as well."""

    squares: Floats
    errors: Floats | None


def tall_left_out(problem: Covariances, rows: RawRows, alphas: Floats, keep: bool) -> LeftOut:
    """Divide each residual by one minus its leverage, in one more pass over the rows."""
    count, shape = len(rows.y), (len(problem.y_mean), len(alphas))
    squares, errors = np.empty(shape), np.empty((*shape, count)) if keep else None
    tasks = [range(count)[start : start + _ROWS_A_TASK] for start in range(0, count, _ROWS_A_TASK)]
    for spectrum in spectra(problem.xx, np.ones(len(problem.xx)), alphas):
        work = partial(_score, problem, rows, spectrum, errors)
        squares[:, spectrum.places] = sum(threads.ordered_map(work, tasks))
    return LeftOut(squares, errors)


def _score(
    problem: Covariances, rows: RawRows, spectrum: Spectrum, kept: Floats | None, task: range
) -> Floats:
    basis, coordinates = spectrum.basis.T, spectrum.coordinates(problem.xy)
    squares = np.zeros(coordinates.shape[:2])
    step = max(_CELLS_IN_CACHE // len(problem.xx), 256)
    for start in task[::step]:
        piece = slice(start, min(start + step, task.stop))
        if isinstance(rows.X, np.ndarray):
            rotated = basis @ (rows.X[piece] - problem.x_mean).T
        else:
            rotated = (rows.X[piece] @ basis.T - basis @ problem.x_mean).T
        errors = (rows.y[piece] - problem.y_mean).T[:, None] - coordinates @ rotated
        leverage = spectrum.gains @ np.square(rotated, out=rotated)
        weights = 1.0 if rows.weights is None else rows.weights[piece]
        leverage += rows.intercept
        leverage *= weights / problem.weight
        errors /= 1 - leverage
        squares += dot(errors, errors if rows.weights is None else errors * weights)
        if kept is not None:
            kept[:, spectrum.places, piece] = errors
    return squares


def wide_left_out(problem: CentredRows, alphas: Floats) -> LeftOut:
    """Read the errors off the inverse of the penalised matrix of rows by rows."""
    penalties, spectrum = alphas * problem.weight, RowSpectrum.of(problem)
    if not (problem.sparse or spectrum.keeps_digits(penalties)):
        spectrum = RowSpectrum.of(problem, precise=True)
    diagonals = 1 / (spectrum.values + penalties[:, None]) @ spectrum.vectors.T**2
    weighted = spectrum.multipliers(problem.targets, penalties) * reciprocal(diagonals)
    return LeftOut(dot(weighted, weighted), weighted * reciprocal(problem.roots))
