"""Quantile regression, and the median regression that minimises the mean absolute error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar, Self

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError, listed, option
from lineal.fitting.methods.base import Fit
from lineal.fitting.methods.robust import RobustMethod, Start
from lineal.inference.losses import PinballLoss
from lineal.inference.uncertainty import Uncertainty
from lineal.keywords import Options
from lineal.notes import Findings, Note, warn_of
from lineal.solvers.passes.selection import quantile_range
from lineal.solvers.quantile.direct import Optimum
from lineal.solvers.quantile.errors import Bandwidth, Sandwich, sandwich
from lineal.solvers.quantile.search import minimise

_NOT_UNIQUE = Note(
    "The optimum is not unique: other coefficients have the same loss, as any value between the "
    "middle two is a median. These are the ones whose mean prediction is lowest."
)
_EVEN_SPREAD = Note(
    "The standard errors assume an even spread of the errors. Too many rows are in rare levels to "
    "measure how it varies."
)
_TOO_FEW_ROWS = Note(
    "There are no standard errors. They need more than one row for each term on either side of "
    "the fit, and the levels have too few rows for that."
)


@dataclass(frozen=True)
class QuantileRegression(RobustMethod):
    title = "Quantile regression"
    loss: ClassVar[str] = "quantile"
    most_levels = 50_000  # The search holds some dozens of rows of each.

    quantile: float

    @classmethod
    def of(cls, options: Options) -> Self:
        if (quantile := options.take("quantile")) is None:
            raise LinealError(
                f"{option('loss', 'quantile')} needs the quantile to predict, such as "
                f"{option('quantile', 0.9)}. For the median, use {option('loss', 'mae')}."
            )
        return cls(float(quantile))

    def best_plane(self, start: Start) -> Floats:
        [optimum] = minimise(start.rows, [self.quantile], start.plane)
        warn_of(shortfalls(optimum, "A fold's fit"))
        return optimum.plane

    def fit_from(self, start: Start) -> Fit:
        quantile, rank = self.quantile, start.rows.coordinates.rank
        bandwidth = Bandwidth.of(quantile, start.count, rank, start.exact.profile.shares)
        has_errors = start.residual_df and rank
        others = bandwidth.quantiles if has_errors else []
        optimum, *beside = minimise(start.rows, [quantile, *others], start.plane)
        notes = [*shortfalls(optimum, "The fit"), *([] if optimum.unique else [_NOT_UNIQUE])]
        notes += [_TOO_FEW_ROWS] if has_errors and not others else []
        known, inferred = _errors(start, bandwidth, beside) if beside else (None, Findings())
        stats = {"loss": self.loss, "quantile": quantile}
        found = Findings(stats | ({} if optimum.gap is None else {"gap": optimum.gap}), notes)
        found += inferred
        constant = quantile_range(start.rows, attrgetter("targets"), quantile)[0]
        return start.result(optimum.plane, PinballLoss(quantile), constant, known, found)


@dataclass(frozen=True)
class MedianRegression(QuantileRegression):
    title = "Median regression"
    loss = "mae"

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(0.5)


def _errors(
    start: Start, bandwidth: Bandwidth, beside: Sequence[Optimum]
) -> tuple[Uncertainty | None, Findings]:
    lower, upper = beside
    notes = [note for fit in beside for note in shortfalls(fit, "A fit for the standard errors")]
    found = sandwich(start.rows, bandwidth, (lower.plane, upper.plane), start.frequency)
    ends = "the quantiles " + " and ".join(f"{end:.4g}" for end in bandwidth.quantiles)
    if found is None:
        text = (
            f"There are no standard errors. They come from the gap between the fits at {ends}, "
            "and there is none: the target has too many ties, or there are too few rows."
        )
        return None, Findings(notes=[*notes, Note(text)])
    (known, blind), layout = _uncertainty_of(found, start), start.exact.layout
    notes += [_EVEN_SPREAD] if bandwidth.even else []
    notes += known.limits(layout) if start.exact.equations.eliminated else []
    if len(blind):
        text = (
            f"The standard errors of {listed(layout.terms[j] for j in blind)} assume the average "
            f"spread of the errors. Their own rows are too few or too tied to show one: the fits "
            f"at {ends} meet or cross there."
        )
        notes.append(Note(text))
    return known, Findings({"covariance": "iid" if bandwidth.even else "nid"}, notes)


def _uncertainty_of(found: Sandwich, start: Start) -> tuple[Uncertainty, Integers]:
    """With the terms whose errors rest on an assumed density."""
    rows, exact = start.rows, start.exact
    coordinates, terms = rows.coordinates, exact.equations.terms
    # A category that least squares absorbs has too many levels for a matrix of their covariances.
    count = coordinates.shared if exact.equations.eliminated else coordinates.rank
    transform = coordinates.transform[np.append(0, 1 + terms)]
    whitener = transform @ rows.from_whitened(np.eye(coordinates.rank, count))
    root, blind = found.root(count), terms[found.is_unmeasured(whitener[1:])]
    if not exact.equations.eliminated:
        return start.uncertainty(whitener, root), blind
    # The same covariance of the slopes is written in the coordinates of least squares.
    known = start.least_squares_uncertainty(float(np.square(root).sum()) / max(count, 1))
    used = known.whitener.any(axis=1)
    root = np.linalg.solve(known.whitener[used], whitener[used]) @ root
    return known.with_meat(root @ root.T, known.test_df), blind


def shortfalls(optimum: Optimum, subject: str) -> Iterator[Note]:
    if optimum.gap is not None:
        yield Note(
            f"{subject} has not reached the optimum: its loss may be above it by a relative gap "
            f"of {optimum.gap:.2g}. Columns may be nearly dependent, or have extreme values.",
            warn=True,
        )
