"""Predictions and their intervals, one for each input row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.data.arrays import is_sparse
from lineal.errors import LinealError, check_choice, counted, listed, warn
from lineal.inference.distributions import t_critical
from lineal.inference.scoring import cells_for_products
from lineal.keywords import Options
from lineal.record.explanation import BASELINE, Explainer
from lineal.record.new_data import new_table, new_table_source, open_new
from lineal.record.record import Record
from lineal.summary.block import Block

if TYPE_CHECKING:
    import polars as pl

INTERVAL_COLUMNS = ("prediction", "mean_low", "mean_high", "low", "high")


@dataclass(frozen=True, slots=True)
class PredictionRequest:
    """What to predict. With a `level`, intervals come too, and with an `explainer` its columns."""

    record: Record
    unseen: str
    scale: str
    level: float | None = None
    explainer: Explainer | None = None

    @staticmethod
    def of(
        record: Record,
        unseen: str | None,
        scale: str,
        level: float | None = None,
        explain: bool = False,
    ) -> PredictionRequest:
        """Without `unseen`, the model's own setting holds."""
        unseen = record.training.unseen if unseen is None else unseen
        explainer = Explainer.of(record) if explain else None
        return PredictionRequest(record, unseen, scale, level, explainer)

    def __post_init__(self) -> None:
        check_choice("unseen", self.unseen, ("error", "average", "missing"))
        check_choice("scale", self.scale, ("original", "model"))
        if self.level is not None:
            self.record.require_least_squares("An interval").require_intervals()

    @property
    def names(self) -> tuple[str, ...]:
        names = INTERVAL_COLUMNS[: 1 if self.level is None else None]
        if self.explainer is None:
            return names
        # These stand beside the input's columns, so they need names of their own.
        return *names, BASELINE, *(f"effect_{owner}" for owner in self.explainer.owners)

    @property
    def rescales(self) -> bool:
        return self.scale == "original" and self.record.design.transforms_target

    @property
    def may_leave_gaps(self) -> bool:
        """Whether a row that has all its values can still go without a prediction."""
        return self.unseen == "missing" or self.rescales

    def of_block(self, block: Block) -> Floats:
        """One row for each of `names`."""
        predictor, known = self.record.predictor, self.record.uncertainty
        values = predictor.predict(block, self.unseen)[None]
        if self.level is not None and known is not None:
            width = len(known.shift)
            pieces = block.pieces(cells_for_products(width) // width)
            variances = partial(known.mean_variances, predictor=predictor)
            mean = np.concatenate(list(threads.ordered_map(variances, pieces)))
            critical = t_critical(self.level, known.residual_df)
            near, far = critical * np.sqrt([mean, mean + known.variance / self._weights(block)])
            values = values + np.array([np.zeros(len(block)), -near, near, -far, far])
        values = self._in_original_units(values) if self.rescales else values
        if self.explainer is None:
            return values
        moves = np.where(np.isnan(values[0]), np.nan, self.explainer.of_block(block))
        return np.concatenate([values, moves])

    @property
    def _uses_precisions(self) -> bool:
        """Whether a new row's variance depends on its weight."""
        training = self.record.training
        precisions = training.weighted and training.weight_type == "precision"
        return self.level is not None and precisions and not self.record.design.format_1

    @property
    def weights_column(self) -> str | None:
        """The column to read the new rows' weights from, where the data has it."""
        return self.record.training.weights_column if self._uses_precisions else None

    def _weights(self, block: Block) -> Floats | float:
        """A row that has no weight of its own gets the mean training weight."""
        mean = self.record.profile.weight / self.record.profile.rows
        if not self._uses_precisions:  # Without weights, the mean is below 1 after a decay.
            return 1.0 if self.record.training.weighted else mean
        return mean if block.weights is None else np.where(block.weights > 0, block.weights, mean)

    def _in_original_units(self, values: Floats) -> Floats:
        invert = self.record.design.to_original_scale
        result = np.array([invert(row) for row in values])
        if self.level is None:
            return result
        middle, lows, highs = result[0], result[1::2], result[2::2]
        falling = invert(values[0] + 1e-6 * (values[-1] - values[0])) < middle
        lows[:], highs[:] = np.where(falling, highs, lows), np.where(falling, lows, highs)
        # An end that has passed a pole, or left the transform's range, has no bound.
        known = np.isfinite(values[-1]) & ~np.isnan(middle)
        lows[known & ~(lows <= middle)], highs[known & ~(highs >= middle)] = -np.inf, np.inf
        return result


def predict(request: PredictionRequest, data: Any, options: Options) -> Floats:
    """`names` × rows, with NaN where a row lacks a needed value."""
    source, solution = (
        open_new(request.record, data, None, request.weights_column, options, "predicting"),
        request.record.solution,
    )
    if is_sparse(data) and len(request.names) == 1 and (block := source.matrix_block()) is not None:
        return np.asarray(block.matrix() @ solution.coef + solution.intercept)[None]
    placed = source.map(partial(_placed, request))
    result = _spread(placed, 0, source.census.rows)
    if request.may_leave_gaps or source.census.dropped_rows:
        warn_of_gaps(int(np.isnan(result[0]).sum()), result.shape[1])
    return result


def predict_frames(
    request: PredictionRequest, data: Any, options: Options
) -> Iterator[pl.DataFrame]:
    """The input's frames, with their text as written, and the predictions as further columns."""
    import polars as pl

    from lineal.data.encoding.usable import rows_a_piece
    from lineal.data.readers.forking import refuse_if_stuck

    refuse_if_stuck()
    table = new_table(request.record, data, options)
    if taken := [name for name in request.names if name in table.columns]:
        raise LinealError(f"{table.name} already has a column {listed(taken)}. Rename it first.")
    encode = new_table_source(
        request.record, table, None, request.weights_column, options, "predicting"
    ).encoder()
    step = rows_a_piece(request.record.design)

    def extend(placed: tuple[pl.DataFrame, int]) -> pl.DataFrame:
        frame, start = placed
        parts = range(0, max(frame.height, 1), step)
        blocks = (encode(frame.slice(first, step), start + first) for first in parts)
        values = _spread([_placed(request, block) for block in blocks], start, frame.height)
        columns = zip(request.names, values, strict=True)
        return frame.hstack([pl.Series(*column, nan_to_null=True) for column in columns])

    def frames() -> Iterator[pl.DataFrame]:
        rows = gaps = 0
        for frame in threads.ordered_map(extend, table.placed(table.columns)):
            rows, gaps = rows + frame.height, gaps + frame["prediction"].null_count()
            yield frame
        for totals in table.totals:  # no observations, so they come back without a prediction
            nothing = (pl.lit(None, pl.Float64).alias(name) for name in request.names)
            yield totals[list(table.columns)].with_columns(nothing)
        warn_of_gaps(gaps, rows)

    return threads.for_user(frames())


def warn_of_gaps(gaps: int, rows: int) -> None:
    if gaps:
        warn(f"No prediction for {gaps:,} of {counted(rows, 'row')}: a needed value is missing.")


def _placed(request: PredictionRequest, block: Block) -> tuple[range | Integers, Floats]:
    return block.positions, request.of_block(block)


def _spread(placed: list[tuple[range | Integers, Floats]], start: int, rows: int) -> Floats:
    if len(placed) == 1 and placed[0][1].shape[1] == rows:
        return placed[0][1]
    result = np.full((len(placed[0][1]), rows), np.nan)
    for positions, values in placed:
        if isinstance(positions, range):
            result[:, positions.start - start : positions.stop - start] = values
        else:
            result[:, positions - start] = values
    return result
