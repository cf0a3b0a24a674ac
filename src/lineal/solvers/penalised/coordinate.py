"""Lasso and elastic-net paths by coordinate descent, where the solution has too many terms for
a Gram matrix.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.objective import (
    LEAST_VIOLATION,
    Conditions,
    Effort,
    Path,
    Penalty,
    dot,
    reciprocal,
)
from lineal.solvers.penalised.problem import CentredRows, compressed

_MEMORY = 5  # sweeps between extrapolations
_FEWEST = 256  # columns that may join the sweeps at once, however few are in them


class _Sweeps:
    """The coefficients and the residual of one target."""

    def __init__(self, problem: CentredRows, target: int, start: Floats) -> None:
        self.problem, self.coef = problem, start.copy()
        matrix = problem.matrix
        self._columns = compressed(matrix)
        self._squares = problem.variances * problem.weight
        # The offsets' part is left out: it is parallel to the roots, and so to no column.
        self.residual = problem.targets[target] - (matrix @ start if start.any() else 0)

    def settle(self, penalty: Penalty, chosen: Integers, move: float, most: int) -> int:
        """Sweep over the chosen terms until none moves the fit by `move`. Give the sweeps."""
        from lineal.kernels.coordinate import sweep

        problem, (starts, rows, values) = self.problem, self._columns
        coefs = np.empty((_MEMORY + 1, len(chosen)))
        residuals = np.empty((_MEMORY + 1, len(self.residual)))
        for count in range(most):
            total = float(dot(self.residual, problem.roots))
            largest = sweep(
                starts, rows, values, problem.offset, self._squares,
                penalty.l1, penalty.l2, penalty.positive,
                chosen, self.coef, self.residual, total, problem.weight,
            )  # fmt: skip
            if largest <= move**2 * problem.weight:
                break
            slot = count % len(coefs)
            coefs[slot], residuals[slot] = self.coef[chosen], self.residual
            if slot == _MEMORY:
                self._extrapolate(penalty.take(chosen), chosen, coefs, residuals)
        return count + 1

    def _extrapolate(
        self, penalty: Penalty, chosen: Integers, coefs: Floats, residuals: Floats
    ) -> None:
        """Anderson's step: the mix of the last sweeps that moves least, kept if it is better."""
        moves = np.diff(coefs, axis=0) * np.sqrt(self._squares[chosen])
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            mix = np.linalg.solve(moves @ moves.T, np.ones(_MEMORY))
            mix /= mix.sum()
            coef = coefs[-1] + mix @ (coefs[1:] - coefs[-1])
            residual = residuals[-1] + mix @ (residuals[1:] - residuals[-1])
            allowed = not penalty.positive or coef.min() >= 0
            now = self._objective(penalty, coefs[-1], self.residual)
            if allowed and self._objective(penalty, coef, residual) < now:
                self.coef[chosen], self.residual = coef, residual

    def _objective(self, penalty: Penalty, coef: Floats, residual: Floats) -> float:
        problem = self.problem
        squares = residual @ residual
        if problem.offset.any():
            squares -= (residual @ problem.roots) ** 2 / problem.weight
        return float((squares + penalty.l2 @ coef**2) / 2 + penalty.l1 @ np.abs(coef))


def descend(
    problem: CentredRows,
    target: int,
    penalty: Penalty,
    alphas: Floats,
    effort: Effort,
    start: Floats,
) -> Path:
    """Solve at falling alphas from `start`, on rows that are stored by column."""
    state = _Sweeps(problem, target, start)
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    per_spread = reciprocal(np.sqrt(problem.variances))
    y_spread = np.sqrt(conditions.y_variance) or 1.0
    gradient = problem.covary(state.residual)
    # The tolerance is a share of the strongest correlation, which is small among many columns.
    strongest = (np.abs(gradient if not start.any() else problem.xy[:, target]) * per_spread).max()
    tolerance = max(effort.tolerance * strongest / y_spread / 100, LEAST_VIOLATION)
    parts = []
    for alpha in alphas:
        scaled = penalty.times(alpha * problem.weight)
        sweeps = 0
        while True:
            part = conditions.check(
                np.array([alpha]), np.array([state.coef]), gradient[None], sweeps, tolerance
            )
            if part.converged[0] or sweeps >= effort.iterations:
                break
            urgency = (penalty.pull(gradient) - alpha * penalty.l1) * per_spread
            chosen, waiting = _choose(urgency, state.coef)
            # There is no use in polishing while other columns wait to join.
            move = max(tolerance * y_spread / 2, waiting / 2)
            sweeps += state.settle(scaled, chosen, move, effort.iterations - sweeps)
            gradient = problem.covary(state.residual)
        parts.append(part)
    return Path.joined(parts)


def _choose(urgency: Floats, coef: Floats) -> tuple[Integers, float]:
    """The non-zero terms with the most urgent others, and the greatest urgency among those."""
    used = coef != 0
    wanted = np.flatnonzero((urgency > 0) & ~used)
    room = max(_FEWEST, 8 * int(used.sum()))
    if len(wanted) > room:
        wanted = wanted[np.argpartition(-urgency[wanted], room)[:room]]
    used[wanted] = True
    return np.flatnonzero(used), float(urgency[wanted].max(initial=0.0))
