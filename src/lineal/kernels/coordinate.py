"""Coordinate descent on compressed columns that are centred implicitly."""

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import REORDER, kernel


@kernel(REORDER)
def sweep(
    starts: Integers,
    rows: Integers,
    values: Floats,
    offset: Floats,
    squares: Floats,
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
    the sum of squares squares[j]. `residual` is kept without those offsets, and `total` is its
    product with the roots. `rows` is unsigned, which spares a test for negative indices.
    """
    largest = 0.0
    for j in chosen:
        places, column = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
        pull = 0.0
        for k in range(len(places)):
            pull += column[k] * residual[places[k]]
        pull += squares[j] * coef[j] - offset[j] * total
        new = 0.0
        if pull > l1[j]:
            new = (pull - l1[j]) / (squares[j] + l2[j])
        elif pull < -l1[j] and not positive:
            new = (pull + l1[j]) / (squares[j] + l2[j])
        move = new - coef[j]
        if move != 0.0:
            for k in range(len(places)):
                residual[places[k]] -= move * column[k]
            total -= move * offset[j] * weight
            coef[j] = new
            largest = max(largest, move * move * squares[j])
    return largest
