"""The kernel for a few columns, on the shapes where its vectors and panels end."""

import numpy as np
import pytest

from lineal.summary import products
from lineal.summary.block import Block


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("width", range(6))
@pytest.mark.parametrize("spare", [0, 1, 4])
def test_whole_numbers_are_summed_exactly_by_kernel(rng, dtype, width, spare):
    for rows in (1, 7, 8, 9, 255, 256, 257, 8192, 8201):
        table = rng.integers(-99, 99, (rows, width + spare)).astype(dtype)
        table[:, width:] = np.nan  # The kernel loads the neighbours, but must not use them.
        X, y = table[:, :width], rng.integers(-99, 99, (rows, 1)).astype(float)
        shift, weights = np.append(0, rng.integers(-9, 9, width + 1)) * 1.0, y[:, 0] ** 2
        columns = np.c_[np.ones(rows), X, y] - shift
        found = products.by_kernel(Block(X, y, range(rows)), shift)
        np.testing.assert_array_equal(found.high, columns.T @ columns)
        found = products.by_kernel(Block(X, y, range(rows), weights), shift)
        np.testing.assert_array_equal(found.high, columns.T * weights @ columns)
