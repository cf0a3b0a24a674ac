"""The alphas to try."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.penalised.objective import Effort, Penalty, reciprocal
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.problem import Covariances, Problem
from lineal.solvers.penalised.ridge import ridge_coefs

_ALPHAS = 100
_FAINTEST = 1e-14  # the least ridge, as a share of a variance, that float64 folds can follow
_SMALLEST_ALPHA = 1e-15


def lasso_alphas(problem: Problem, penalty: Penalty, count: int, span: float) -> Floats:
    """From the least alpha that keeps every penalised term at zero, down to `span` times that."""
    per_l1, xy = reciprocal(penalty.l1), problem.xy
    gradient = xy[:, 0] if xy.shape[1] == 1 else np.linalg.norm(xy, axis=1)
    if (problem.variances[penalty.l1 == 0] > 0).any():
        # Fit the unpenalised terms alone first. A gradient cannot exceed its term's spread times
        # the target's, so this alpha keeps every other term at zero.
        ceiling = (np.sqrt(problem.variances * problem.y_variances[0]) * per_l1).max()
        free = solve(problem, penalty, np.array([ceiling]), Effort())[0]
        gradient = problem.gradients(free.coefs[0], 0)
    largest = (penalty.pull(gradient) * per_l1).max(initial=0.0)
    if not largest > 0:
        return np.full(count, _SMALLEST_ALPHA)
    return np.asarray(np.geomspace(largest, largest * span, count))


def search_alphas(problem: Problem, penalty: Penalty, rows: int) -> Floats:
    """From an alpha that leaves little of any term, down to one that hardly touches any."""
    tall = rows > len(penalty.l1)
    # The closer the fit, or the more its terms cancel, the smaller a harmless alpha is.
    unexplained, cancelling = _unpenalised_fit(problem) if tall else (1.0, 1.0)
    harmless = 1e-3 * unexplained
    # For each term, the alpha at which the ridge part alone would halve its coefficient.
    halving = problem.variances * reciprocal(penalty.l2)
    halving = halving[halving > 0] if halving.any() else np.ones(1)
    if not penalty.l1.any():
        largest = 1e3 * max(1.0, len(halving) / 100) * halving.max()
        return np.geomspace(
            largest, max(min(1e-6, harmless / cancelling), _FAINTEST) * halving.min(), _ALPHAS
        )
    # Terms in small units, or with large factors, enter later: go on until they have.
    entries = np.sqrt(problem.variances) * reciprocal(penalty.l1)
    entries = entries[entries > 0] if entries.any() else np.ones(1)
    span = min(1e-4, harmless) if tall else harmless
    last = min(span, harmless / np.sqrt(cancelling)) * entries.min() / entries.max()
    alphas = lasso_alphas(problem, penalty, _ALPHAS, last)
    # The lasso's alphas grow with the target's units, and the ridge part's do not. Reach both ends.
    least = max(min(span, harmless / cancelling), _FAINTEST) * halving.min()
    if penalty.l2.any() and least < alphas[-1]:
        return np.geomspace(alphas[0], least, _ALPHAS)
    return alphas


def _unpenalised_fit(problem: Problem) -> tuple[float, float]:
    """Two rough figures of the fit with no penalty, or ones where it would be costly.

    They are its RMSE over the target's spread, and by how many times the variances of its terms
    exceed the target's, as those of raw powers do. The second is rounded down to a power of ten.
    """
    if not (isinstance(problem, Covariances) and problem.y_variances[0] and len(problem.xx)):
        return 1.0, 1.0
    coefs = ridge_coefs(problem, problem.variances, np.array([100 * _FAINTEST]))[0]
    unexplained = problem.errors(coefs, 0)[0] / problem.y_variances[0]
    cancelling = coefs[0] ** 2 @ problem.variances / problem.y_variances[0]
    return float(np.sqrt(unexplained + 1e-16)), 10.0 ** int(np.log10(max(cancelling, 1)))
