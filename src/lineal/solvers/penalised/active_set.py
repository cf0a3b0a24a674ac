"""Lasso and elastic-net paths on a Gram matrix, exact to rounding."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.objective import Conditions, Path, Penalty
from lineal.solvers.penalised.problem import Covariances

_WORTH_LAPACK = 96  # From this many active terms, LAPACK factors them faster than the kernel.


class ActiveSet:
    """A solution that moves from one alpha to the next, and keeps its Cholesky factor."""

    def __init__(self, gram: Floats, most_active: int) -> None:
        """Only the leading terms of `gram` are used, as many as `extend` has been told of."""
        self.gram = gram
        self.coef, self._gradient = np.zeros(0), np.zeros(0)
        self._xy, self._norms = np.zeros(0), np.zeros(0)
        # An odd stride keeps the entries of a column from competing for the same cache lines.
        self._factor = np.empty((most_active, most_active | 1))
        self._active = np.empty(most_active, dtype=np.int64)
        self._count = 0

    def extend(self, xy: Floats) -> None:
        """Let further terms take part, given their covariances with the target."""
        old, size = len(self.coef), len(self.coef) + len(xy)
        self._gradient = np.append(self._gradient, xy - self.gram[old:size, :old] @ self.coef)
        self.coef = np.append(self.coef, np.zeros(len(xy)))
        self._xy = np.append(self._xy, xy)
        self._norms = np.sqrt(self.gram.diagonal()[:size])

    def follow(self, penalty: Penalty, alphas: Floats) -> tuple[Floats, Integers]:
        """The coefficients at each alpha, and the rounds that each took."""
        from lineal.kernels.active_set import minimise, scratch_for

        coefs = np.empty((len(alphas), len(self.coef)))
        rounds = np.empty(len(alphas), dtype=np.int64)
        scratch, ridged = scratch_for(len(self.coef)), penalty.l2.any()
        steps = zip(alphas[:, None] * penalty.l1, penalty.ridge(alphas[:, None]), strict=True)
        for index, (l1, l2) in enumerate(steps):
            factored = self._refactor(l2) if ridged else self._count
            self._count, rounds[index] = minimise(
                self.gram, self._xy, self._norms, l1, l2, penalty.positive,
                self.coef, self._gradient, self._factor, self._active,
                self._count, factored, scratch,
            )  # fmt: skip
            coefs[index] = self.coef
        return coefs, rounds

    def _refactor(self, l2: Floats) -> int:
        """Factor the active terms anew, or leave it to the kernel. Give the number done."""
        count, active = self._count, self._active[: self._count]
        if count >= _WORTH_LAPACK:
            system = self.gram[active].take(active, axis=1)
            system.flat[:: count + 1] += l2[active]
            with suppress(np.linalg.LinAlgError):
                self._factor[:count, :count] = np.linalg.cholesky(system, upper=True)
                return count
        return 0


def gram_path(problem: Covariances, target: int, penalty: Penalty, alphas: Floats) -> Path:
    solver = ActiveSet(np.array(problem.xx, order="C"), len(problem.xx))
    solver.extend(problem.xy[:, target])
    coefs, rounds = solver.follow(penalty, alphas)
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    return conditions.check(alphas, coefs, problem.gradients(coefs, target), rounds)
