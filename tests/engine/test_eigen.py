"""Whether NumPy's method fails depends on the processor's rounding, so here it is made to."""

import numpy as np

from lineal.summary.eigen import eigen


def test_another_method_takes_over_where_the_first_does_not_converge(rng, monkeypatch):
    def fail(matrix):
        raise np.linalg.LinAlgError("Eigenvalues did not converge")

    basis, spectrum = np.linalg.qr(rng.normal(size=(6, 6)))[0], [1, 2, 5, 5, 5, 5]
    matrix = basis * spectrum @ basis.T
    monkeypatch.setattr(np.linalg, "eigh", fail)
    values, vectors = eigen(matrix)
    np.testing.assert_allclose(values, spectrum)
    np.testing.assert_allclose(vectors * values @ vectors.T, matrix, atol=1e-13)
