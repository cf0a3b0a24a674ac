"""Lasso and elastic-net paths by coordinate descent, where the solution has too many terms for
a Gram matrix.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.active_set import ActiveSet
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
from lineal.solvers.penalised.problem import CentredRows, Problem, SparseCovariances, compressed
from lineal.solvers.penalised.ties import TRACE, best_shift

_MEMORY = 5  # sweeps between extrapolations
_ROUND = 60  # sweeps, after which the terms to sweep over are chosen again
_FEWEST = 256  # columns that may join the sweeps at once, however few are in them


class _Sweeps(ABC):
    """One target's coefficients, and a vector that is linear in them, which sweeps update."""

    def __init__(self, problem: Problem, coef: Floats, kept: Floats) -> None:
        self.coef, self.kept, self._spreads = coef.copy(), kept, np.sqrt(problem.variances)

    @abstractmethod
    def gradient(self) -> Floats: ...

    @abstractmethod
    def _sweep(self, penalty: Penalty, chosen: Integers) -> float:
        """Minimise over each chosen term in turn. Give the largest mean squared move of the fit."""

    @abstractmethod
    def _error(self, chosen: Integers, coef: Floats, kept: Floats) -> float:
        """The MSE, give or take a constant, where only the chosen terms have coefficients."""

    def leap(self, penalty: Penalty, crawling: bool) -> None:  # noqa: B027
        """Jump along directions in which one term at a time would converge very slowly."""

    def settle(self, penalty: Penalty, chosen: Integers, move: float, most: int) -> int:
        """Sweep over the chosen terms until none moves the fit by `move`. Give the sweeps."""
        coefs = np.empty((_MEMORY + 1, len(chosen)))
        kept = np.empty((_MEMORY + 1, len(self.kept)))
        for count in range(most):
            if self._sweep(penalty, chosen) <= move**2:
                break
            slot = count % len(coefs)
            coefs[slot], kept[slot] = self.coef[chosen], self.kept
            if slot == _MEMORY:
                self._extrapolate(penalty.take(chosen), chosen, coefs, kept)
        return count + 1

    def _extrapolate(self, penalty: Penalty, chosen: Integers, coefs: Floats, kept: Floats) -> None:
        """Anderson's step: the mix of the last sweeps that moves least, kept if it is better."""

        def objective(coef: Floats, kept: Floats) -> float:
            squares = self._error(chosen, coef, kept) + penalty.l2 @ coef**2
            return float(squares / 2 + penalty.l1 @ np.abs(coef))

        moves = np.diff(coefs, axis=0) * self._spreads[chosen]
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            mix = np.linalg.solve(moves @ moves.T, np.ones(_MEMORY))
            mix /= mix.sum()
            coef = coefs[-1] + mix @ (coefs[1:] - coefs[-1])
            mixed = kept[-1] + mix @ (kept[1:] - kept[-1])
            allowed = not penalty.positive or coef.min() >= 0
            if allowed and objective(coef, mixed) < objective(coefs[-1], self.kept):
                self.coef[chosen], self.kept = coef, mixed


class _RowSweeps(_Sweeps):
    """Sweeps that update the residual. Its constant part is left out: centring cancels it."""

    def __init__(self, problem: CentredRows, target: int, start: Floats) -> None:
        fitted = problem.matrix @ start if start.any() else 0
        super().__init__(problem, start, problem.targets[target] - fitted)
        self._problem, self._columns = problem, compressed(problem.matrix)

    def gradient(self) -> Floats:
        return self._problem.covary(self.kept)

    def _sweep(self, penalty: Penalty, chosen: Integers) -> float:
        from lineal.kernels.coordinate import sweep

        problem = self._problem
        return sweep(
            *self._columns, problem.offset, problem.variances,
            penalty.l1, penalty.l2, penalty.positive,
            chosen, self.coef, self.kept, float(dot(self.kept, problem.roots)), problem.weight,
        )  # fmt: skip

    def _error(self, chosen: Integers, coef: Floats, kept: Floats) -> float:
        problem = self._problem
        mean = kept @ problem.roots / problem.weight if problem.offset.any() else 0.0
        return float(kept @ kept / problem.weight - mean**2)


class _CovarianceSweeps(_Sweeps):
    """Sweeps that update the gradient, less the part that comes from centring the terms."""

    def __init__(self, problem: SparseCovariances, target: int, start: Floats) -> None:
        self._problem, self._xy = problem, problem.xy[:, target]
        self._matrix = compressed(problem.xx)
        super().__init__(problem, start, self._xy - problem.xx @ start)

    def gradient(self) -> Floats:
        offset = self._problem.offset
        return np.asarray(self.kept + offset * dot(offset, self.coef))

    def leap(self, penalty: Penalty, crawling: bool) -> None:
        self._shift_categories(penalty)
        if crawling:
            self._solve_numbers(penalty)

    def _solve_numbers(self, penalty: Penalty) -> None:
        """Minimise exactly over the numeric terms together, however correlated they are."""
        problem, terms = self._problem, self._problem.numbers
        solver = ActiveSet(problem.gram(terms), len(terms))
        solver.extend(self.kept[terms] + solver.gram @ self.coef[terms])
        self.coef[terms] = solver.follow(penalty.take(terms), np.ones(1))[0][0]
        self.kept = self._xy - problem.xx @ self.coef

    def _shift_categories(self, penalty: Penalty) -> None:
        """Move all levels alike, which changes only the intercept, to their least penalty."""
        problem, ridge = self._problem, penalty.l2 + TRACE * self._problem.variances
        for terms in problem.complete:
            coef = self.coef[terms]
            shift = (
                -coef.min()
                if penalty.positive
                else best_shift(coef, penalty.l1[terms], ridge[terms])
            )
            self.coef[terms] += shift
            self.kept -= shift * problem.offset

    def _sweep(self, penalty: Penalty, chosen: Integers) -> float:
        from lineal.kernels.coordinate import sweep_covariances

        problem = self._problem
        return sweep_covariances(
            *self._matrix, problem.offset, problem.variances,
            penalty.l1, penalty.l2, penalty.positive,
            chosen, self.coef, self.kept, float(dot(problem.offset, self.coef)),
        )  # fmt: skip

    def _error(self, chosen: Integers, coef: Floats, kept: Floats) -> float:
        total = coef @ self._problem.offset[chosen]
        return float(-coef @ (self._xy + kept)[chosen] - total**2)


def descend(
    problem: CentredRows | SparseCovariances,
    target: int,
    penalty: Penalty,
    alphas: Floats,
    effort: Effort,
    start: Floats,
) -> Path:
    """Solve at falling alphas from `start`. Rows must be stored by column."""
    state = (
        _RowSweeps(problem, target, start)
        if isinstance(problem, CentredRows)
        else _CovarianceSweeps(problem, target, start)
    )
    penalty = replace(penalty, tie_breaker=None)  # too slight for sweeps to follow
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    per_spread = reciprocal(np.sqrt(problem.variances))
    y_spread = np.sqrt(conditions.y_variance) or 1.0
    gradient = state.gradient()
    # The tolerance is a share of the strongest correlation, which is small among many columns.
    strongest = (np.abs(gradient if not start.any() else problem.xy[:, target]) * per_spread).max()
    tolerance = max(effort.tolerance * strongest / y_spread / 100, LEAST_VIOLATION)
    parts = []
    for alpha in alphas:
        applied, sweeps = penalty.times(alpha), 0
        while True:
            part = conditions.check(
                np.array([alpha]), np.array([state.coef]), gradient[None], sweeps, tolerance
            )
            if part.converged[0] or sweeps >= effort.iterations:
                break
            urgency = (penalty.pull(gradient) - applied.l1) * per_spread
            chosen, waiting = _choose(urgency, state.coef)
            # There is no use in polishing while other columns wait to join.
            move = max(tolerance * y_spread / 2, waiting / 2)
            taken = state.settle(applied, chosen, move, min(effort.iterations - sweeps, _ROUND))
            state.leap(applied, crawling=taken == _ROUND)
            sweeps += taken
            gradient = state.gradient()
        # If the sweeps ran out, accept a solution that is as accurate as a direct method's, as
        # long as its violation is also far below the smallest penalty.
        if not part.converged[0]:
            least = np.min((applied.l1 * per_spread)[applied.l1 > 0], initial=np.inf) / y_spread
            part = replace(part, converged=part.violations <= min(DIRECT_TOLERANCE, least / 1e4))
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
