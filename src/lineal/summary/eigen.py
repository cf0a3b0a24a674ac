"""The eigenvalues and eigenvectors of a symmetric matrix."""

import numpy as np

from lineal.arrays import Floats


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """As `np.linalg.eigh`, whose method can fail where many eigenvalues are equal.

    Categories make them so. The older QR iteration is slower, but settles on such matrices too.
    """
    try:
        values, vectors = np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, driver="ev")
    return np.asarray(values, np.float64), np.asarray(vectors, np.float64)
