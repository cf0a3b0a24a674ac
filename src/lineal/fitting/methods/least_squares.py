"""Exact least squares, with its standard errors, tests and advice."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from lineal.data.opening import Needs
from lineal.data.source import SMALL_CELLS, Source
from lineal.data.splits.base import Folds
from lineal.design.design import Design
from lineal.errors import LinealError, option
from lineal.fitting.advice import advice, aliasing_notes
from lineal.fitting.checks import residual_checks
from lineal.fitting.exact import ExactFit, fit_exactly, solve_summary, with_residual_from_rows
from lineal.fitting.methods.base import Fit, FoldFits, Method
from lineal.fitting.precision import with_enough_digits
from lineal.fitting.relearning import has_learned_span
from lineal.fitting.validation import Validation
from lineal.formula import Formula
from lineal.inference.absorbed import with_absorbed
from lineal.inference.covariances import choose_covariance
from lineal.inference.covariances.base import Covariance
from lineal.inference.effects import disconnection_notes, with_effects
from lineal.inference.rows import RowModel
from lineal.inference.statistics import least_squares_statistics
from lineal.inference.uncertainty import Uncertainty
from lineal.keywords import Options
from lineal.notes import Findings
from lineal.summary.absorbed import AbsorbedEquations
from lineal.summary.summary import Backend


@dataclass(frozen=True)
class LeastSquares(Method):
    title = "Least squares"
    leaves_one_out = True

    covariance: Covariance

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(choose_covariance(options))

    @property
    def needs_rows(self) -> str | None:
        return self.covariance.chosen_by

    @property
    def needs(self) -> Needs:
        return self.covariance.needs

    def with_bar(self, formula: Formula) -> Method:
        if formula.instruments is None:
            return self
        from lineal.fitting.methods.two_stage import TwoStageLeastSquares

        return TwoStageLeastSquares(self.covariance)

    def fit(self, source: Source, validation: Validation) -> Fit:
        exact, fold_fits = fit_with_folds(source, validation.folds(source))
        fit = self.with_inference(exact, source, validation)
        return replace(fit, fold_fits=fold_fits) if fold_fits else fit

    def with_inference(self, exact: ExactFit, source: Source, validation: Validation) -> Fit:
        """The source's exact fit with its standard errors, checks and advice."""
        design, frequency = source.design, source.origin.roles.frequency
        known = classical_uncertainty(exact, design.intercept, frequency)
        found = Findings({"covariance": self.covariance.name})
        if known.residual_df > 0:
            model = RowModel(exact.predictor, known, frequency)
            if meat := self.covariance.meat(source, model):
                known, robust = meat.applied_to(known, exact.layout)
                found += robust
            if wants_checks(source, exact, validation):
                found += residual_checks(source, model, exact, self.covariance.name)
        fit = inferred(exact, known, design, frequency, validated=bool(validation.needs_rows))
        return replace(fit, findings=fit.findings + found)


def fit_with_folds(source: Source, folds: Folds | None) -> tuple[ExactFit, FoldFits | None]:
    """The fit of all rows and, from the same pass, those of the folds if they can share it."""
    if folds is None:
        return fit_exactly(source), None
    exact, fold_fits = with_enough_digits(source, partial(_solve_folds, source, folds))
    shared = None if has_learned_span(source.design) else fold_fits
    return with_residual_from_rows(exact, source), shared


def _solve_folds(
    source: Source, folds: Folds, backend: Backend
) -> tuple[ExactFit, FoldFits] | None:
    summary, pairs = folds.summarise(source, backend)
    if (whole := solve_summary(summary, source.design)) is None:
        return None
    predictors = []
    for training, _ in pairs:
        if (fit := solve_summary(training, source.design)) is None:
            return None
        predictors.append(fit.predictor)
    return whole, FoldFits(folds, predictors)


def inferred(
    exact: ExactFit, known: Uncertainty, design: Design, frequency: bool, validated: bool = False
) -> Fit:
    """The result with all that follows from the summary alone."""
    stats = least_squares_statistics(
        exact.solution,
        exact.profile,
        known,
        design.intercept or spans_constant(exact),
        0.0 if frequency else exact.summary.log_weights,
    )
    notes = [*aliasing_notes(exact), *advice(exact, known, validated, design.intercept)]
    notes += disconnection_notes(exact.equations, exact.layout)
    found = Findings({"rank": exact.rank, "covariance": "classical", **known.stats, **stats}, notes)
    return Fit(exact.solution, exact.profile, found, known, exact.summary)


def classical_uncertainty(fit: ExactFit, intercept: bool, frequency: bool) -> Uncertainty:
    system, profile, found = fit.equations, fit.profile, fit.least_squares
    rows = count_rows(profile.rows, profile.weight, fit.summary.whole_weights, frequency)
    df, residual = int(rows) - fit.rank, fit.solution.mse * profile.weight
    variance = residual / df if df > 0 else math.nan
    shift = found.shift[: 1 + len(system.terms)]
    known = Uncertainty(
        system.terms,
        shift,
        found.whitener,
        variance,
        residual_df=df,
        test_df=df,
        aliases=found.null_vectors,
    )
    if not isinstance(system, AbsorbedEquations):
        return known
    if system.are_effects:
        return with_effects(known, system, fit.layout)
    # Without the absorbed category, any other plain one would still span the constant.
    constant = intercept or sum(fit.summary.levels.plain) > 1
    return with_absorbed(known, system, constant, found.coef.high[:, 0])


def count_rows(rows: Any, weight: Any, whole_weights: bool, frequency: bool) -> Any:
    """The rows that degrees of freedom come from, for one fit or an array of them."""
    if not frequency:
        return rows
    if not whole_weights:
        raise LinealError(
            "Frequency weights count rows, but these are not whole numbers. "
            f"For other weights, use {option('weight_type', 'precision')}."
        )
    return np.round(weight).astype(np.int64)


def wants_checks(source: Source, fit: ExactFit, validation: Validation) -> bool:
    # The levels of all absorbed effects but the largest cost as much as terms.
    levels = sum(len(fit.layout.levels[factor]) for factor in fit.equations.eliminated[1:])
    cheap = fit.profile.rows * (len(fit.least_squares.shift) + levels) <= SMALL_CELLS
    wanted = validation.diagnose or (cheap and validation.wants_metrics(source))
    return wanted and fit.solution.leaves_noise(fit.profile.y_variance)


def spans_constant(fit: ExactFit) -> bool:
    """Whether terms with no intercept among them add up to one, as a category's levels do."""
    if fit.equations.eliminated:
        return True
    means = np.append(0, fit.profile.x_mean)
    return bool(
        np.square(means @ fit.least_squares.whitener).sum() * fit.summary.weight > 1 - 1e-12
    )
