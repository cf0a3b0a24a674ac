"""Cross-products for each of many groups, in one walk over the rows."""

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel


@kernel()
def accumulate(
    columns: Floats, weights: Floats, codes: Integers, rows: Integers, shift: Floats, sums: Floats
) -> None:
    """Add each row's `[1, columns] - shift` products to the lower triangle of its group's `sums`.

    A group's first row becomes its shift. `weights` is empty where all are 1.
    """
    size = np.uint64(len(columns) + 1)
    one = np.uint64(1)
    shifted = np.ones(size)
    for row in range(len(codes)):
        group = np.uint64(codes[row])
        weight = weights[row] if len(weights) else 1.0
        if rows[group] == 0:
            for j in range(one, size):
                shift[group, j] = columns[j - one, row]
        rows[group] += 1
        sums[group, 0, 0] += weight
        for i in range(one, size):
            shifted[i] = columns[i - one, row] - shift[group, i]
            weighted = weight * shifted[i]
            for j in range(i + one):
                sums[group, i, j] += weighted * shifted[j]


@kernel()
def merge(
    places: Integers,
    more_rows: Integers,
    more_shift: Floats,
    more_sums: Floats,
    rows: Integers,
    shift: Floats,
    sums: Floats,
) -> None:
    """Move each of the `more` groups to the shift of the group at its place, and add it there."""
    size = shift.shape[1]
    for more, group in enumerate(places):
        if rows[group] == 0:
            for j in range(size):
                shift[group, j] = more_shift[more, j]
        rows[group] += more_rows[more]
        weight = more_sums[more, 0, 0]
        for i in range(size):
            by_i = more_shift[more, i] - shift[group, i]
            moved_sum = more_sums[more, i, 0] + by_i * weight
            for j in range(i + 1):
                by_j = more_shift[more, j] - shift[group, j]
                change = by_i * more_sums[more, j, 0] + by_j * moved_sum
                sums[group, i, j] += more_sums[more, i, j] + change
