"""The losses other than the squared error, as a model is scored by them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from lineal.arrays import Floats
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import score_block
from lineal.metrics.totals import ErrorTotals
from lineal.solvers.huber.loss import CORNER, sizes_of, total_loss
from lineal.summary.block import Block


@dataclass(frozen=True, slots=True)
class PinballLoss:
    key: ClassVar[str] = "mean_pinball_loss"

    quantile: float

    def total(self, residuals: Floats, weights: Floats | None) -> float:
        forces = self.quantile - (residuals < 0)
        return float(residuals @ (forces if weights is None else forces * weights))


@dataclass(frozen=True, slots=True)
class HuberLoss:
    key: ClassVar[str] = "mean_huber_loss"

    scale: float
    frequency: bool

    def total(self, residuals: Floats, weights: Floats | None) -> float:
        sizes = sizes_of(residuals, weights, self.frequency)
        return total_loss(sizes, weights if self.frequency else None, self.scale)

    def row_weights(self, actual: Floats, residuals: Floats, weights: Floats | None) -> Floats:
        """Each row's weight in the final least squares: 1 up to the corner, and then falling."""
        if not self.scale:  # the rows on the plane keep all of the weight
            rounding = 1e-10 * (np.abs(actual) + np.abs(actual).mean()) if len(actual) else 0
            return np.asarray(np.abs(residuals) <= rounding, np.float64)
        corner = CORNER * self.scale
        return corner / np.maximum(sizes_of(residuals, weights, self.frequency), corner)


Loss: TypeAlias = PinballLoss | HuberLoss


@dataclass(frozen=True, slots=True)
class LossScore:
    """A plane's usual errors on some rows, and the total of its own loss if it has one."""

    totals: ErrorTotals
    unseen_rows: int
    losses: Mapping[str, float]

    @staticmethod
    def of(
        predictor: Predictor,
        loss: Loss | None,
        block: Block,
        unseen: str = "average",
        rescale: Callable[[Floats], Floats] | None = None,
        ratios: bool = False,
    ) -> LossScore:
        score, losses = score_block(predictor, unseen, rescale, block, ratios), {}
        if loss is not None:
            block = block.where(~predictor.unseen_rows(block)) if unseen == "missing" else block
            residuals = block.targets[:, 0] - predictor.predict(block, unseen)
            losses[loss.key] = loss.total(residuals, block.weights)
        return LossScore(score.totals, score.unseen_rows, losses)

    def merge(self, other: LossScore) -> LossScore:
        losses = {key: total + other.losses[key] for key, total in self.losses.items()}
        return LossScore(
            self.totals.merge(other.totals), self.unseen_rows + other.unseen_rows, losses
        )

    def means(self) -> dict[str, float]:
        weight = self.totals.actual.weight or np.nan
        return {key: total / weight for key, total in self.losses.items()}


def loss_of(stats: Mapping[str, Any], frequency: bool) -> Loss | None:
    """The loss that a model with these statistics minimised, or None for the squared error."""
    if "loss" not in stats:
        return None
    if stats["loss"] == "huber":
        return HuberLoss(float(stats["scale"]), frequency)
    return PinballLoss(float(stats["quantile"]))
