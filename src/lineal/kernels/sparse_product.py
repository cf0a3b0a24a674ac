"""The product that conjugate gradients repeat, in one reading of a sparse matrix."""

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel


@kernel(frozenset({"contract"}))
def add_normal_product(
    starts: Integers, columns: Integers, values: Floats, vector: Floats, out: Floats
) -> None:
    """Add XᵀX·vector to `out` for the compressed rows X. The indices are unsigned."""
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        fitted = 0.0
        for k in range(first, last):
            fitted += values[k] * vector[columns[k]]
        for k in range(first, last):
            out[columns[k]] += fitted * values[k]
