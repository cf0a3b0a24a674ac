"""A weighted quantile of values in memory, without interpolation."""

import numpy as np

from lineal.arrays import Floats

SLACK = 1e-13  # ten weights of 0.1 must split as ten of 1 do, whatever their sum's rounding


def quantile_range_of(
    values: Floats, weights: Floats | None, share: float, may_reorder: bool = False
) -> tuple[float, float]:
    """The least and the greatest value that has this share of the weight on its lower side.

    A share outside [0, 1] gives the nearer end.
    """
    last, shares = len(values) - 1, (share * (1 - SLACK), share * (1 + SLACK))
    if weights is None:
        lower, upper = (min(max(int(share * len(values)), 0), last) for share in shares)
        ordered = values if may_reorder else values.copy()
        ordered.partition(upper)
        least = ordered[:upper].max() if lower < upper else ordered[upper]
        return float(least), float(ordered[upper])
    order = values.argsort()
    reached = weights[order].cumsum()
    places = reached.searchsorted(np.multiply(shares, reached[-1]))
    least, greatest = values[order[np.minimum(places, last)]].tolist()
    return least, greatest
