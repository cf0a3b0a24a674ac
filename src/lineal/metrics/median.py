"""The exact median error, without sorting or even storing all the errors."""

import math

import numpy as np

from lineal.arrays import Floats
from lineal.metrics.pairs import BLOCK_ROWS, PairedValues
from lineal.metrics.totals import absolute_errors

_SAMPLE = 1 << 15
_MARGIN = 0.011  # four standard errors of the sample median's rank


def median_error(pairs: PairedValues) -> float:
    """A sample brackets the median, and one pass keeps only the errors inside the bracket."""
    rows, half = len(pairs.actual), pairs.weight() / 2
    if rows > 4 * BLOCK_ROWS:
        sample = pairs.take(np.sort(np.random.default_rng(0).integers(rows, size=_SAMPLE)))
        low, high = (
            _cut(absolute_errors(sample), sample.weights, share * sample.weight())
            for share in (0.5 - _MARGIN, 0.5 + _MARGIN)
        )
        below, inside, weights = zip(*pairs.map(lambda b: _bracket(b, low, high)), strict=True)
        kept = None if pairs.weights is None else np.concatenate(weights)
        median = _cut(np.concatenate(inside), kept, half - sum(below))
        if not math.isnan(median):
            return median
    errors = absolute_errors(pairs)
    return _cut(errors, pairs.weights, half) if np.maximum.reduce(errors) < math.inf else math.nan


def _bracket(block: PairedValues, low: float, high: float) -> tuple[float, Floats, Floats | None]:
    """The weight of the errors under `low`, and the errors up to `high` with their weights."""
    errors = absolute_errors(block)
    under = errors < low
    inside = np.flatnonzero((errors <= high) ^ under)
    if not np.maximum.reduce(errors) < math.inf:
        return math.nan, errors[:0], errors[:0]
    if block.weights is None:
        return float(np.count_nonzero(under)), errors[inside], None
    return float(block.weights @ under), errors[inside], block.weights[inside]


def _cut(errors: Floats, weights: Floats | None, weight: float) -> float:
    """The error with this much weight below it, midway if between two, or NaN if outside.

    It may reorder `errors`.
    """
    if weights is None:
        if not 0 < weight < len(errors):
            return math.nan
        upper = int(weight)
        errors.partition(upper)
        first = np.maximum.reduce(errors[:upper]) if upper == weight else errors[upper]
        return (float(first) + float(errors[upper])) / 2
    order = errors.argsort()
    reached = weights[order].cumsum()
    # Ten weights of 0.1 must split as ten of 1 do, whatever their sum's rounding.
    slack = 1e-12 * weight
    lower, upper = reached.searchsorted((weight - slack, weight + slack))
    if not weight > 0 or upper == len(errors):
        return math.nan
    return (float(errors[order[lower]]) + float(errors[order[upper]])) / 2
