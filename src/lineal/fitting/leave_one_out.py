"""Leave-one-out errors of least squares, from each row's leverage and with no refitting."""

import math

import numpy as np

from lineal.data.source import Source, merge_each
from lineal.errors import LinealError, counted, option
from lineal.inference.effects import require_leverage
from lineal.inference.rows import FULL_LEVERAGE, RowModel
from lineal.metrics.totals import ErrorTotals
from lineal.notes import Findings, Note
from lineal.summary.block import Block


def leave_one_out_scores(source: Source, model: RowModel) -> Findings:
    require_leverage(model.known, option("cv", "loo"))
    errors, squares, alone = model.reduce(source, _totals, merge_each)
    count = round(errors.actual.weight) if model.frequency else errors.rows
    if count < 2:
        raise LinealError(f"There are too few rows for {option('cv', 'loo')} with these terms.")
    summary, spread = errors.summary(), squares.actual
    figures = {name: summary[name] for name in ("mae", "mse", "rmse", "r2")}
    std_error = math.sqrt(max(spread.squares, 0) / spread.weight / (count - 1))
    skipped = Note(
        f"Leave-one-out skipped {counted(alone.rows, 'row')} of leverage 1, such as the only one "
        "of its level: the other rows say nothing about such a row."
    )
    stats = {"folds": count, **figures, "mse_std_error": std_error, "leave_one_out": True}
    return Findings({"cv": stats}, [skipped] if alone.rows else [])


def _totals(model: RowModel, block: Block) -> list[ErrorTotals]:
    """Of the errors, of their squares, and a count of the rows that have none."""
    leverage = model.leverage(block)[0]
    usable = leverage < FULL_LEVERAGE
    rows = block.where(usable)
    actual = rows.targets[:, 0].astype(np.float64)
    errors = model.residual(rows) / (1 - leverage[usable])
    return [
        ErrorTotals.of(actual, actual - errors, rows.weights, ratios=False),
        ErrorTotals.of(errors**2, errors**2, rows.weights, ratios=False),
        ErrorTotals(len(block) - len(rows)),
    ]
