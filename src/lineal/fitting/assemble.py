"""From a solver's result to all that a model holds: errors, statistics and notes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.data.arrays import ArrayDesign
from lineal.data.source import Design, Note, Source
from lineal.errors import LinealError, listed, option
from lineal.fitting import review
from lineal.fitting.advice import advice, aliasing_notes
from lineal.fitting.exact import ExactFit
from lineal.fitting.fitted import Fitted
from lineal.fitting.review import Findings
from lineal.fitting.settings import Settings
from lineal.fitting.sources import SMALL_CELLS, is_small
from lineal.inference import robust
from lineal.inference.predictor import Predictor
from lineal.inference.rows import RowModel
from lineal.inference.statistics import error_statistics, least_squares_statistics, ratio
from lineal.inference.uncertainty import LevelMeans, Uncertainty
from lineal.model.record import Record, Training
from lineal.solvers.exact import residual_and_rank
from lineal.summary.equations import Equations

_FEW_CLUSTERS = 30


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


def classical_uncertainty(fit: ExactFit, frequency: bool) -> Uncertainty:
    system, profile = fit.equations, fit.profile
    rows = count_rows(profile.rows, profile.weight, fit.summary.whole_weights, frequency)
    df = int(rows) - fit.rank
    variance = fit.solution.mse * profile.weight / df if df > 0 else math.nan
    columns, found = 1 + len(system.terms), fit.least_squares
    levels = None if system.absorbed is None else LevelMeans.of(system.absorbed, columns)
    return Uncertainty(
        system.terms,
        found.shift[:columns],
        found.whitener,
        variance,
        residual_df=df,
        test_df=df,
        levels=levels,
    )


def infer(
    fit: ExactFit, design: Design, source: Source | None, settings: Settings
) -> tuple[Uncertainty, Findings]:
    """A least-squares fit's uncertainty, and what follows from it."""
    frequency = settings.weight_type == "frequency"
    known = classical_uncertainty(fit, frequency)
    found = Findings({"covariance": "cluster" if settings.clustered else settings.covariance})
    found.notes += [*aliasing_notes(fit), *advice(fit, known, settings, design.intercept)]
    if source is not None and known.residual_df > 0:
        model = RowModel(Predictor.of(fit.solution, fit.profile), known, frequency)
        known = _robust(source, model, settings, found) or known
        noisy = fit.solution.leaves_noise(fit.profile.y_variance)
        if noisy and _wants_checks(source, fit, settings):
            found.add(review.residual_checks(source, model, fit, settings))
    if known.levels is not None and known.meat_root is None:
        found.stats["absorbed_f"] = _absorbed_f(fit, known, design)
    found.stats |= least_squares_statistics(
        fit.solution,
        fit.profile,
        known,
        design.intercept or _spans_constant(fit),
        0.0 if frequency else fit.summary.log_weights,
    )
    return known, found


def assemble(
    result: Fitted | ExactFit, design: Design, training: Training, found: Findings, dropped: int
) -> Record:
    """A record with no inference. `found` holds its notes and further statistics."""
    solution, profile = result.solution, result.profile
    if not isinstance(design, ArrayDesign):
        table_design: Any = design
        design = table_design.trained([list(levels) for levels in profile.layout.levels])
    terms = len(solution.coef)
    used = int(np.count_nonzero(solution.coef)) + design.intercept
    stats = {
        "rows": profile.rows,
        "dropped_rows": dropped,
        "rank": result.rank if isinstance(result, ExactFit) else used,
        **error_statistics(solution.mse, profile.y_variance),
        "adjusted_r2": math.nan,
        "baseline": error_statistics(profile.y_variance, profile.y_variance),
    }
    if not design.intercept:
        squares = profile.y_variance + profile.y_mean**2
        stats["uncentered_r2"] = error_statistics(solution.mse, squares)["r2"]
    if training.weighted:
        stats["total_weight"] = profile.weight
    found.notes += solution.notes
    stats |= {**found.stats, **solution.stats}
    notes = tuple(note.text for note in found.notes)
    return Record(design, training, solution, profile, stats, notes, np.full(1 + terms, np.nan))


def with_inference(record: Record, fit: ExactFit, known: Uncertainty) -> Record:
    return replace(
        record,
        std_errors=known.std_errors(len(fit.solution.coef), record.design.intercept),
        uncertainty=known,
        summary=None if record.training.needs_rows else fit.summary,
    )


def wants_metrics(source: Source, settings: Settings) -> bool:
    """Whether to read the rows again for the MAE, which no summary can give."""
    if settings.diagnose is not None:
        return settings.diagnose
    if isinstance(source.design, ArrayDesign):
        return settings.test_size is not None
    return is_small(source)


def _wants_checks(source: Source, fit: ExactFit, settings: Settings) -> bool:
    small = fit.profile.rows * len(fit.least_squares.shift) <= SMALL_CELLS
    return wants_metrics(source, settings) and (small or bool(settings.diagnose))


def _robust(
    source: Source, model: RowModel, settings: Settings, found: Findings
) -> Uncertainty | None:
    if settings.clustered:
        known, clusters = robust.clustered(source, model)
        found.stats["clusters"] = clusters
        if clusters < _FEW_CLUSTERS:
            found.notes.append(Note(f"With only {clusters} clusters, the errors may be too small."))
    elif settings.covariance != "classical":
        known, alone = robust.heteroskedastic(source, model, settings.covariance)
        found.notes += review.full_leverage(alone)
    else:
        return None
    if len(blind := known.blind_terms()):
        names = listed(model.predictor.layout.terms[term] for term in blind)
        text = (
            f"No robust errors for {names}: each rests on single rows or clusters, fitted exactly."
        )
        found.notes.append(Note(text))
    if known.levels is not None:
        name = model.predictor.layout.factor_names[known.levels.factor]
        found.notes.append(Note(f"The levels of {name!r} and the intercept get no robust errors."))
    return known


def _spans_constant(fit: ExactFit) -> bool:
    """Whether terms with no intercept among them add up to one, as a category's levels do."""
    if fit.equations.absorbed is not None:
        return True
    count, summary = len(fit.equations.terms), fit.summary
    means = np.append(0, fit.profile.x_mean[:count])
    return bool(np.square(means @ fit.least_squares.whitener).sum() * summary.weight > 1 - 1e-12)


def _absorbed_f(fit: ExactFit, known: Uncertainty, design: Design) -> float:
    """The F statistic of an absorbed category, from the fit without it."""
    without = Equations(fit.equations.summary, fit.equations.terms)
    residual, rank = residual_and_rank(without, design.intercept)
    gain = max(residual - fit.solution.mse * fit.profile.weight, 0)
    return ratio(gain / max(known.rank - rank, 1), known.variance)
