"""True values beside their predictions: checking them, and walking them in cache-sized blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Numbers, as_numbers, position, require_aligned
from lineal.errors import LinealError, counted

Result = TypeVar("Result")

BLOCK_ROWS = 1 << 16
_TASK_ROWS = 8 * BLOCK_ROWS
_LIGHT_BITS, _HEAVY_BITS = np.array([1e-20, 1e20]).view(np.uint64).tolist()
# Programs written for scikit-learn match the first sentence.
_LOGARITHM_RULE = (
    "{} cannot be used when targets contain values less than or equal to -1. "
    "Logarithmic errors need values above -1."
)


class PairedValues(NamedTuple):
    """Arrays of one shape, flat for one output, with one weight a row if any."""

    actual: Numbers
    predicted: Numbers
    weights: Floats | None

    def take(self, rows: Any) -> PairedValues:
        weights = None if self.weights is None else self.weights[rows]
        return PairedValues(self.actual[rows], self.predicted[rows], weights)

    def outputs(self) -> list[PairedValues]:
        if self.actual.ndim == 1:
            return [self]
        columns = zip(self.actual.T, self.predicted.T, strict=True)
        return [PairedValues(actual, predicted, self.weights) for actual, predicted in columns]

    def errors(self) -> Floats:
        """A new array of actual minus predicted. Small integers do not wrap around."""
        errors: Floats = np.subtract(self.actual, self.predicted, dtype=np.float64)
        return errors

    def magnified(self) -> tuple[PairedValues, float]:
        """Scale up values whose squares would underflow. Return them and the factor used."""
        largest = max(float(np.abs(values).max()) for values in (self.actual, self.predicted))
        if not 0 < largest < 1e-100:
            return self, 1.0
        factor = 2.0**600
        return PairedValues(self.actual * factor, self.predicted * factor, self.weights), factor

    def weight(self) -> float:
        return len(self.actual) if self.weights is None else float(np.add.reduce(self.weights))

    def total(self, values: Floats) -> float:
        return float(np.add.reduce(values) if self.weights is None else self.weights.dot(values))

    def total_square(self, values: Floats) -> float:
        return float(values.dot(values if self.weights is None else values * self.weights))

    def map(self, work: Callable[[PairedValues], Result]) -> list[Result]:
        """`work` on each block, in order. The blocks do not depend on the number of threads."""
        rows = len(self.actual)
        if rows <= BLOCK_ROWS:
            return [work(self)]

        def task(first: int) -> list[Result]:
            starts = range(first, min(first + _TASK_ROWS, rows), BLOCK_ROWS)
            return [work(self.take(slice(start, start + BLOCK_ROWS))) for start in starts]

        tasks = threads.ordered_map(task, range(0, rows, _TASK_ROWS))
        return [result for results in tasks for result in results]

    def refuse(self, logarithmic: str | None = None) -> NoReturn:
        """Say why a result is not finite. Checking only now saves valid input a pass.

        `logarithmic` is the name of the metric, if that takes logarithms.
        """
        for name, values in (("y_true", self.actual), ("y_pred", self.predicted)):
            require(np.isfinite(values), values, name, "Metrics need finite numbers.")
            if logarithmic:
                require(values > -1, values, name, _LOGARITHM_RULE.format(logarithmic))
        raise LinealError("The errors are too large for float64. Use larger units.")


def read_pairs(y_true: Any, y_pred: Any, sample_weight: Any) -> PairedValues:
    """Check all but the values of `y_true` and `y_pred`, which `PairedValues.refuse` does."""
    actual, predicted = _read_values(y_true, "y_true"), _read_values(y_pred, "y_pred")
    if actual.shape != predicted.shape:
        axis, noun = (0, "row") if len(actual) != len(predicted) else (1, "output")
        first, second = ((*values.shape, 1)[axis] for values in (actual, predicted))
        raise LinealError(f"y_true has {counted(first, noun)}, but y_pred has {second:,}.")
    require_aligned(y_true, y_pred, sample_weight)
    if actual.ndim > 1:
        _require_same_order(y_true, y_pred)
    if sample_weight is None:
        return PairedValues(actual, predicted, None)
    weights = read_weights(sample_weight, "sample_weight", len(actual), relative=True)
    return PairedValues(actual, predicted, weights)


def read_weights(given: Any, name: str, count: int, relative: bool = False) -> Floats:
    """Check weights. If they are only `relative`, extreme ones are rescaled to avoid overflow."""
    weights = as_numbers(given, name).astype(np.float64, copy=False)
    if weights.shape != (count,):
        raise LinealError(f"{name} needs {counted(count, 'value')}, but has shape {weights.shape}.")
    # Read as unsigned integers, negative floats and NaN are larger than any valid weight, so one
    # maximum finds every kind of bad weight.
    if not _LIGHT_BITS < np.maximum.reduce(weights.view(np.uint64)) < _HEAVY_BITS:
        valid = np.isfinite(weights) & (weights >= 0)
        require(valid, weights, name, "Weights must be finite and not negative.")
        if not weights.any():
            raise LinealError(f"Every weight in {name} is zero.")
        if relative:
            return np.asarray(weights / weights.max())
    return weights


def _read_values(given: Any, name: str) -> Numbers:
    values = as_numbers(given, name)
    if values.ndim not in (1, 2):
        raise LinealError(f"{name} must have one or two dimensions, not {values.ndim}.")
    if not values.size:
        raise LinealError(f"{name} is empty.")
    return values[:, 0] if values.shape[1:] == (1,) else values


def _require_same_order(y_true: Any, y_pred: Any) -> None:
    first, second = (list(getattr(given, "columns", ())) for given in (y_true, y_pred))
    if all(isinstance(name, str) for name in first + second) and (
        first != second and set(first) == set(second)
    ):
        raise LinealError(
            "y_true and y_pred have the same columns in different orders. Reorder one, or pass "
            ".to_numpy() to pair them by position."
        )


def require(valid: Numbers, values: Numbers, name: str, rule: str) -> None:
    if not valid.all():
        index = np.unravel_index(np.argmin(valid), valid.shape)
        raise LinealError(f"{position(name, index)} is {values[index]}. {rule}")
