"""Least squares for the estimators, which give the shortest of equally good solutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.data.arrays import ArraySource
from lineal.fitting.exact import fit_exactly
from lineal.fitting.problems import prepare
from lineal.solvers.exact import Solved
from lineal.solvers.penalised.dual import shortest_solution
from lineal.solvers.penalised.objective import Effort, Path, Penalty
from lineal.solvers.penalised.path import solve_closely
from lineal.solvers.penalised.problem import CentredRows, Problem
from lineal.summary.summary import MAX_TERMS

# Sparse rows go to the exact solver up to this many multiply-adds, or this many columns.
_DENSE_WORK = 4e9
_NARROW = 64


@dataclass(frozen=True, slots=True)
class Estimate:
    coefs: Floats  # targets × terms
    intercepts: Floats
    rank: int | None = None  # of the centred X, if the method finds it
    singular_values: Callable[[], Floats] | None = None  # as many as the rank
    paths: Sequence[Path] = ()  # the checks of an iterative method


def minimum_norm_least_squares(source: ArraySource) -> Estimate:
    block, sparse = source.whole, source.origin.sparse
    rows, width = len(block), block.width
    affordable = not sparse or width <= _NARROW or rows * width**2 <= _DENSE_WORK
    if width <= min(rows, MAX_TERMS) and affordable:
        return _from_summary(source)
    problem = CentredRows.of(source.matrix_block(), source.roles.intercept)
    if sparse:
        return _unpenalised(problem, positive=False)
    coefs, values = shortest_solution(problem, single_precision=block.matrix().dtype == np.float32)
    return Estimate(coefs, problem.intercepts(coefs), len(values), partial(np.copy, values))


def non_negative_least_squares(source: ArraySource) -> Estimate:
    return _unpenalised(prepare(source).problem, positive=True)


def _unpenalised(problem: Problem, positive: bool) -> Estimate:
    penalty = Penalty.mixed(0.0, np.zeros(len(problem.x_mean)), positive)
    paths = solve_closely(problem, penalty, np.zeros(1), Effort())
    coefs = np.array([path.coefs[0] for path in paths])
    return Estimate(coefs, problem.intercepts(coefs), paths=paths)


def _from_summary(source: ArraySource) -> Estimate:
    """Take the exact solver's answer, less its part along the combinations that are constant."""
    fit = fit_exactly(source)
    found = fit.least_squares
    slopes, one_target = found.slopes, fit.summary.targets == 1
    intercepts = np.array([fit.solution.intercept]) if one_target else found.intercepts()
    if len(found.aliased):
        null = found.null_vectors
        basis, triangle = np.linalg.qr(null)
        idle = null @ np.linalg.solve(triangle, basis.T @ slopes)
        slopes = slopes - idle
        intercepts = intercepts + fit.profile.x_mean @ idle
    rank = len(slopes) - len(found.aliased)
    return Estimate(slopes.T.copy(), intercepts, rank, partial(_singular_values, found))


def _singular_values(found: Solved) -> Floats:
    kept = np.delete(np.arange(len(found.slopes)), found.aliased)
    # The whitener is triangular, so its block for the slopes is that of the centred columns.
    whitener = found.whitener[1 + kept, found.whitener.shape[1] - len(kept) :]
    aliased = -found.null_vectors[kept] / found.null_vectors[found.aliased].diagonal()
    root = np.linalg.solve(whitener, np.hstack([np.eye(len(kept)), aliased]))
    return np.asarray(np.linalg.svd(root, compute_uv=False), np.float64)
