"""Judges of fitted values, which are the same however a library codes its categories.

The answer of a fit is a function that gives those values, so that predicting is not timed.
"""

import numpy as np

from benchmarks.accuracy import digits

HUBER_K = 1.345


def plane(problem, coefficients):
    """The answer of a fit that gave coefficients, with the intercept first."""
    return lambda: coefficients[0] + problem.X @ np.asarray(coefficients[1:])


def basis(X):
    """Orthonormal columns that span X's and a constant, even if some of X's are aliased."""
    centred = X - X.mean(axis=0)
    scaled = np.column_stack([np.ones(len(X)), centred[:, np.ptp(X, axis=0) > 0]])
    vectors, values, _ = np.linalg.svd(scaled / np.linalg.norm(scaled, axis=0), False)
    return vectors[:, values > 1e-11 * values[0]]


def exact(table, answer, **_):
    return predictions(table, answer())


def predictions(table, answer):
    return digits(answer, table.least_squares[: len(answer)])


def mse(table, answer):
    return digits(answer, np.mean((table.y - table.least_squares) ** 2))


def explained(table, answer, **_):
    """For fits that each choose their own penalty."""
    return f"R² {1 - np.mean((table.y - answer()) ** 2) / table.y.var():.4f}"


def mae(problem, answer, **_):
    return f"MAE {np.abs(problem.y - answer()).mean():.12g}"


def huber(problem, answer, **_):
    """Against Huber's own iteration, with the scale of MASS::rlm, run until it settles."""
    vectors, fitted = basis(problem.X), np.zeros(len(problem.y))
    pulls = problem.y
    for _ in range(1_000):
        step = vectors @ (pulls @ vectors)
        fitted += step
        if np.abs(step).max() < 1e-14 * np.abs(fitted).max():
            break
        residuals = problem.y - fitted
        limit = HUBER_K * np.median(np.abs(residuals)) / 0.6745
        pulls = residuals.clip(-limit, limit)
    return digits(answer(), fitted)


LOSSES = {"mae": mae, "huber": huber}
