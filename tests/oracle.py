"""Least squares in exact rational arithmetic."""

from fractions import Fraction

import numpy as np


def exact_least_squares(X, y, weights=None, intercept=True):
    """The coefficients (intercept first), their classical standard errors, and the MSE."""
    rows = [[1] * intercept + [Fraction(v) for v in row] for row in np.asarray(X).tolist()]
    y = [Fraction(v) for v in np.asarray(y).tolist()]
    w = [1] * len(y) if weights is None else [Fraction(v) for v in np.asarray(weights).tolist()]
    size = len(rows[0])
    columns = [*zip(*rows, strict=True), y]

    def dot(i, j):
        return Fraction(sum(k * a * b for k, a, b in zip(w, columns[i], columns[j], strict=True)))

    system = [
        [dot(i, j) for j in range(size + 1)] + [Fraction(i == j) for j in range(size)]
        for i in range(size)
    ]
    for i in range(size):
        system[i] = [v / system[i][i] for v in system[i]]
        for k in range(size):
            if k != i:
                system[k] = [
                    a - system[k][i] * b for a, b in zip(system[k], system[i], strict=True)
                ]
    coef = [system[i][size] for i in range(size)]
    residual = dot(size, size) - sum(c * dot(i, size) for i, c in enumerate(coef))
    variance = residual / max(sum(k > 0 for k in w) - size, 1)
    errors = [float(variance * system[i][size + 1 + i]) ** 0.5 for i in range(size)]
    return np.array([float(c) for c in coef]), np.array(errors), float(residual / sum(w))


def standardised_error(coef, truth, X):
    """The largest error over the largest coefficient, with every column at unit spread."""
    spread = np.asarray(X, float).std(axis=0)
    return np.abs((coef - truth) * spread).max() / np.abs(truth * spread).max()


def conditioned(rng, rows, columns, condition):
    """Columns of about unit spread with the given condition number."""
    left = np.linalg.qr(rng.standard_normal((rows, columns)))[0]
    right = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    X = left * np.geomspace(1, 1 / condition, columns) @ right
    return X / X.std(axis=0)
