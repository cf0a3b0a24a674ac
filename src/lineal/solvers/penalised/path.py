"""The choice of method for a penalised problem."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.penalised.active_set import gram_path
from lineal.solvers.penalised.conjugate import conjugate_path
from lineal.solvers.penalised.coordinate import descend
from lineal.solvers.penalised.dual import dual_coefs, shortest_solution
from lineal.solvers.penalised.objective import Conditions, Effort, Path, Penalty, reciprocal
from lineal.solvers.penalised.precise import refine
from lineal.solvers.penalised.problem import CentredRows, Covariances, Problem, SparseCovariances
from lineal.solvers.penalised.ridge import ridge_coefs
from lineal.solvers.penalised.working_set import wide_path

_ROUGH = Effort(1e-7, 300)
_FEW_ROWS = 2000  # up to which sparse columns are cheap to hold as dense ones


def solve(problem: Problem, penalty: Penalty, alphas: Floats, effort: Effort) -> list[Path]:
    """Each target's solutions at the alphas, which must not rise."""
    targets = range(len(problem.y_mean))
    if not penalty.smooth:
        if isinstance(problem, Covariances):
            return [gram_path(problem, target, penalty, alphas) for target in targets]
        if isinstance(problem, SparseCovariances):
            return [
                _descend_gradually(problem, target, penalty, alphas, effort) for target in targets
            ]
        rows = problem.by_column() if problem.sparse else problem
        return [_sparse_solutions(rows, target, penalty, alphas, effort) for target in targets]
    if isinstance(problem, Covariances):
        coefs = ridge_coefs(problem, penalty.l2, alphas)
    elif isinstance(problem, SparseCovariances) or problem.sparse:
        return [conjugate_path(problem, target, penalty, alphas, effort) for target in targets]
    else:
        coefs = np.empty((len(targets), len(alphas), len(penalty.l2)))
        penalised = (alphas > 0) & penalty.l2.any()
        if penalised.any():
            coefs[:, penalised] = dual_coefs(problem, penalty.l2, alphas[penalised])
        if not penalised.all():
            coefs[:, ~penalised] = shortest_solution(problem)[0][:, None]
    return [
        Conditions(penalty, problem.variances, problem.y_variances[target]).check(
            alphas, coefs[target], problem.gradients(coefs[target], target)
        )
        for target in targets
    ]


def solve_closely(problem: Problem, penalty: Penalty, alphas: Floats, effort: Effort) -> list[Path]:
    """Like `solve`, with the digits that a final model needs, at the price of a second pass."""
    paths = solve(problem, penalty, alphas, effort)
    return [refine(problem, target, penalty, alphas, path) for target, path in enumerate(paths)]


def _descend_gradually(
    problem: SparseCovariances, target: int, penalty: Penalty, alphas: Floats, effort: Effort
) -> Path:
    """Start at larger alphas, since at a small one nested categories converge very slowly."""
    start = np.zeros(len(penalty.l1))
    largest = (np.abs(problem.xy[:, target]) * reciprocal(penalty.l1)).max()
    steps = largest / 4.0 ** np.arange(1, 16)
    if alphas[0] > 0 and len(earlier := steps[steps > alphas[0]]):
        start = descend(problem, target, penalty, earlier, _ROUGH, start).coefs[-1]
    return descend(problem, target, penalty, alphas, effort, start)


def _sparse_solutions(
    problem: CentredRows, target: int, penalty: Penalty, alphas: Floats, effort: Effort
) -> Path:
    """Solve exactly at the alphas with few non-zero terms, and by descent at the others."""
    exact = not problem.sparse or len(problem.roots) <= _FEW_ROWS
    parts = wide_path(problem, target, penalty, alphas) if exact else []
    solved = [coef for part in parts for coef in part.coefs]
    if len(solved) < len(alphas):
        start = solved[-1] if solved else np.zeros(len(penalty.l1))
        rows = problem if problem.sparse else problem.by_column()
        parts.append(descend(rows, target, penalty, alphas[len(solved) :], effort, start))
    return Path.joined(parts)
