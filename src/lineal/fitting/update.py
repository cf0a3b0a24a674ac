"""Adding rows to a fitted model, by merging their summary with its own."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lineal.arrays import require_aligned
from lineal.data.inputs import with_weights
from lineal.data.source import Note, Roles, Source
from lineal.errors import LinealError, option
from lineal.fitting.assemble import assemble, infer, with_inference
from lineal.fitting.exact import ExactFit, solve_summary, summariser
from lineal.fitting.review import Findings
from lineal.fitting.settings import Settings
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import score
from lineal.model import new_data
from lineal.model.record import Record
from lineal.summary.summary import Summary

_CLOSE_FIT = 1e-3  # of the target's variance; below it, a float64 summary's residual cancels


def update(record: Record, data: Any, y: Any, weights: Any, options: Mapping[str, Any]) -> Record:
    training, earlier = record.training, record.require_summary()
    source, paths = _new_rows(record, data, y, weights, options)
    for precise in (earlier.precise, True):
        merged = earlier.merge(source.reduce(summariser(source, precise), Summary.merge))
        fit = solve_summary(merged, record.design, "last resort" if precise else "usual")
        if fit is not None:
            break
    if fit is None:
        raise LinealError(
            "With these rows the columns are so nearly dependent that the earlier rows' summary "
            "has too few digits. Fit again on all the rows."
        )
    if not merged.precise and fit.solution.mse < _CLOSE_FIT * fit.profile.y_variance:
        fit = replace(fit, solution=replace(fit.solution, mse=_mse_by_parts(record, fit, source)))
    known, found = infer(fit, record.design, None, Settings(weight_type=training.weight_type))
    census = source.census
    found = Findings(found.stats, [*map(Note, training.data_notes), *census.notes, *found.notes])
    training = replace(training, data_notes=(*training.data_notes, *(n.text for n in census.notes)))
    dropped = record.stats["dropped_rows"] + census.dropped_rows
    updated = with_inference(assemble(fit, record.design, training, found, dropped), fit, known)
    found.warn()
    return replace(updated, inputs=(*record.inputs, *map(os.path.abspath, paths)))


def _mse_by_parts(record: Record, fit: ExactFit, source: Source) -> float:
    """The earlier optimum, plus the cost of leaving it, plus the new rows' own errors."""
    plane, before = Predictor.of(fit.solution, fit.profile), record.profile.weight
    moved = plane.squared_distance(record.predictor, record.require_summary())
    total = record.solution.mse * before + moved + score(source, plane).totals.squared
    return total / fit.profile.weight


def _new_rows(
    record: Record, data: Any, y: Any, weights: Any, options: Mapping[str, Any]
) -> tuple[Source, tuple[str, ...]]:
    """The rows, and the files that they come from."""
    training = record.training
    require_aligned(data, y, weights)
    weights = training.weights_column if weights is None else weights
    if training.weighted != (weights is not None):
        needed = "too" if training.weighted else "only if the model was fitted with them"
        raise LinealError(f"The new rows take {option('weights')} {needed}.")
    if clean := new_data.clean_arrays(record, data, y, weights, options):
        return clean, ()
    from lineal.data.encoding import table_source

    table, reading = new_data.open_new(record, data, y, options)
    table, weights = with_weights(table, weights)
    # A column that had no gaps has no term to flag one, so its gaps drop their rows.
    design = new_data.table_design(record)
    design = replace(design, fills={name: design.fills[name] for name in design.flagged})
    roles = Roles(weights=weights, missing="error" if training.missing == "error" else "drop")
    return table_source(table, roles, reading, like=design), table.paths
