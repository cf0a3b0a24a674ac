"""A model on rows that have the target: its errors, and figures for each row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import iadd
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lineal.data.source import Source
from lineal.errors import LinealError, option, warn
from lineal.inference.losses import HuberLoss, LossScore
from lineal.inference.rows import RowFigures, RowModel
from lineal.inference.scoring import reduce_in_pieces, scores_of
from lineal.keywords import Options
from lineal.record.new_data import open_new
from lineal.record.prediction import PredictionRequest
from lineal.record.record import Record
from lineal.record.tables import frame_of
from lineal.summary.block import Block

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")

_PIECE_CELLS = 262_144
_ROW_COLUMNS = ("actual", "fitted", "residual", "leverage", "studentized", "cooks_distance")


def evaluate(request: PredictionRequest, source: Source) -> dict[str, Any]:
    record, unseen = request.record, request.unseen
    rescale = record.design.to_original_scale if request.rescales else None
    # The model's own loss is on the fitted scale, and Huber's scale goes with the fit's weights.
    loss, weighted = None if rescale else record.loss, source.origin.roles.weights is not None
    if isinstance(loss, HuberLoss) and not loss.frequency and weighted != record.training.weighted:
        loss = None
    work = partial(
        LossScore.of, record.predictor, loss, unseen=unseen, rescale=rescale, ratios=True
    )
    result = reduce_in_pieces(source, work, LossScore.merge, _PIECE_CELLS, 1)
    if not result.totals.rows:
        raise LinealError("There are no rows to score: none has all of the model's columns.")
    dropped = source.census.dropped_rows + (result.unseen_rows if unseen == "missing" else 0)
    figures = scores_of(result.totals, dropped) | result.means()
    if unseen == "average":
        figures["unseen_rows"] = result.unseen_rows
    if record.design.transforms_target:
        figures["scale"] = request.scale
    return figures


def training_rows(record: Record, data: Any, y: Any, weights: Any, options: Options) -> Source:
    """Data that is read with the weights that the model was fitted with."""
    if weights is not None and not record.training.weighted:
        raise LinealError(f"The model was fitted without {option('weights')}, so pass none.")
    weights = record.training.weights_column if weights is None else weights
    return open_new(record, data, y, weights, options, "diagnosing")


def scan(
    record: Record,
    source: Source,
    work: Callable[[RowFigures], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """Reduce each row's figures. They lack its influence if the model cannot tell that."""
    model = record.row_model
    has_weights = source.origin.roles.weights is not None
    if not record.knows_leverage(has_weights) or _hides_the_split(record, source):
        model = replace(model, uncertainty=None)
    return model.reduce(source, partial(_on_figures, work), merge)


def row_table(record: Record, source: Source) -> pl.DataFrame:
    if record.training.weighted and source.origin.roles.weights is None:
        raise LinealError(f"The model was fitted with an array of {option('weights')}: pass it.")
    model = record.row_model
    if model.uncertainty and not record.loss and _hides_the_split(record, source):
        model = replace(model, uncertainty=None)
        warn(
            "Leverage and influence are left out: these rows lack the groups or times that tell "
            "which of them were held out. To get them, split by a column of the table."
        )
    parts = model.reduce(source, _listed_figures, iadd)
    rows = source.census.rows
    names = (*_ROW_COLUMNS, "weight") if isinstance(record.loss, HuberLoss) else _ROW_COLUMNS
    columns = {"row": np.arange(rows), **{name: np.full(rows, np.nan) for name in names}}
    for figures in parts:
        for name in names:
            if (values := getattr(figures, name)) is not None:
                columns[name][figures.positions] = values
    return frame_of(columns)


def _hides_the_split(record: Record, source: Source) -> bool:
    """Whether rows were held out by groups or times that this source does not have."""
    training, roles = record.training, source.origin.roles
    by_column = training.split_by is not None or training.time is not None
    return training.cut is not None and by_column and not (roles.keys or roles.time)


def _on_figures(work: Callable[[RowFigures], Result], model: RowModel, block: Block) -> Result:
    return work(model.figures(block))


def _listed_figures(model: RowModel, block: Block) -> list[RowFigures]:
    return [model.figures(block)]
