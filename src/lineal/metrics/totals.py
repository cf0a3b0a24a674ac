"""Sums over a block of rows, and how they merge. A bad value makes its sums NaN or infinite."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from lineal.arrays import Floats, Numbers
from lineal.metrics.pairs import PairedValues

_EPSILON = float(np.finfo(np.float64).eps)


def absolute_errors(block: PairedValues) -> Floats:
    errors = block.errors()
    return np.abs(errors, out=errors)


def absolute_total(block: PairedValues) -> float:
    return block.total(absolute_errors(block))


def squared_total(block: PairedValues) -> float:
    return block.total_square(block.errors())


def pinball_total(quantile: float, block: PairedValues) -> float:
    errors = block.errors()
    too_high = errors * (quantile - 1)
    errors *= quantile
    return block.total(np.maximum(errors, too_high, out=errors))


def relative_total(block: PairedValues, errors: Floats | None = None) -> float:
    """As in scikit-learn, an actual value of zero counts as machine epsilon."""
    errors = absolute_errors(block) if errors is None else errors
    sizes = np.abs(block.actual, dtype=np.float64)
    if np.minimum.reduce(sizes) < _EPSILON:
        np.maximum(sizes, _EPSILON, out=sizes)
    return block.total(np.divide(errors, sizes, out=sizes))


def squared_log_total(block: PairedValues, errors: Floats | None = None) -> float:
    # |log(1 + a) - log(1 + b)| = log1p(|a - b| / (1 + min(a, b))), which does not cancel.
    lower = np.minimum(block.actual, block.predicted, dtype=np.float64)
    lower += 1
    if not np.minimum.reduce(lower) > 0:
        return math.nan
    ratios = np.divide(absolute_errors(block) if errors is None else errors, lower, out=lower)
    return block.total_square(np.log1p(ratios, out=ratios))


def largest_error(block: PairedValues, errors: Floats | None = None) -> float:
    errors = absolute_errors(block) if errors is None else errors
    if block.weights is not None:
        errors = errors * (block.weights > 0)
    return float(np.maximum.reduce(errors))


class Spread(NamedTuple):
    """A sum of squares about a mean. The mean is kept as `shift + offset`, to keep its digits."""

    weight: float = 0.0
    shift: float = 0.0
    offset: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Numbers, block: PairedValues) -> Spread:
        # Subtracting the heaviest row's value avoids cancellation, and makes a constant exactly 0.
        shift = float(values[0 if block.weights is None else block.weights.argmax()])
        shifted = np.subtract(values, shift, dtype=np.float64)
        weight, total = block.weight(), block.total(shifted)
        offset = total / weight if weight else total
        return cls(weight, shift, offset, block.total_square(shifted) - total * offset)

    def merge(self, other: Spread) -> Spread:
        if not (self.weight and other.weight):
            heavier = self if self.weight else other
            return heavier._replace(squares=self.squares + other.squares)
        weight = self.weight + other.weight
        apart = (other.shift - self.shift) + (other.offset - self.offset)
        moved = apart * (other.weight / weight)
        squares = self.squares + other.squares + apart * moved * self.weight
        return Spread(weight, self.shift, self.offset + moved, squares)


@dataclass(frozen=True, slots=True)
class ErrorTotals:
    """The sums from which every metric but the median follows. The default holds no rows."""

    rows: int = 0
    actual: Spread = Spread()  # noqa: RUF009 (a tuple)
    errors: Spread = Spread()  # noqa: RUF009
    absolute: float = 0.0
    squared: float = 0.0
    relative: float = 0.0
    squared_log: float = 0.0
    largest: float = 0.0

    @classmethod
    def of(
        cls, y_true: Numbers, y_pred: Numbers, weights: Floats | None = None, ratios: bool = True
    ) -> ErrorTotals:
        """From flat arrays of one length, which are not checked and may be empty.

        Without `ratios`, the costly percentage and logarithmic errors are NaN.
        """
        if not len(y_true):
            return cls()
        with np.errstate(all="ignore"):
            return reduce(
                cls.merge,
                PairedValues(y_true, y_pred, weights).map(partial(cls._of_block, ratios=ratios)),
            )

    @classmethod
    def _of_block(cls, block: PairedValues, ratios: bool = True) -> ErrorTotals:
        rows = len(block.actual) if block.weights is None else int(np.count_nonzero(block.weights))
        errors = block.errors()
        spread = Spread.of(errors, block)
        np.abs(errors, out=errors)  # which the rest share, so that none has to find them again
        return cls(
            rows,
            Spread.of(block.actual, block),
            spread,
            block.total(errors),
            block.total_square(errors),
            relative_total(block, errors) if ratios else math.nan,
            squared_log_total(block, errors) if ratios else math.nan,
            largest_error(block, errors),
        )

    def merge(self, other: ErrorTotals) -> ErrorTotals:
        return ErrorTotals(
            self.rows + other.rows,
            self.actual.merge(other.actual),
            self.errors.merge(other.errors),
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.relative + other.relative,
            self.squared_log + other.squared_log,
            float(np.maximum(self.largest, other.largest)),
        )

    def summary(self) -> dict[str, float]:
        """The metrics, NaN where undefined. `bias` is how much too high the predictions are."""
        weight, spread = self.actual.weight or math.nan, self.actual.squares or math.nan
        return {
            "rows": self.rows,
            "mae": self.absolute / weight,
            "mse": self.squared / weight,
            "rmse": math.sqrt(self.squared / weight),
            "r2": 1 - self.squared / spread,
            "explained_variance": 1 - self.errors.squares / spread,
            "max_error": self.largest if self.rows else math.nan,
            "mape": self.relative / weight,
            "msle": self.squared_log / weight,
            "rmsle": math.sqrt(self.squared_log / weight),
            "bias": 0.0 - self.errors.shift - self.errors.offset if self.rows else math.nan,
        }
