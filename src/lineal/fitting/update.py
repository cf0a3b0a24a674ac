"""Adding rows to a fitted model, by merging their summary with its own."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineal.data.source import Source
from lineal.errors import LinealError, option
from lineal.fitting.describe import record_of
from lineal.fitting.exact import ExactFit, solve_summary
from lineal.fitting.methods.least_squares import classical_uncertainty, inferred
from lineal.fitting.precision import with_enough_digits
from lineal.inference.scoring import score
from lineal.keywords import Options
from lineal.notes import Findings, Note
from lineal.record.new_data import open_new
from lineal.record.record import Record
from lineal.summary.summary import Backend, Summary, summarise
from lineal.summary.twofold import Twofold

_CLOSE_FIT = 1e-3  # of the target's variance; below it, a float64 summary's residual cancels


def update(record: Record, data: Any, y: Any, weights: Any, options: Options) -> Record:
    training, design, earlier = record.training, record.design, record.require_summary()
    frequency, decay = training.weight_type == "frequency", float(options.take("decay"))
    if decay < 1:
        if frequency:
            raise LinealError(
                f"{option('decay')} cannot be used with frequency weights, which must stay whole."
            )
        earlier = _faded(earlier, decay)
    weights = training.weights_column if weights is None else weights
    if training.weighted != (weights is not None):
        needed = "too" if training.weighted else "only if the model was fitted with them"
        raise LinealError(f"The new rows take {option('weights')} {needed}.")
    source = open_new(record, data, y, weights, options, "training")

    def attempt(backend: Backend) -> ExactFit | None:
        work = partial(summarise, backend=Backend.PRECISE if earlier.precise else backend)
        merged = earlier.merge(source.reduce(work, Summary.merge))
        return solve_summary(
            merged, design, "last resort" if backend is Backend.PRECISE else "usual"
        )

    exact = with_enough_digits(source, attempt)
    if not exact.summary.precise and exact.solution.mse < _CLOSE_FIT * exact.profile.y_variance:
        mse = _mse_by_parts(record, decay, exact, source)
        exact = replace(exact, solution=replace(exact.solution, mse=mse))
    census = source.census
    fit = inferred(
        exact, classical_uncertainty(exact, design.intercept, frequency), design, frequency
    )

    data_notes = [*map(Note, training.data_notes), *census.notes]
    counts = {"dropped_rows": record.stats["dropped_rows"] + census.dropped_rows}
    if decay < 1 or "total_weight" in record.stats:
        counts["total_weight"] = exact.profile.weight
    fit = replace(fit, findings=Findings(counts, data_notes) + fit.findings)
    training = replace(training, data_notes=tuple(note.text for note in data_notes))
    return record_of(fit, design, training, (*record.inputs, *source.origin.paths))


def _faded(summary: Summary, decay: float) -> Summary:
    """The summary of the same rows, with every weight multiplied by `decay`."""
    factor = Twofold.of(np.array([decay]))
    parts = tuple(
        replace(
            part,
            weights=part.weights * decay,
            squares=part.squares * factor,
            sums=part.sums * factor,
            pairs=replace(part.pairs, sums=part.pairs.sums * factor),
        )
        for part in summary.level_parts
    )
    return replace(
        summary,
        products=summary.products * factor,
        noise=summary.noise * math.sqrt(decay),
        log_weights=summary.log_weights + summary.rows * math.log(decay),
        whole_weights=False,
        level_parts=parts,
    )


def _mse_by_parts(record: Record, decay: float, fit: ExactFit, source: Source) -> float:
    """The earlier optimum, plus the cost of leaving it, plus the new rows' own errors."""
    plane, before = fit.predictor, record.profile.weight
    moved = plane.squared_distance(record.predictor, record.require_summary())
    total = decay * (record.solution.mse * before + moved) + score(source, plane).totals.squared
    return total / fit.profile.weight
