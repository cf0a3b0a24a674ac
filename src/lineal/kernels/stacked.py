"""Least squares for each of many small problems, where a call to LAPACK would cost more."""

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel


@kernel(allocates=False)
def take_out_cells(groups: Integers, sums: Floats, products: Floats) -> None:
    """Take from each group's products, which lack the constant, what its cells' means explain."""
    for cell, group in enumerate(groups):
        for i in range(products.shape[1]):
            mean = sums[cell, 1 + i] / sums[cell, 0]
            for j in range(products.shape[1]):
                products[group, i, j] -= mean * sums[cell, 1 + j]


@kernel()
def solve_each(products: Floats, whiteners: Floats, inverses: Floats, coef: Floats) -> Floats:
    """Regress each problem's last column on the others, and give the residual sums of squares.

    The three outputs come as zeros. A whitener is the transposed inverse of the Cholesky factor,
    so it is upper triangular. A singular problem gets NaN, where LAPACK would raise.
    """
    size, residuals = products.shape[1] - 1, np.empty(len(products))
    along = np.empty(size)
    for k in range(len(products)):
        residuals[k] = products[k, size, size]
        for j in range(size):
            # Take from column j its part along each earlier direction, and scale what is left.
            left = products[k, j, j]
            for i in range(j):
                along[i] = 0.0
                for m in range(i + 1):
                    along[i] += products[k, j, m] * whiteners[k, m, i]
                left -= along[i] * along[i]
            whiteners[k, j, j] = scale = 1 / np.sqrt(left)
            projection = products[k, size, j] * scale
            for m in range(j):
                total = 0.0
                for i in range(m, j):
                    total += whiteners[k, m, i] * along[i]
                whiteners[k, m, j] = -total * scale
                projection += products[k, size, m] * whiteners[k, m, j]
            residuals[k] -= projection * projection
            for m in range(j + 1):
                coef[k, m] += whiteners[k, m, j] * projection
                for i in range(j + 1):
                    inverses[k, m, i] += whiteners[k, m, j] * whiteners[k, i, j]
    return residuals


@kernel(allocates=False)
def whitened_squares(groups: Integers, rows: Floats, whiteners: Floats, out: Floats) -> None:
    """The squared norm of each row times its group's whitener."""
    for row, group in enumerate(groups):
        out[row] = 0.0
        for j in range(whiteners.shape[2]):
            coordinate = 0.0
            for i in range(j + 1):
                coordinate += rows[row, i] * whiteners[group, i, j]
            out[row] += coordinate * coordinate
