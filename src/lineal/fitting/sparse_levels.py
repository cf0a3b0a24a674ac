"""The covariances of categories with many levels, from the sums that a summary keeps for them."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.problem import Covariances, SparseCovariances
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import level_terms
from lineal.summary.summary import Summary


def with_sparse_levels(
    numeric: Covariances, summary: Summary, layout: Layout, intercept: bool
) -> SparseCovariances:
    """Add the levels to the covariances of the numeric terms. Their size ignores the row count."""
    from scipy.sparse import csr_array

    count, weight, numbers = len(layout.terms), summary.weight, np.array(layout.numbers, np.intp)
    # Each of these has a spare last entry, for reference levels.
    offset, xy = np.zeros(count + 1), np.zeros((count + 1, summary.targets))
    xy[numbers] = numeric.xy
    entries = [_entries(numbers[:, None], numbers, numeric.xx)]

    def add_both_ways(left: Integers, right: Integers, values: Floats) -> None:
        entries.extend([_entries(left, right, values), _entries(right, left, values)])

    # A level is left uncentred. That changes no product with a centred column.
    centre = np.append(numeric.x_mean, numeric.y_mean) - summary.shift[1:]
    if intercept:
        centre = summary.products.high[0, 1:] / weight  # the same, but with all its digits
    factors = level_terms(summary, layout)
    for terms, level in zip(factors, summary.levels, strict=True):
        sums = level.sums.high / weight
        products = sums[:, 1:] - sums[:, :1] * centre
        offset[terms], xy[terms] = sums[:, 0] * intercept, products[:, len(numbers) :]
        entries.append(_entries(terms, terms, level.squares.high / weight))
        add_both_ways(
            terms[:, None], numbers, products[:, : len(numbers)] * (numeric.variances > 0)
        )
    for (i, j), crossing in summary.crossings.items():
        left, right = factors[i][crossing.left], factors[j][crossing.right]
        add_both_ways(left, right, crossing.sums.high / weight)

    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    x_mean = offset[:-1].copy()
    x_mean[numbers] = numeric.x_mean
    complete = [
        terms
        for terms, level in zip(factors, summary.levels, strict=True)
        if intercept and level.plain and len(terms) > 1 and REFERENCE not in terms
    ]
    xx = csr_array((values, (rows, columns)), shape=(count, count))
    return SparseCovariances(
        weight, x_mean, numeric.y_mean, xx, xy[:-1], numeric.y_variances, offset[:-1], complete
    )


def _entries(
    rows: Integers, columns: Integers, values: Floats
) -> tuple[Integers, Integers, Floats]:
    """Broadcast and flatten, and leave out the reference levels."""
    rows, columns = np.broadcast_arrays(rows, columns)
    kept = (rows != REFERENCE) & (columns != REFERENCE)
    return rows[kept].astype(np.int32), columns[kept].astype(np.int32), values[kept]
