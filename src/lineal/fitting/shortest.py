"""Least squares for the estimators, which give the shortest of equally good solutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.data.arrays import ArrayDesign, is_sparse
from lineal.fitting.exact import solve_summary, summarise_source
from lineal.fitting.penalised_arrays import MAY_HAVE_UNDERFLOWED, problem_of, rows_of, source_of
from lineal.solvers import exact
from lineal.solvers.exact import LeastSquares
from lineal.solvers.penalised.dual import shortest_solution
from lineal.solvers.penalised.objective import Effort, Path, Penalty
from lineal.solvers.penalised.path import solve_at
from lineal.solvers.penalised.problem import Problem, Sample
from lineal.summary.equations import Equations, means_and_variances
from lineal.summary.summary import MAX_TERMS, Summary

_DENSE_WORK = 4e9  # multiply-adds up to which sparse rows are worth the exact solver
_NARROW = 64  # columns, likewise


@dataclass(frozen=True, slots=True)
class Plane:
    coefs: Floats  # targets × terms
    intercepts: Floats
    rank: int | None = None  # of the centred X, if the method finds it
    singular_values: Callable[[], Floats] | None = None  # as many as the rank
    paths: Sequence[Path] = ()  # the checks of an iterative method


def shortest_least_squares(sample: Sample) -> Plane:
    rows, width = sample.X.shape
    sparse = is_sparse(sample.X)
    affordable = not sparse or width <= _NARROW or rows * width**2 <= _DENSE_WORK
    if width <= min(rows, MAX_TERMS) and affordable:
        return _from_summary(sample)
    problem = rows_of(sample)
    if sparse:
        return _unpenalised(problem, positive=False)
    coefs, values = shortest_solution(problem, single_precision=sample.X.dtype == np.float32)
    return Plane(coefs, problem.intercepts(coefs), len(values), partial(np.copy, values))


def non_negative_least_squares(sample: Sample) -> Plane:
    return _unpenalised(problem_of(sample), positive=True)


def _unpenalised(problem: Problem, positive: bool) -> Plane:
    penalty = Penalty.mixed(0.0, np.zeros(len(problem.x_mean)), positive)
    paths = solve_at(problem, penalty, 0.0, Effort())
    coefs = np.array([path.coefs[0] for path in paths])
    return Plane(coefs, problem.intercepts(coefs), paths=paths)


def _from_summary(sample: Sample) -> Plane:
    """Take the exact solver's answer, less its part along the combinations that are constant."""
    source = source_of(sample)
    for precise in (False, True):
        summary = summarise_source(source, precise)
        if found := _solve(summary, source.design):
            break
    assert found is not None  # a precise summary always solves
    slopes, intercepts = found.slopes, found.intercepts()
    if len(found.aliased):
        null = found.null_vectors
        basis, triangle = np.linalg.qr(null)
        idle = null @ np.linalg.solve(triangle, basis.T @ slopes)
        slopes = slopes - idle
        intercepts = intercepts + means_and_variances(summary)[0][1 : 1 + len(idle)] @ idle
    rank = len(slopes) - len(found.aliased)
    return Plane(slopes.T.copy(), intercepts, rank, partial(_singular_values, found))


def _solve(summary: Summary, design: ArrayDesign) -> LeastSquares | None:
    """`solve_summary` also describes the fit, which is a fifth of the time on a tiny array."""
    if summary.products.high.diagonal().min() < MAY_HAVE_UNDERFLOWED:
        fit = solve_summary(summary, design)
        return fit.least_squares if fit else None
    return exact.solve(
        Equations(summary, np.arange(design.width)), design.intercept, design.float32
    )


def _singular_values(found: LeastSquares) -> Floats:
    kept = np.delete(np.arange(len(found.slopes)), found.aliased)
    # The whitener is triangular, so its block for the slopes is that of the centred columns.
    whitener = found.whitener[1 + kept, found.whitener.shape[1] - len(kept) :]
    aliased = -found.null_vectors[kept] / found.null_vectors[found.aliased].diagonal()
    root = np.linalg.solve(whitener, np.hstack([np.eye(len(kept)), aliased]))
    return np.asarray(np.linalg.svd(root, compute_uv=False), np.float64)
