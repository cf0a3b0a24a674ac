"""From a method's result to a model's record: its scores, statistics and notes."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.data.source import Source
from lineal.data.splits.base import Folds, Holdout, Subset
from lineal.design.design import Design
from lineal.fitting.advice import idle_column_notes
from lineal.fitting.extrapolation import extrapolation_notes
from lineal.fitting.leave_one_out import leave_one_out_scores
from lineal.fitting.methods.base import Fit, FoldFits, Method
from lineal.fitting.scores import fold_scores, held_out_scores, training_scores
from lineal.fitting.validation import Validation
from lineal.inference.rows import RowModel
from lineal.inference.statistics import error_statistics
from lineal.notes import Findings, warn_of
from lineal.record.record import Record, Training


def describe(
    fit: Fit,
    method: Method,
    source: Source,
    training_rows: Source,
    validation: Validation,
    holdout: Holdout | None,
    unseen: str,
) -> Record:
    """Score the fit as the user asked, warn of what deserves it, and keep the facts."""
    scores = Findings()
    # A method with a loss of its own has measured its errors, but not in the original units.
    if validation.wants_metrics(source) and (not fit.loss or source.design.transforms_target):
        scores += training_scores(training_rows, fit)
    folds = None
    if validation.cv == "loo":
        model = RowModel(fit.predictor, fit.uncertainty, source.origin.roles.frequency)
        scores += leave_one_out_scores(training_rows, model)
    elif fit.fold_fits:
        scores += fold_scores(training_rows, fit.fold_fits)
        folds = fit.fold_fits.folds if validation.cv else None
    elif folds := validation.folds(training_rows):
        fold_fits = _fit_each(folds, method, training_rows, validation)
        scores += fold_scores(training_rows, fold_fits, fit.loss)
    if holdout:
        scores += held_out_scores(holdout.held_out(source), fit)
    # Under another loss a good fit can have a negative R², so it must also lose to its baseline.
    test = scores.stats.get("test")
    if not fit.loss or (test and test[fit.loss.key] > test["baseline"][fit.loss.key]):
        scores += extrapolation_notes(
            scores.stats, fit, source, holdout, None if fit.loss else folds
        )

    origin, census = source.origin, source.census
    roles = origin.roles
    training = Training(
        method=method.title,
        weighted=roles.weights is not None,
        weights_column=origin.weights_column,
        weight_type="frequency" if roles.frequency else "precision",
        missing=roles.missing or "drop",
        array_width=origin.array_width,
        needs_rows=method.needs_rows or validation.needs_rows,
        test_size=None if validation.test_size is None else float(validation.test_size),
        seed=int(validation.seed),
        split_by=None if validation.split_by is None else roles.keys.get("split_by", ("",))[0],
        time=roles.time if validation.time else None,
        cut=holdout.cut if holdout else None,
        unseen=unseen,
        data_notes=tuple(note.text for note in census.notes),
    )
    notes = [*census.notes, *idle_column_notes(source.design, fit.profile.layout)]
    found = Findings({"dropped_rows": census.dropped_rows}, notes) + fit.findings + scores
    return record_of(replace(fit, findings=found), source.design, training, origin.paths)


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


def _fit_each(folds: Folds, method: Method, source: Source, validation: Validation) -> FoldFits:
    plain = Validation(seed=validation.seed, diagnose=False)
    subsets = (Subset(source, partial(folds.training, index)) for index in range(folds.count))
    return FoldFits(folds, [method.predictor(rows, plain) for rows in subsets])
