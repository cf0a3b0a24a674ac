"""Ridge and least squares on sparse rows or covariances, by conjugate gradients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.objective import (
    DIRECT_TOLERANCE,
    LEAST_VIOLATION,
    Conditions,
    Effort,
    Path,
    Penalty,
    dot,
    reciprocal,
)
from lineal.solvers.penalised.problem import CentredRows, SparseCovariances, compressed

_ENTRIES_A_PIECE = 400_000
_MOST_PIECES = 16


def conjugate_path(
    problem: CentredRows | SparseCovariances,
    target: int,
    penalty: Penalty,
    alphas: Floats,
    effort: Effort,
) -> Path:
    """Solve at falling alphas, each from the one before."""
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    coef, gradient = np.zeros(len(penalty.l2)), problem.xy[:, target]
    times = _NormalMatrix(problem).times if isinstance(problem, CentredRows) else problem.times
    parts = []
    for alpha in alphas:
        l2 = alpha * penalty.l2
        scalings = [reciprocal(problem.variances + l2)]
        if not l2.any():
            # Unscaled steps from zero lead to the shortest solution. Scaled ones finish the job
            # where the columns' units keep those from converging.
            coef, gradient = np.zeros(len(l2)), problem.xy[:, target]
            scalings.insert(0, np.sign(problem.variances))
        goal = _Goal(conditions, problem.xy[:, target], l2, effort.tolerance)
        steps = 0
        for scaling in scalings:
            coef, taken = _iterate(times, coef, gradient, scaling, goal, effort.iterations)
            steps += taken
            gradient = problem.xy[:, target] - times(coef) if taken else gradient
        part = conditions.check(np.array([alpha]), coef[None], gradient[None], steps)
        slope = gradient - l2 * coef
        met = goal.met(coef, slope, goal.size(slope), DIRECT_TOLERANCE)
        parts.append(replace(part, converged=np.array([met])))
    return Path.joined(parts)


class _NormalMatrix:
    """The covariance matrix, as a product with a vector. It rounds alike on any threads."""

    def __init__(self, problem: CentredRows) -> None:
        self._problem = problem
        starts, self._columns, self._values = _rows_by_length(problem.matrix)
        count = min(max(starts[-1] // _ENTRIES_A_PIECE, 1), _MOST_PIECES)
        cuts = np.searchsorted(starts, np.linspace(0, starts[-1], count + 1))
        self._pieces = [starts[first : last + 1] for first, last in pairwise(cuts)]

    def times(self, vector: Floats) -> Floats:
        from lineal.kernels.conjugate import add_normal_product

        def product(starts: Integers) -> Floats:
            out = np.zeros(len(vector))
            add_normal_product(starts, self._columns, self._values, vector, out)
            return out

        problem = self._problem
        total = reduce(iadd, threads.ordered_map(product, self._pieces))
        total *= 1 / problem.weight
        total -= problem.offset * dot(problem.offset, vector)
        return np.asarray(total)


def _rows_by_length(matrix: Any) -> tuple[Integers, Integers, Floats]:
    """Compressed rows, short ones first, so that the processor foresees where each loop ends."""
    from lineal.kernels.conjugate import count_entries, transpose

    if matrix.format == "csr":
        return compressed(matrix[_short_first(np.diff(matrix.indptr))])
    by_column, counts = compressed(matrix), np.zeros(matrix.shape[0], matrix.indptr.dtype)
    count_entries(by_column[1][: matrix.nnz], counts)
    order = _short_first(counts)
    starts: Integers = np.zeros(len(counts) + 1, matrix.indptr.dtype)
    np.cumsum(counts[order], out=starts[1:])
    places, columns, values = map(np.empty_like, (counts, *by_column[1:]))
    places[order] = starts[:-1]
    transpose(by_column, places, columns, values)
    return starts, columns, values


def _short_first(lengths: Integers) -> Integers:
    return np.minimum(lengths, 255).astype(np.uint8).argsort(kind="stable")


class _Goal:
    """When to stop.

    The slope must have shrunk by the tolerance, and the ridge must bound the coefficients' error.
    Where some term has no ridge there is no such bound, so the slope must fall to rounding level.
    """

    def __init__(self, conditions: Conditions, xy: Floats, l2: Floats, tolerance: float) -> None:
        self.l2, self._tolerance = l2, tolerance
        self._per_l2 = reciprocal(l2) if l2[conditions.variances > 0].all() else None
        # Turns slopes into correlations.
        self.gauge = reciprocal(np.sqrt(conditions.variances) * np.sqrt(conditions.y_variance))
        self._small = tolerance**2 / 4 * self.size(xy)

    def size(self, slope: Floats) -> float:
        correlations = slope * self.gauge
        return float(dot(correlations, correlations))

    def met(
        self, coef: Floats, slope: Floats, size: float, rounding: float = LEAST_VIOLATION
    ) -> bool:
        if size <= self._small and self._per_l2 is not None:
            error = dot(slope, slope * self._per_l2)
            if error <= (100 * self._tolerance) ** 2 * dot(coef, coef * self.l2):
                return True
        possible = size <= rounding**2 * len(coef)
        return possible and bool(np.abs(slope * self.gauge).max() <= rounding)


def _iterate(
    times: Callable[[Floats], Floats],
    start: Floats,
    gradient: Floats,
    scaling: Floats,
    goal: _Goal,
    most: int,
) -> tuple[Floats, int]:
    from lineal.kernels.conjugate import conjugate_step

    coef, slope = start.copy(), gradient - goal.l2 * start
    direction, size = slope * scaling, goal.size(slope)
    for step in range(most):
        if np.isnan(size) or goal.met(coef, slope, size):
            return coef, step
        product = times(direction)
        size = conjugate_step(product, goal.l2, scaling, goal.gauge, coef, slope, direction)
    return coef, most
