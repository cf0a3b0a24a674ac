"""The work that conjugate gradients repeat: one reading of a sparse matrix, and one step."""

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import REORDER, kernel


@kernel(frozenset({"contract"}))
def add_normal_product(
    starts: Integers, columns: Integers, values: Floats, vector: Floats, out: Floats
) -> None:
    """Add XᵀX·vector to `out` for the compressed rows X. The indices are unsigned."""
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        # Two sums, so that each addition need not wait for the one before.
        even, odd, one = 0.0, 0.0, np.uint64(1)
        for pair in range((last - first) >> one):
            at = first + pair + pair
            even += values[at] * vector[columns[at]]
            odd += values[at + one] * vector[columns[at + one]]
        if (last - first) & one:
            even += values[last - one] * vector[columns[last - one]]
        fitted = even + odd
        for k in range(first, last):
            out[columns[k]] += fitted * values[k]


@kernel(REORDER)
def conjugate_step(
    product: Floats,
    l2: Floats,
    scaling: Floats,
    gauge: Floats,
    coef: Floats,
    slope: Floats,
    direction: Floats,
) -> float:
    """Go to the minimum along `direction`, then turn it. `product` is the covariances times it.

    Gives the squared length of gauge·slope, or NaN if there is no minimum.
    """
    before, curvature = 0.0, 0.0
    for j in range(len(coef)):
        before += slope[j] * scaling[j] * slope[j]
        curvature += direction[j] * (product[j] + l2[j] * direction[j])
    if not curvature > 0.0:
        return np.nan
    length, after, size = before / curvature, 0.0, 0.0
    for j in range(len(coef)):
        coef[j] += length * direction[j]
        slope[j] -= length * (product[j] + l2[j] * direction[j])
        after += slope[j] * scaling[j] * slope[j]
        size += (gauge[j] * slope[j]) ** 2
    turn = after / before
    for j in range(len(coef)):
        direction[j] = scaling[j] * slope[j] + turn * direction[j]
    return size


@kernel()
def count_entries(indices: Integers, counts: Integers) -> None:
    """`np.bincount`, without its copy of the indices as int64."""
    for index in indices:
        counts[index] += 1


@kernel()
def transpose(
    by_column: tuple[Integers, Integers, Floats], places: Integers, columns: Integers, out: Floats
) -> None:
    """Copy compressed columns into rows that begin at `places`, which is used up."""
    starts, rows, values = by_column
    for column in range(len(starts) - 1):
        for k in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            place = np.uint64(places[rows[k]])
            places[rows[k]] += 1
            columns[place], out[place] = column, values[k]
