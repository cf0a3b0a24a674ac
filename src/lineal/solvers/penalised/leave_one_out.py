"""Ridge's error on each row when that row is left out, at many alphas, with no refitting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.solvers.factorisation import factorise_precisely
from lineal.solvers.penalised.dual import RowSpectrum
from lineal.solvers.penalised.objective import dot, reciprocal
from lineal.solvers.penalised.precise import is_ill_conditioned
from lineal.solvers.penalised.problem import CentredRows, Covariances, Precise
from lineal.solvers.penalised.ridge import Spectrum, bands, spectra
from lineal.summary.block import Block
from lineal.summary.twofold import Twofold, congruence, inner, power_of_two_above

_ROWS_A_TASK = 8192
_CELLS_IN_CACHE = 40_000


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Weighted sums of squared errors as targets × alphas; if kept, the errors by row as well."""

    squares: Floats
    errors: Floats | None


def tall_left_out(
    problem: Covariances, rows: Block, intercept: bool, alphas: Floats, keep: bool
) -> LeftOut:
    """Divide each residual by one minus its leverage, in one more pass over the rows."""
    count, shape = len(rows.targets), (len(problem.y_mean), len(alphas))
    squares, errors = np.empty(shape), np.empty((*shape, count)) if keep else None
    tasks = [range(count)[start : start + _ROWS_A_TASK] for start in range(0, count, _ROWS_A_TASK)]
    for view in _views(problem, rows.numbers, alphas):
        work = partial(_score, problem, rows, intercept, view, errors)
        squares[:, view.spectrum.places] = sum(threads.ordered_map(work, tasks))
    return LeftOut(squares, errors)


@dataclass(frozen=True, slots=True)
class _View:
    """The problem in a basis that is diagonal for some of the alphas."""

    spectrum: Spectrum
    xy: Floats
    rotated: Callable[[slice], Floats]  # some centred rows in that basis, as columns


def _views(problem: Covariances, X: Any, alphas: Floats) -> Iterator[_View]:
    def rotated(basis: Floats, piece: slice) -> Floats:
        if isinstance(X, np.ndarray):
            return np.asarray(basis.T @ (X[piece] - problem.x_mean).T)
        return np.asarray((X[piece] @ basis - problem.x_mean @ basis).T)

    count, least = len(problem.xx), alphas.min()
    if problem.precise and is_ill_conditioned(problem.xx + least * np.eye(count)):
        for places, central in bands(alphas):
            yield _precise_view(problem.precise(), problem.weight, X, alphas, places, central)
        return
    for spectrum in spectra(problem.xx, np.ones(count), alphas):
        yield _View(spectrum, problem.xy, partial(rotated, spectrum.basis))


def _precise_view(
    precise: Precise, weight: float, X: Any, alphas: Floats, places: Integers, central: float
) -> _View:
    """Change, with 30 digits, to columns that are nearly orthogonal. Float64 then does the rest."""
    count, size = len(precise.rounding), len(precise.noise)
    ridge = np.where(np.arange(size) < count, central * weight, 0)
    scale = 1 / power_of_two_above(np.sqrt(precise.products.high.diagonal() + ridge))
    products = precise.products.scaled(scale * scale[:, None])
    ridged = products + Twofold.of(np.diag(ridge * scale**2))
    found = factorise_precisely(ridged, np.zeros(count), precise.noise * scale)
    change = np.zeros((len(found.kept), size))  # a row for each new column
    change[:, found.kept] = found.whitener.T * np.sqrt(weight)
    new, old = len(change), (change * scale)[:, :count].T
    moments = congruence(products, np.vstack([change, np.eye(size)[count:]])) / weight
    basis = np.linalg.inv(np.linalg.cholesky(moments[:new, :new] + central * old.T @ old)).T
    spectrum = Spectrum.of(places, alphas[places] - central, basis, old @ basis)

    def rotated(piece: slice) -> Floats:
        rows = X[piece] if isinstance(X, np.ndarray) else X[piece].toarray()
        centred = Twofold.of(rows.astype(np.float64)) - precise.means[:count]
        return spectrum.basis.T @ inner(change[:, :count], centred.scaled(scale[:count])).high

    return _View(spectrum, moments[:new, new:] / scale[count:], rotated)


def _score(
    problem: Covariances,
    rows: Block,
    intercept: bool,
    view: _View,
    kept: Floats | None,
    task: range,
) -> Floats:
    spectrum, coordinates = view.spectrum, view.spectrum.coordinates(view.xy)
    squares = np.zeros(coordinates.shape[:2])
    step = max(_CELLS_IN_CACHE // len(problem.xx), 256)
    for start in task[::step]:
        piece = slice(start, min(start + step, task.stop))
        rotated = view.rotated(piece)
        errors = (rows.targets[piece] - problem.y_mean).T[:, None] - coordinates @ rotated
        leverage = spectrum.gains @ np.square(rotated, out=rotated)
        weights = 1.0 if rows.weights is None else rows.weights[piece]
        leverage += intercept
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
