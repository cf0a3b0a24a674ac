"""Lasso and elastic-net paths on wide rows: exact solutions on a small, growing set of columns.

Reading the whole matrix is the main cost. So several alphas are solved on the columns that the
trend of the gradients points to, and one matrix product then checks them all against the rest.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.active_set import ActiveSet
from lineal.solvers.penalised.objective import (
    LEAST_VIOLATION,
    Conditions,
    Path,
    Penalty,
    reciprocal,
)
from lineal.solvers.penalised.problem import CentredRows

_STRIDE = 8  # alphas checked together
_MARGIN = 0.9  # a column joins when its gradient is expected to reach this share of its penalty
_FEWEST = 64  # columns that may join at once, however small the set
_MOST = 4096  # columns in the set


class _WorkingSet:
    """Some columns, their Gram matrix, and the solution on them."""

    def __init__(self, problem: CentredRows, target: int, ridged: bool) -> None:
        rows, width = problem.matrix.shape
        self.problem, self.target = problem, target
        self.capacity = min(width, _MOST, 4 * rows + 4 * _FEWEST)
        self.terms: Integers = np.zeros(0, dtype=np.intp)
        self.columns = np.empty((self.capacity, rows))
        most_active = self.capacity if ridged else min(self.capacity, rows)
        self.solver = ActiveSet(np.empty((self.capacity, self.capacity)), most_active)

    def add(self, terms: Integers) -> None:
        old, size = len(self.terms), len(self.terms) + len(terms)
        self.terms = np.append(self.terms, terms)
        self.columns[old:size] = self.problem.columns(terms)
        products = (self.columns[old:size] / self.problem.weight) @ self.columns[:size].T
        self.solver.gram[old:size, :size] = products
        self.solver.gram[:old, old:size] = products[:, :old].T
        self.solver.extend(self.problem.xy[terms, self.target])

    def gradients(self, coefs: Floats) -> Floats:
        fitted = coefs @ self.columns[: len(self.terms)]
        return self.problem.covary(self.problem.targets[self.target] - fitted)


def wide_path(problem: CentredRows, target: int, penalty: Penalty, alphas: Floats) -> list[Path]:
    """Solve at falling alphas, in parts. It stops short if the set would grow too large."""
    chosen = _WorkingSet(problem, target, bool(penalty.ridge(1.0).any()))
    per_spread = reciprocal(np.sqrt(problem.variances))
    noise = LEAST_VIOLATION * np.sqrt(problem.y_variances[target])

    def overshoot(gradients: Floats, alphas: Floats) -> Floats:
        """By how much each column outside the set is pulled harder than it is held."""
        excess = (penalty.pull(gradients) - alphas[:, None] * penalty.l1) * per_spread
        excess[:, chosen.terms] = 0
        return excess

    urgency = overshoot(problem.xy.T[target, None], _MARGIN * alphas[:1])[0]
    parts: list[Path] = []
    done = 0
    while done < len(alphas):
        batch = alphas[done : done + (_STRIDE if done else 1)]
        wanted = np.flatnonzero(urgency > noise)
        room = min(max(_FEWEST, len(chosen.terms) // 2), chosen.capacity - len(chosen.terms))
        if len(wanted) and not room:
            break
        chosen.add(np.sort(wanted[np.argsort(-urgency[wanted])[:room]]))
        terms, local = chosen.terms, penalty.take(chosen.terms)
        coefs, rounds = chosen.solver.follow(local, batch)
        gradients = chosen.gradients(coefs)
        missed = np.flatnonzero(overshoot(gradients, batch).max(axis=1) > noise)
        good = missed[0] if len(missed) else len(batch)
        conditions = Conditions(local, problem.variances[terms], problem.y_variances[target])
        part = conditions.check(batch[:good], coefs[:good], gradients[:good, terms], rounds[:good])
        spread_out = np.zeros((good, len(per_spread)))
        spread_out[:, terms] = part.coefs
        parts.append(replace(part, coefs=spread_out))
        done += good
        if len(missed):
            urgency = overshoot(gradients, _MARGIN * batch).max(axis=0)
        else:
            later = alphas[: done + _STRIDE][-1:]
            urgency = overshoot(_extrapolate(gradients, batch, later[0])[None], _MARGIN * later)[0]
    return parts


def _extrapolate(gradients: Floats, alphas: Floats, later: float) -> Floats:
    """Gradients are piecewise linear in alpha, so continue their latest trend."""
    earlier = max(len(alphas) - 3, 0)
    if alphas[earlier] == alphas[-1]:
        return np.asarray(gradients[-1])
    ahead = (later - alphas[-1]) / (alphas[-1] - alphas[earlier])
    return np.asarray(gradients[-1] + ahead * (gradients[-1] - gradients[earlier]))
