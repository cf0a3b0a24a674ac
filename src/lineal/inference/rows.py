"""Figures for each row: its residual, its leverage and its influence on the fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.source import Source
from lineal.data.splits.base import Holdout
from lineal.errors import counted
from lineal.inference.losses import HuberLoss, Loss
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import cells_for_products, reduce_in_pieces
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Note
from lineal.summary.block import Block

Result = TypeVar("Result")

FULL_LEVERAGE = 1 - 1e-10  # from here on, a row is fitted by a term of its own


@dataclass(frozen=True, slots=True)
class RowFigures:
    """Leverage and influence need exact least squares. A held-out row's last four are NaN."""

    positions: Integers
    actual: Floats
    fitted: Floats
    residual: Floats
    weights: Floats | None
    leverage: Floats | None = None
    studentized: Floats | None = None  # against the fit without that row
    cooks_distance: Floats | None = None
    weight: Floats | None = None  # the share of its weight that a Huber fit left to the row


@dataclass(frozen=True, slots=True)
class RowModel:
    """A fit as a pass over the rows needs it."""

    predictor: Predictor
    uncertainty: Uncertainty | None
    frequency: bool  # a weight counts rows, each of weight 1
    holdout: Holdout | None = None
    loss: Loss | None = None

    @property
    def known(self) -> Uncertainty:
        """The uncertainty, where the caller is sure that there is one."""
        assert self.uncertainty is not None
        return self.uncertainty

    def reduce(
        self,
        source: Source,
        work: Callable[[RowModel, Block], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        width = 1 if self.uncertainty is None else len(self.uncertainty.shift)
        cells = cells_for_products(width)
        return reduce_in_pieces(source, partial(work, self), merge, cells, width)

    def precisions(self, block: Block) -> Floats | float:
        return 1.0 if block.weights is None or self.frequency else block.weights

    def residual(self, block: Block) -> Floats:
        result: Floats = block.targets[:, 0] - self.predictor.predict(block)
        return result

    def leverage(self, block: Block) -> tuple[Floats, Floats]:
        """Each row's leverage, and the coordinates that it comes from."""
        coordinates, alone = self.known.coordinates(block, self.predictor)
        squares = np.einsum("ij,ij->i", coordinates, coordinates)
        squares += alone
        squares *= self.precisions(block)
        return squares, coordinates

    def figures(self, block: Block) -> RowFigures:
        actual, fitted = block.targets[:, 0].astype(np.float64), self.predictor.predict(block)
        residual = actual - fitted
        basics = (block.position_array(), actual, fitted, residual, block.weights)
        if isinstance(self.loss, HuberLoss):
            weight = self.loss.row_weights(actual, residual, block.weights)
            if self.holdout is not None:
                weight[self.holdout.holds(block)] = np.nan
            return RowFigures(*basics, weight=weight)
        if self.uncertainty is None or self.loss is not None:
            return RowFigures(*basics)
        leverage, df = self.leverage(block)[0], self.uncertainty.residual_df
        if self.holdout is not None:
            leverage[self.holdout.holds(block)] = np.nan
        with np.errstate(all="ignore"):
            room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
            internal = residual * np.sqrt(
                self.precisions(block) / (self.uncertainty.variance * room)
            )
            external = internal * np.sqrt((df - 1) / np.maximum(df - internal**2, 0))
            cooks_distance = internal**2 * leverage / room / self.uncertainty.rank
        return RowFigures(*basics, leverage, external, cooks_distance)


def full_leverage_notes(count: int) -> list[Note]:
    text = (
        f"{counted(count, 'row')} of leverage 1, such as the only one of its level: the fit passes "
        "through such a row whatever its value, and robust errors cannot see its noise."
    )
    return [Note(text)] if count else []
