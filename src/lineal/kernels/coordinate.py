"""Coordinate descent on sparse columns, or sparse covariances, that are centred implicitly."""

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import REORDER, kernel


@kernel(REORDER)
def sweep(
    starts: Integers,
    rows: Integers,
    values: Floats,
    offset: Floats,
    variances: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    chosen: Integers,
    coef: Floats,
    residual: Floats,
    total: float,
    weight: float,
) -> float:
    """Minimise over each chosen coefficient in turn, and give the largest squared move of the fit.

    Column j stands for its stored values minus offset[j] times the roots of the weights, and has
    the variance variances[j]. `residual` is kept without those offsets, and `total` is its
    product with the roots. `rows` is unsigned, which spares a test for negative indices.
    """
    largest = 0.0
    for j in chosen:
        places, column = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
        pull = 0.0
        for k in range(len(places)):
            pull += column[k] * residual[places[k]]
        pull = (pull - offset[j] * total) / weight + variances[j] * coef[j]
        new = _shrunk(pull, l1[j], variances[j] + l2[j], positive)
        move = new - coef[j]
        if move != 0.0:
            for k in range(len(places)):
                residual[places[k]] -= move * column[k]
            total -= move * offset[j] * weight
            coef[j] = new
            largest = max(largest, move * move * variances[j])
    return largest


@kernel(REORDER)
def sweep_covariances(
    starts: Integers,
    others: Integers,
    values: Floats,
    offset: Floats,
    variances: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    chosen: Integers,
    coef: Floats,
    gradient: Floats,
    total: float,
) -> float:
    """The same sweep, on a sparse matrix of terms by terms less the outer product of `offset`.

    `gradient` is kept without the offset's part, and `total` is the product of `offset` and `coef`.
    """
    largest = 0.0
    for j in chosen:
        pull = gradient[j] + offset[j] * total + variances[j] * coef[j]
        new = _shrunk(pull, l1[j], variances[j] + l2[j], positive)
        move = new - coef[j]
        if move != 0.0:
            for k in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                gradient[others[k]] -= move * values[k]
            total += move * offset[j]
            coef[j] = new
            largest = max(largest, move * move * variances[j])
    return largest


@kernel()
def _shrunk(pull: float, l1: float, curvature: float, positive: bool) -> float:
    """The best value of one coefficient while the others stay."""
    if pull > l1:
        return (pull - l1) / curvature
    if pull < -l1 and not positive:
        return (pull + l1) / curvature
    return 0.0
