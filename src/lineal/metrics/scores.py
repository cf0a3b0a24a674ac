"""The public metrics. Each takes flat arrays, or one column an output."""

import math
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial, reduce
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineal.errors import LinealError, LinealWarning, listed
from lineal.metrics import totals
from lineal.metrics.median import median_error
from lineal.metrics.pairs import PairedValues, read_pairs, read_weights
from lineal.metrics.totals import ErrorTotals, Spread

_AVERAGES = ("uniform_average", "raw_values")
_VANISHING = 1e-250  # squares this small may have underflowed


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean size of the errors, in the target's units."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_each(pairs, partial(_mean, totals.absolute_total)), multioutput)


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean squared error, which least squares minimises."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_each(pairs, partial(_mean, totals.squared_total)), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The root of each output's mean squared error, in the target's units."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_each(pairs, _root_mean_square), multioutput)


def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean of |error| / |y_true|, as a fraction: 0.1 is ten per cent."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_each(pairs, partial(_mean, totals.relative_total)), multioutput)


def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean squared error of log(1 + y)."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_mean_squared_logs(pairs, "Mean Squared Logarithmic Error"), multioutput)


def root_mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The root of each output's mean squared error of log(1 + y)."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    means = _mean_squared_logs(pairs, "Root Mean Squared Logarithmic Error")
    return _combine([math.sqrt(mean) for mean in means], multioutput)


def median_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The size of the middle error, which outliers do not move."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _combine(_each(pairs, median_error), multioutput)


def mean_pinball_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    alpha: float = 0.5,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The loss that the quantile `alpha` minimises.

    A prediction costs `alpha` for each unit that it is too low, and `1 - alpha` if too high.
    """
    if not (isinstance(alpha, Real) and 0 <= alpha <= 1):
        raise LinealError(f"alpha must be a quantile from 0 to 1, like 0.9, not {alpha!r}.")
    pairs = read_pairs(y_true, y_pred, sample_weight)
    total = partial(totals.pinball_total, float(alpha))
    return _combine(_each(pairs, partial(_mean, total)), multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - MSE / variance. A constant `y_true` gives 1 or 0, unless `force_finite` is off."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    score = _explained(pairs, _squared_errors, multioutput, force_finite)
    if len(pairs.actual) == 1:
        _warn_of_single_row()
        return math.nan
    return score


def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Like R², but blind to a constant bias in the predictions."""
    pairs = read_pairs(y_true, y_pred, sample_weight)
    return _explained(pairs, _error_spread, multioutput, force_finite)


def max_error(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The size of the worst error, among the rows whose weight is not zero."""
    pairs = _one_output(read_pairs(y_true, y_pred, sample_weight), "max_error")
    (largest,) = _each(pairs, lambda one: float(reduce(np.maximum, one.map(totals.largest_error))))
    return largest


def summary(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> dict[str, float]:
    """Every metric but the median, from one pass, with NaN for those that are undefined."""
    pairs = _one_output(read_pairs(y_true, y_pred, sample_weight), "summary")
    figures = ErrorTotals.of(*pairs).summary()
    if not math.isfinite(figures["mse"]):
        pairs.refuse()
    return figures


def _warn_of_single_row() -> None:
    """Programs written for scikit-learn filter this warning by its class or its first words."""
    exceptions = sys.modules.get("sklearn.exceptions")
    category = _also(exceptions.UndefinedMetricWarning) if exceptions else LinealWarning
    message = "R^2 score is not well-defined with less than two samples. A single row gives NaN."
    warnings.warn(message, category, stacklevel=3)


@cache
def _also(category: type[Warning]) -> type[Warning]:
    return type(category.__name__, (LinealWarning, category), {})


def _one_output(pairs: PairedValues, metric: str) -> PairedValues:
    if pairs.actual.ndim > 1:
        raise LinealError(f"{metric} takes one output. Call it on each column.")
    return pairs


def _mean(total: Callable[[PairedValues], float], output: PairedValues) -> float:
    sums, weights = zip(*output.map(lambda block: (total(block), block.weight())), strict=True)
    return float(sum(sums) / sum(weights))


def _mean_squared_logs(pairs: PairedValues, name: str) -> list[float]:
    return _each(pairs, partial(_mean, totals.squared_log_total), logarithmic=name)


def _root_mean_square(output: PairedValues) -> float:
    if not (mean := _mean(totals.squared_total, output)) < _VANISHING:
        return math.sqrt(mean)
    larger, factor = output.magnified()
    return math.sqrt(_mean(totals.squared_total, larger)) / factor


@np.errstate(all="ignore")
def _each(
    pairs: PairedValues, metric: Callable[[PairedValues], float], logarithmic: str | None = None
) -> list[float]:
    scores = [metric(output) for output in pairs.outputs()]
    if not math.isfinite(sum(scores)):
        pairs.refuse(logarithmic)
    return scores


def _squared_errors(block: PairedValues) -> Spread:
    """The squared errors as a `Spread` of no weight, so that merging only adds them."""
    return Spread(squares=totals.squared_total(block))


def _error_spread(block: PairedValues) -> Spread:
    return Spread.of(block.errors(), block)


def _squares(output: PairedValues, unexplained: Callable[[PairedValues], Spread]) -> list[float]:
    """What is left unexplained, and what there was to explain."""
    blocks = output.map(lambda block: (unexplained(block), Spread.of(block.actual, block)))
    return [reduce(Spread.merge, parts).squares for parts in zip(*blocks, strict=True)]


@np.errstate(all="ignore")
def _explained(
    pairs: PairedValues,
    unexplained: Callable[[PairedValues], Spread],
    multioutput: Any,
    force_finite: bool,
) -> Any:
    scores, spreads = [], []
    for output in pairs.outputs():
        left, whole = _squares(output, unexplained)
        spreads.append(whole)
        if whole < _VANISHING:
            left, whole = _squares(output.magnified()[0], unexplained)
        if not math.isfinite(left + whole):
            pairs.refuse()
        constant = float(left == 0) if force_finite else -math.inf * left
        scores.append(1 - left / whole if whole else constant)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = spreads if any(spreads) else "uniform_average"
    return _combine(scores, multioutput, (*_AVERAGES, "variance_weighted"))


def _combine(scores: list[float], multioutput: Any, choices: tuple[str, ...] = _AVERAGES) -> Any:
    if not isinstance(multioutput, str):
        weights = read_weights(multioutput, "multioutput", len(scores), relative=True)
        return float(np.average(scores, weights=weights))
    if multioutput not in choices:
        raise LinealError(
            f"multioutput must be one weight an output, or one of {listed(choices)}, "
            f"not {multioutput!r}."
        )
    return np.array(scores) if multioutput == "raw_values" else sum(scores) / len(scores)
