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

    count, weight, levels = len(layout.terms), summary.weight, summary.levels
    numbers, terms = np.array(layout.numbers, np.intp), level_terms(summary, layout)
    # Centring the numbers and the targets is enough to centre their products with a level.
    centre = summary.products.high[0, 1:] / weight if intercept else -summary.shift[1:]
    sums = levels.sums.high / weight
    with_numbers, with_targets = np.hsplit(sums[:, 1:] - sums[:, :1] * centre, [len(numbers)])
    upper = [
        _entries(terms[:, None], numbers, with_numbers * (numeric.variances > 0)),
        _entries(
            terms[levels.pairs.left], terms[levels.pairs.right], levels.pairs.sums.high / weight
        ),
    ]
    lower = [(columns, rows, values) for rows, columns, values in upper]
    diagonal = [
        _entries(numbers[:, None], numbers, numeric.xx),
        _entries(terms, terms, levels.squares.high / weight),
    ]
    rows, columns, values = map(np.concatenate, zip(*upper, *lower, *diagonal, strict=True))
    xx = csr_array((values, (rows, columns)), shape=(count, count))

    # These have a spare last entry, for the reference levels.
    offset, xy = np.zeros(count + 1), np.zeros((count + 1, summary.targets))
    offset[terms], xy[terms], xy[numbers] = sums[:, 0] * intercept, with_targets, numeric.xy
    x_mean = offset[:-1].copy()
    x_mean[numbers] = numeric.x_mean
    complete = [
        own
        for own, plain in zip(np.split(terms, levels.starts[1:-1]), levels.plain, strict=True)
        if intercept and plain and len(own) > 1 and REFERENCE not in own
    ]
    return SparseCovariances(
        weight,
        x_mean,
        numeric.y_mean,
        xx,
        xy[:-1],
        numeric.y_variances,
        offset[:-1],
        numbers,
        complete,
    )


def _entries(
    rows: Integers, columns: Integers, values: Floats
) -> tuple[Integers, Integers, Floats]:
    """Broadcast and flatten, and leave out the reference levels."""
    rows, columns = np.broadcast_arrays(rows, columns)
    kept = (rows != REFERENCE) & (columns != REFERENCE)
    return rows[kept].astype(np.int32), columns[kept].astype(np.int32), values[kept]
