"""Arrays for the kernels to store vectors in."""

import math

import numpy as np

from lineal.arrays import Floats

CACHE_LINE = 8  # numbers


def aligned_zeros(*shape: int) -> Floats:
    """They start on a cache line, since a store that straddles two stalls the next load."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE)
    skip = -(spare.ctypes.data // 8) % CACHE_LINE
    return spare[skip : skip + size].reshape(shape)
