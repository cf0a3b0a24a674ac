"""From a method's result to a model's record: its scores, statistics and notes."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.data.source import Source
from lineal.data.splits.base import Subset
from lineal.design.design import Design
from lineal.fitting.advice import idle_column_notes
from lineal.fitting.extrapolation import extrapolation_notes
from lineal.fitting.leave_one_out import leave_one_out_scores
from lineal.fitting.methods.base import Fit, FoldFits
from lineal.fitting.plan import Plan, SplitRows
from lineal.fitting.relearning import has_learned, rows_for_fold
from lineal.fitting.scores import fold_scores, held_out_scores, training_scores
from lineal.fitting.validation import Validation
from lineal.inference.rows import RowModel
from lineal.inference.statistics import error_statistics
from lineal.notes import Findings, warn_of
from lineal.record.record import Record, Training


def describe(fit: Fit, plan: Plan, rows: SplitRows) -> Record:
    """Score the fit as the user asked, warn of what deserves it, and keep the facts."""
    source, scores = rows.whole, _scores(fit, plan, rows)
    notes = [*source.census.notes, *idle_column_notes(source.design, fit.profile.layout)]
    found = Findings({"dropped_rows": source.census.dropped_rows}, notes) + rows.findings
    fit = replace(fit, findings=found + fit.findings + scores)
    return record_of(fit, source.design, _training(plan, rows), source.origin.paths)


def _scores(fit: Fit, plan: Plan, rows: SplitRows) -> Findings:
    validation, training, holdout = plan.validation, rows.training, rows.holdout
    scores = Findings()
    # A loss of its own or the residual checks have measured the errors, but not in original units.
    measured = (fit.loss or "mae" in fit.findings.stats) and not training.design.transforms_target
    if validation.wants_metrics(training) and not measured:
        scores += training_scores(training, fit)
    fold_fits = fit.fold_fits or _fit_each_fold(plan, training)
    if fold_fits:
        scores += fold_scores(training, fold_fits, fit.loss)
    if validation.cv == "loo":
        model = RowModel(fit.predictor, fit.uncertainty, training.origin.roles.frequency)
        scores += leave_one_out_scores(training, model)
    if holdout:
        scores += held_out_scores(holdout.held_out(rows.whole), fit)
    asked_folds = fold_fits.folds if fold_fits and validation.cv else None
    return scores + extrapolation_notes(scores.stats, fit, rows.whole, holdout, asked_folds)


def _training(plan: Plan, rows: SplitRows) -> Training:
    validation, origin = plan.validation, rows.whole.origin
    roles = origin.roles
    return Training(
        method=plan.method.title,
        weighted=roles.weights is not None,
        weights_column=origin.weights_column,
        weight_type="frequency" if roles.frequency else "precision",
        missing=roles.missing or "drop",
        array_width=origin.array_width,
        needs_rows=plan.needs_rows,
        test_size=None if validation.test_size is None else float(validation.test_size),
        seed=int(validation.seed),
        split_by=None if validation.split_by is None else roles.keys.get("split_by", ("",))[0],
        time=roles.time if validation.time else None,
        cut=rows.holdout.cut if rows.holdout else None,
        unseen=plan.unseen,
        data_notes=tuple(note.text for note in rows.whole.census.notes),
    )


def record_of(fit: Fit, design: Design, training: Training, paths: tuple[str, ...]) -> Record:
    solution, profile, known = fit.solution, fit.profile, fit.uncertainty
    stats = {
        "rows": profile.rows,
        "dropped_rows": 0,
        "rank": int(np.count_nonzero(solution.coef)) + design.intercept,
        **error_statistics(solution.mse, profile.y_variance),
        "adjusted_r2": math.nan,
        "baseline": error_statistics(profile.y_variance, profile.y_variance),
    }
    if not (design.intercept or profile.layout.effects):
        squares = profile.y_variance + profile.y_mean**2
        stats["uncentered_r2"] = error_statistics(solution.mse, squares)["r2"]
    if training.weighted:
        stats["total_weight"] = profile.weight
    terms = len(solution.coef)
    warn_of(fit.findings.notes)
    return Record(
        design.trained([list(levels) for levels in profile.layout.levels]),
        training,
        solution,
        profile,
        {**stats, **fit.findings.stats},
        tuple(dict.fromkeys(note.text for note in fit.findings.notes)),
        known.std_errors(terms, design.intercept) if known else np.full(1 + terms, np.nan),
        known,
        None if training.needs_rows or profile.layout.effects else fit.summary,
        tuple(map(os.path.abspath, paths)),
    )


def _fit_each_fold(plan: Plan, source: Source) -> FoldFits | None:
    if (folds := plan.validation.folds(source)) is None:
        return None
    plain = Validation(seed=plan.validation.seed, diagnose=False)
    rows_for = partial(rows_for_fold, source, plan.validation, folds)
    subsets = (Subset(rows_for(k), partial(folds.training, k)) for k in range(folds.count))
    predictors = [plan.method.predictor(rows, plain) for rows in subsets]
    return FoldFits(folds, predictors, rows_for if has_learned(source.design) else None)
