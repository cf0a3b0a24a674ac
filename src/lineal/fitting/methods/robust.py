"""What the quantile and Huber methods share: their start, their scores and their covariance."""

from __future__ import annotations

import math
from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import ClassVar

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.errors import LinealError, option
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.exact import ExactFit, solve_summary
from lineal.fitting.methods.base import Fit, Method
from lineal.fitting.methods.least_squares import classical_uncertainty, count_rows
from lineal.fitting.precision import summarise_source, with_enough_digits
from lineal.fitting.validation import Validation
from lineal.inference.losses import Loss
from lineal.inference.predictor import Predictor
from lineal.inference.statistics import error_statistics
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Findings
from lineal.solvers.passes.choice import choose_coordinates
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.summary.absorbed import ABSORB_ABOVE, is_large
from lineal.summary.summary import Backend, Summary

MOST_TERMS = 2_000
_WORTH_BLAS_THREADS = 400  # terms


@dataclass(frozen=True, slots=True)
class Start:
    """Least squares comes first. It finds the aliased terms, the coordinates and a first plane."""

    exact: ExactFit
    rows: Rows
    frequency: bool
    count: int  # of the rows, or of those that frequency weights stand for

    @staticmethod
    def of(source: Source, most_levels: float = math.inf) -> Start:
        def attempt(backend: Backend) -> ExactFit | None:
            summary = summarise_source(source, backend)
            _check_terms(summary, source.design, most_levels)
            return solve_summary(summary, source.design, rows=source)

        exact = with_enough_digits(source, attempt, rough=True)
        frequency = source.origin.roles.frequency
        profile, intercept = exact.profile, source.design.intercept
        count = count_rows(profile.rows, profile.weight, exact.summary.whole_weights, frequency)
        coordinates = choose_coordinates(exact.equations, exact.least_squares, profile, intercept)
        return Start(exact, Rows.of(source, coordinates, profile), frequency, int(count))

    @property
    def plane(self) -> Floats:
        return self.rows.coordinates.plane_of(self.exact.solution)

    @property
    def residual_df(self) -> int:
        return self.count - self.rows.coordinates.rank

    def solving(self) -> AbstractContextManager[None]:
        """Between passes the matrices are small, and BLAS's threads would only slow the pool's."""
        rows = self.rows
        is_narrow = rows.coordinates.shared < _WORTH_BLAS_THREADS
        has_passes = rows.kept is None or len(rows.kept) > 1
        return threads.single_threaded_blas() if is_narrow and has_passes else nullcontext()

    def least_squares_uncertainty(self, variance: float) -> Uncertainty:
        """That of least squares on the same terms, if its errors had this variance."""
        known = classical_uncertainty(self.exact, self.rows.source.design.intercept, self.frequency)
        return replace(known, variance=variance)

    def uncertainty(self, whitener: Floats, root: Floats) -> Uncertainty:
        """For coefficients whose covariance is W R Rᵀ Wᵀ, where W whitens the terms."""
        shift, df = self.rows.coordinates.shift, self.residual_df
        variance = float(np.square(root).sum()) / max(len(root), 1)
        return Uncertainty(np.arange(len(shift) - 1), shift, whitener, variance, df, df, root)

    def result(
        self, plane: Floats, loss: Loss, constant: float, known: Uncertainty | None, own: Findings
    ) -> Fit:
        """`constant` is the best one under the loss, measured as the rows' targets are."""
        rows, profile = self.rows, self.exact.profile
        means = rows.reduce(partial(_errors, plane, constant, loss), add) / rows.weight
        fitted, baseline = (
            {loss.key: own, "mae": mae, **error_statistics(mse, profile.y_variance)}
            for own, mae, mse in means.tolist()
        )
        solution = rows.coordinates.solution_of(plane, fitted["mse"])
        stats = {
            **fitted,
            "baseline": {**baseline, "constant": constant + rows.coordinates.origin},
            "rank": rows.coordinates.rank,
            "residual_df": self.residual_df,
            "model_df": rows.coordinates.rank - rows.source.design.intercept,
            "f_statistic": math.nan,  # it compares sums of squares
        }
        found = Findings(stats, [*aliasing_notes(self.exact)]) + own
        return Fit(solution, profile, found, known, loss=loss)


class RobustMethod(Method):
    """A method that minimises another loss than the squared error, by passes over the rows."""

    most_levels: ClassVar[float] = math.inf  # of one category

    @property
    def needs_rows(self) -> str:
        return "loss"

    @property
    def needs(self) -> Needs:
        # Samples are drawn, and ties are broken, by position.
        return Needs(positions=True, many_passes=True)

    def fit(self, source: Source, validation: Validation) -> Fit:
        start = Start.of(source, self.most_levels)
        with start.solving():
            return self.fit_from(start)

    def predictor(self, source: Source, validation: Validation) -> Predictor:
        start = Start.of(source, self.most_levels)
        with start.solving():
            solution = start.rows.coordinates.solution_of(self.best_plane(start), math.nan)
        return Predictor.of(solution, start.exact.profile)

    @abstractmethod
    def fit_from(self, start: Start) -> Fit: ...

    @abstractmethod
    def best_plane(self, start: Start) -> Floats:
        """The plane alone, with no standard errors. It warns if that is not the optimum."""


def _check_terms(summary: Summary, design: Design, most_levels: float) -> None:
    """The solvers' matrices have a row for each term, and a column for each unabsorbed one."""
    sizes = [len(labels) for labels in summary.labels]
    if len(summary.shift) + sum(sizes) <= MOST_TERMS:
        return
    layout = design.layout(summary.labels)
    large = [size for factor, size in enumerate(sizes) if is_large(summary, layout, factor)]
    terms, largest = len(layout.terms), max(large, default=0)
    if largest > most_levels:
        raise LinealError(
            f"A category has {largest:,} levels, and the limit for a median or a quantile is "
            f"{most_levels:,}. Merge rare levels, or use {option('loss', 'huber')}."
        )
    others = terms - largest + 1 if large else terms
    if terms * others > MOST_TERMS**2:
        raise LinealError(
            f"The model would have {terms:,} terms, with one for each level, and the limit with "
            f"{option('loss')} is {MOST_TERMS:,}. With a category of over {ABSORB_ABOVE:,} levels, "
            f"it is {MOST_TERMS**2:,} for all the terms times those outside that category. Merge "
            f"rare levels, or leave columns out with {option('exclude')}."
        )


def _errors(plane: Floats, constant: float, loss: Loss, piece: RowPiece) -> Floats:
    """The totals of the loss, the absolute error and its square: the plane's, then a constant's."""
    totals = []
    for residuals in (piece.residuals(plane), piece.targets - constant):
        own = loss.total(residuals, piece.weights)
        sizes = np.abs(residuals, out=residuals)
        weighted = piece.weighted(sizes)
        totals.append([own, weighted.sum(), weighted @ sizes])
    return np.array(totals)
