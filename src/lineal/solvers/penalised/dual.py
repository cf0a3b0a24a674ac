"""Ridge and least squares on wide rows, through a matrix of rows by rows."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.penalised.objective import reciprocal
from lineal.solvers.penalised.problem import Rows

_SQUARING_LIMIT = 1e8  # the condition number up to which products of the rows are good enough
_RANK = 1e-14


def dual_coefs(problem: Rows, l2: Floats, alphas: Floats) -> Floats:
    """The ridge solutions for dense rows and positive alphas, as targets × alphas × terms."""
    free = np.flatnonzero(l2 == 0)
    scale = reciprocal(np.sqrt(l2 * problem.weight))
    matrix, targets = problem.matrix * scale, problem.targets
    if len(free):
        # Take the unpenalised columns out of the others and of the targets, and fit them last.
        per_spread = reciprocal(np.sqrt(problem.variances[free]))
        columns = problem.matrix[:, free] * per_spread
        inverse = np.linalg.pinv(columns, rtol=_RANK * len(free))
        matrix -= columns @ (inverse @ matrix)
        targets = targets - targets @ inverse.T @ columns.T
    coefs = _plain_ridge(matrix, targets, alphas) * scale
    if len(free):
        rest = problem.targets[:, None] - coefs @ problem.matrix.T
        coefs[..., free] = rest @ inverse.T * per_spread
    return coefs


def safe_to_square(matrix: Floats, alphas: Floats) -> bool:
    """Whether the products of the rows, plus any of the alphas, keep enough digits."""
    return bool(np.einsum("ij,ij", matrix, matrix) <= _SQUARING_LIMIT * alphas.min())


def _plain_ridge(matrix: Floats, targets: Floats, alphas: Floats) -> Floats:
    if not safe_to_square(matrix, alphas):
        # With the large columns first, the decomposition keeps the digits of the small ones.
        order = np.argsort(-np.einsum("ij,ij->j", matrix, matrix))
        right, sizes, left = np.linalg.svd(matrix.T[order], full_matrices=False)
        sizes[sizes < 1e-15 * sizes[0]] = 0
        gains = sizes / (sizes**2 + alphas[:, None])
        return np.asarray((targets @ left.T)[:, None] * gains @ right[np.argsort(order)].T)
    products = matrix @ matrix.T
    if len(alphas) == 1:
        products.flat[:: len(products) + 1] += alphas[0]
        return np.asarray((np.linalg.solve(products, targets.T).T @ matrix)[:, None])
    values, vectors = np.linalg.eigh(products)
    return np.asarray(
        (targets @ vectors)[:, None] / (values + alphas[:, None]) @ vectors.T @ matrix
    )


def shortest_solution(problem: Rows, single_precision: bool = False) -> tuple[Floats, Floats]:
    """Minimum-norm least squares for dense rows, as targets × terms, and the singular values.

    The rank, which is the number of those values, is judged on columns of equal size.
    """
    sizes = np.sqrt(problem.variances + problem.x_mean**2)
    right, values, left = np.linalg.svd((problem.matrix * reciprocal(sizes)).T, full_matrices=False)
    rounding = 2.0**-23 if single_precision else _RANK
    kept = values > rounding * np.sqrt(problem.weight * len(sizes))
    # The solutions are the b with rightᵀ·(sizes·b) = goals. Large rows go first, for accuracy.
    goals = problem.targets @ left[kept].T / values[kept]
    order = np.argsort(-sizes)
    basis, triangle = np.linalg.qr((right[:, kept] * sizes[:, None])[order])
    coefs = np.empty((len(goals), len(sizes)))
    coefs[:, order] = (basis @ np.linalg.solve(triangle.T, goals.T)).T
    return coefs, np.linalg.svd(triangle * values[kept], compute_uv=False)
