"""Sizes, groups of rivals and limits that several suites use."""

import numpy as np

K, M = 1_000, 1_000_000
TALL = {"5M × 8": (5 * M, 8), "1M × 32": (M, 32), "500k × 100": (500 * K, 100)}

# scikit-learn's LinearRegression is several times slower than these on large arrays.
QUICKEST = ("scikit_learn.cholesky", "intelex.fit", "polars_ds.fit")
ARRAY_PEERS = ("scikit_learn.fit", *QUICKEST)
FRAME_PEERS = ("scikit_learn.frame", "intelex.frame", "polars_ds.frame")
PANDAS, POLARS = ("scikit_learn.program",), ("polars_ds.program",)
MEMORY = {"most_megabytes": 600}


def float32(X):
    return X.astype(np.float32)
