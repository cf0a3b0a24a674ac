"""Ridge and least squares on wide rows, through a matrix of rows by rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, SINGLE_ROUNDING, Floats
from lineal.solvers.penalised.objective import reciprocal
from lineal.solvers.penalised.problem import CentredRows
from lineal.summary.eigen import eigen

_SQUARING_LIMIT = 1e7  # the condition number up to which products of the rows are good enough


@dataclass(frozen=True, slots=True)
class RowSpectrum:
    """The eigenvalues and vectors of the rows' products, without the intercept's direction."""

    values: Floats  # falling
    vectors: Floats

    @classmethod
    def of(cls, problem: CentredRows, precise: bool = False) -> RowSpectrum:
        # Centring gives the intercept's direction an eigenvalue of zero, where it could mix with
        # others. One more column makes it the largest, so that it is easy to drop.
        lead = problem.roots * np.sqrt(2 * problem.variances.sum() or 1.0) * problem.intercept
        if precise:
            stacked = np.vstack([lead, problem.matrix.T[np.argsort(-problem.variances)]])
            _, sizes, vectors = np.linalg.svd(np.linalg.qr(stacked, mode="r"))
            values, vectors = np.pad(sizes**2, (0, len(lead) - len(sizes))), vectors.T
        else:
            values, vectors = eigen(problem.row_products + np.outer(lead, lead))
            values, vectors = values[::-1].clip(0), np.ascontiguousarray(vectors[:, ::-1])
        return cls(values[int(problem.intercept) :], vectors[:, int(problem.intercept) :])

    def keeps_digits(self, penalties: Floats) -> bool:
        values = self.values
        return bool(len(values) and values.sum() < _SQUARING_LIMIT * (values[-1] + penalties.min()))

    def multipliers(self, targets: Floats, penalties: Floats) -> Floats:
        """Each solution is a weighted sum of rows. Give the weights: targets × penalties × rows."""
        coordinates = (targets @ self.vectors)[:, None] / (self.values + penalties[:, None])
        return coordinates @ self.vectors.T


def dual_coefs(problem: CentredRows, l2: Floats, alphas: Floats) -> Floats:
    """The ridge solutions for dense rows and positive alphas, as targets × alphas × terms."""
    if (l2 == l2[0]).all():
        return _plain_ridge(problem, alphas * l2[0] * problem.weight)
    free = np.flatnonzero(l2 == 0)
    scale = reciprocal(np.sqrt(l2 * problem.weight))
    matrix, targets = problem.matrix * scale, problem.targets
    if len(free):
        # Take the unpenalised columns out of the others and of the targets, and fit them last.
        per_spread = reciprocal(np.sqrt(problem.variances[free]))
        columns = problem.matrix[:, free] * per_spread
        inverse = np.linalg.pinv(columns, rtol=DOUBLE_ROUNDING * len(free))
        matrix -= columns @ (inverse @ matrix)
        targets = targets - targets @ inverse.T @ columns.T
    coefs = _plain_ridge(replace(problem, matrix=matrix, targets=targets), alphas) * scale
    if len(free):
        rest = problem.targets[:, None] - coefs @ problem.matrix.T
        coefs[..., free] = rest @ inverse.T * per_spread
    return coefs


def _plain_ridge(problem: CentredRows, penalties: Floats) -> Floats:
    """Minimise the sum of squares plus each penalty times ‖b‖²."""
    matrix, targets, products = problem.matrix, problem.targets, problem.row_products
    if len(penalties) == 1 and products.trace() < _SQUARING_LIMIT * penalties[0]:
        system = products + penalties[0] * np.eye(len(products))
        return np.asarray((np.linalg.solve(system, targets.T).T @ matrix)[:, None])
    spectrum = RowSpectrum.of(problem)
    if spectrum.keeps_digits(penalties):
        return np.asarray(spectrum.multipliers(targets, penalties) @ matrix)
    # With the large columns first, the decomposition keeps the digits of the small ones.
    order = np.argsort(-problem.variances)
    right, sizes, left = np.linalg.svd(matrix.T[order], full_matrices=False)
    sizes[sizes < 1e-15 * sizes[0]] = 0
    gains = sizes / (sizes**2 + penalties[:, None])
    return np.asarray((targets @ left.T)[:, None] * gains @ right[np.argsort(order)].T)


def shortest_solution(
    problem: CentredRows, single_precision: bool = False
) -> tuple[Floats, Floats]:
    """Minimum-norm least squares for dense rows, as targets × terms, and the singular values.

    The rank, which is the number of those values, is judged on columns of equal size.
    """
    spectrum = RowSpectrum.of(problem)
    if spectrum.keeps_digits(np.zeros(1)):
        coefs = np.zeros((len(problem.targets), problem.matrix.shape[1]))
        for _ in range(2):  # the second round wins back what squaring lost
            residuals = problem.targets - problem.fitted(coefs)
            coefs += spectrum.multipliers(residuals, np.zeros(1))[:, 0] @ problem.matrix
        return coefs, np.sqrt(spectrum.values)
    sizes = np.sqrt(problem.variances + problem.x_mean**2)
    right, values, left = np.linalg.svd((problem.matrix * reciprocal(sizes)).T, full_matrices=False)
    rounding = SINGLE_ROUNDING if single_precision else DOUBLE_ROUNDING
    kept = values > rounding * np.sqrt(problem.weight * len(sizes))
    # The solutions are the b with rightᵀ·(sizes·b) = goals. Large rows go first, for accuracy.
    goals = problem.targets @ left[kept].T / values[kept]
    order = np.argsort(-sizes)
    basis, triangle = np.linalg.qr((right[:, kept] * sizes[:, None])[order])
    coefs = np.empty((len(goals), len(sizes)))
    coefs[:, order] = (basis @ np.linalg.solve(triangle.T, goals.T)).T
    return coefs, np.linalg.svd(triangle * values[kept], compute_uv=False)
