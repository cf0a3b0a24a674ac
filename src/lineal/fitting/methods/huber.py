"""Huber's regression: least squares in which rows far from the plane count for less."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats
from lineal.fitting.methods.base import Fit
from lineal.fitting.methods.robust import RobustMethod, Start
from lineal.inference.absorbed import AbsorbedUncertainty
from lineal.inference.losses import HuberLoss
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Findings, Note, warn_of
from lineal.solvers.huber.constant import best_constant
from lineal.solvers.huber.newton import HuberFit, fit_huber

_NO_SCALE = Note(
    "Over half of the rows lie exactly on the fitted plane, so the scale is 0. The other rows "
    "get no weight, and there are no standard errors."
)
_TOO_FEW_ROWS = Note(
    "There are too few rows for Huber regression: so many terms can fit over half of any rows "
    "exactly, and it is arbitrary which ones. Use fewer terms, or least squares.",
    warn=True,
)
_NOT_UNIQUE = Note(
    "The optimum is not unique: some term rests only on rows that are far from the fit on both "
    "sides, as a rare level can, and other values between them have the same loss."
)


@dataclass(frozen=True)
class HuberRegression(RobustMethod):
    title = "Huber regression"

    def best_plane(self, start: Start) -> Floats:
        found = fit_huber(start.rows, start.plane, start.frequency)
        warn_of(_shortfalls(found, "A fold's fit"))
        return found.plane

    def fit_from(self, start: Start) -> Fit:
        rows, known = start.rows, None
        found = fit_huber(rows, start.plane, start.frequency)
        stats: dict[str, object] = {"loss": "huber", "scale": found.scale}
        notes = [*_shortfalls(found, "The fit"), *([] if found.unique else [_NOT_UNIQUE])]
        if found.gap is not None:
            stats["gap"] = found.gap
        if not found.scale:
            notes.append(_NO_SCALE)
            if 0 < start.residual_df < rows.coordinates.rank:
                notes.append(_TOO_FEW_ROWS)
        else:
            stats["downweighted_rows"] = round(found.outlying)
        if found.dispersion > 0:
            known, stats["covariance"] = _uncertainty_of(found, start), "M-estimator"
        constant = best_constant(rows, found.scale, start.frequency)
        loss = HuberLoss(found.scale, start.frequency)
        return start.result(found.plane, loss, constant, known, Findings(stats, notes))


def _uncertainty_of(found: HuberFit, start: Start) -> Uncertainty:
    """The covariance is that of least squares, with the dispersion for its variance."""
    known = start.least_squares_uncertainty(found.dispersion)
    if not isinstance(known, AbsorbedUncertainty):
        return known
    # The category's Wald test measures what the other terms cannot explain of its fitted values.
    products = start.rows.products
    levels = found.plane[start.rows.coordinates.shared :]
    overlap = levels @ products.border
    squares = levels**2 @ products.diagonal - overlap @ np.linalg.solve(products.corner, overlap)
    return replace(known, f=float(squares) / known.f_df / found.dispersion)


def _shortfalls(found: HuberFit, subject: str) -> Iterator[Note]:
    if found.gap is not None:
        yield Note(
            f"{subject} has not converged: its weighted residuals are out of balance by a gap of "
            f"{found.gap:.2g} times the scale. There may be too few rows for so many terms.",
            warn=True,
        )
