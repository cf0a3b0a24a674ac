"""A pass that measures and checks the residuals of least squares, and says what they show."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.fitting.exact import ExactFit
from lineal.fitting.precision import usual_backend
from lineal.fitting.residual_advice import residual_notes
from lineal.inference.residuals import Residuals, chi_squared_test
from lineal.inference.rows import RowModel
from lineal.inference.statistics import error_statistics
from lineal.notes import Findings
from lineal.solvers.exact import residual_and_rank
from lineal.summary.absorbed import compact_equations
from lineal.summary.block import Block
from lineal.summary.summary import Backend, Summary, summarise


@dataclass(frozen=True, slots=True)
class Errors:
    """What a look at the rows shows of a fit, and no summary can."""

    distances: Floats  # the weighted sums of the absolute errors of the fit, and of the mean
    residuals: Residuals | None

    def merge(self, other: Errors) -> Errors:
        both = self.residuals and other.residuals and self.residuals.merge(other.residuals)
        return Errors(self.distances + other.distances, both)

    def findings(self, fit: ExactFit, covariance: str) -> Findings:
        own, baseline = (self.distances / fit.profile.weight).tolist()
        variance = fit.profile.y_variance
        stats = {"mae": own, "baseline": {"mae": baseline, **error_statistics(variance, variance)}}
        if self.residuals is None:
            return Findings(stats)
        return _findings_of_residuals(self.residuals, fit, covariance) + Findings(stats)


def residual_checks(source: Source, model: RowModel, fit: ExactFit, covariance: str) -> Findings:
    work = partial(_checked_errors, summariser_of_squares(source, model, fit), fit.profile.y_mean)
    return model.reduce(source, work, Errors.merge).findings(fit, covariance)


def _checked_errors(
    summarise: Callable[[Block], Summary] | None, mean: float, model: RowModel, block: Block
) -> Errors:
    errors = model.residual(block)
    distances = absolute_distances(errors, mean, block)
    return Errors(distances, Residuals.of(summarise, model, block, errors))


def absolute_distances(errors: Floats, mean: float, block: Block) -> Floats:
    sizes = np.abs(errors), np.abs(np.subtract(block.targets[:, 0], mean, dtype=np.float64))
    weights = block.weights
    return np.array([size.sum() if weights is None else size @ weights for size in sizes])


def summariser_of_squares(
    source: Source, model: RowModel, fit: ExactFit
) -> Callable[[Block], Summary] | None:
    """The squared residuals are regressed on the terms and a constant, with no precision weights.

    That needs no summary of its own where the fit had the same columns.
    """
    unweighted = model.frequency or source.origin.roles.weights is None
    same_columns = unweighted and source.design.intercept and not fit.equations.eliminated
    backend = Backend.PRECISE if fit.summary.precise else usual_backend(source)
    return None if same_columns else partial(summarise, backend=backend)


def _findings_of_residuals(seen: Residuals, fit: ExactFit, covariance: str) -> Findings:
    share, df = _explained_share(seen, fit)
    # Koenker's form of Breusch-Pagan is the rows times that regression's R².
    uneven = chi_squared_test(float(seen.powers[0]) * share if df else math.nan, df)
    stats = {
        "breusch_pagan": uneven,
        "durbin_watson": seen.durbin_watson(),
        "jarque_bera": seen.jarque_bera(),
    }
    return Findings(stats, residual_notes(seen, uneven["p_value"], share, covariance))


def _explained_share(seen: Residuals, fit: ExactFit) -> tuple[float, int]:
    """The R² of the squared residuals on the terms, and its degrees of freedom."""
    count, _, second, _, fourth = seen.powers.tolist()
    total = fourth - second**2 / count
    if isinstance(seen.squares, Summary):
        system = compact_equations(seen.squares, fit.layout, intercept=True)
        residual, rank = residual_and_rank(system, intercept=True)
        explained = total - residual
    else:
        explained, rank = (
            float(seen.squares @ seen.squares) - (second - count) ** 2 / count,
            fit.rank,
        )
    return max(explained / total, 0) if total > 1e-12 * fourth else math.nan, rank - 1
