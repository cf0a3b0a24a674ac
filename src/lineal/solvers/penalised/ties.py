"""One answer where several are equally good.

A category's levels add up to the intercept, and a level of one category may be the same rows as
some levels of another, or as a column of zeros and ones. The lasso then has many optima, and so has
a category with no penalty. lineal takes the one with the least sum of squared standardised
coefficients, which depends on neither the names nor the order of the terms.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.solvers.penalised.objective import Penalty
from lineal.solvers.penalised.problem import CentredRows, Covariances, Problem
from lineal.summary.eigen import eigen
from lineal.summary.twofold import congruence, power_of_two_above

TRACE = 1e-9  # of a level's variance: well above rounding, and too little to move a score
_DEPENDENT = 1e-11  # an eigenvalue of the terms' correlations that is only rounding
_ALIASED = 1e-22  # likewise, with 30 digits
_MOST_TIED = 1_500  # terms whose correlations are decomposed


def breaking_ties(penalty: Penalty, variances: Floats, is_level: Booleans) -> Penalty:
    """The penalty with a trace of ridge on the levels. It settles a whole path, to seven digits."""
    if penalty.smooth or not is_level.any():
        return penalty
    return replace(penalty, tie_breaker=TRACE * variances * is_level)


def shortest_optimum(
    problem: Problem, penalty: Penalty, coef: Floats, is_level: Booleans
) -> Floats:
    """Settle the ties of one exact optimum, to every digit. `penalty` includes its alpha."""
    candidates = (penalty.l2 == 0) & (problem.variances > 0)
    if not candidates.any():
        return coef
    spreads, gradient = np.sqrt(problem.variances), problem.gradients(coef, 0)
    rounding = 1e-14 * spreads * (np.abs(coef) @ spreads + 100 * np.sqrt(problem.y_variances[0]))
    margin = 1e-6 * penalty.l1 + rounding
    may_enter = penalty.pull(gradient) >= penalty.l1 - margin
    tied = np.flatnonzero(candidates & ((coef != 0) | may_enter))
    if not coef[tied].any() or len(tied) > _MOST_TIED:
        return coef
    null = null_directions(problem, tied)
    # Levels depend on each other exactly or not at all, but numbers can come very close.
    if np.abs(null[~is_level[tied]]).max(initial=0) > 1e-9 and not _is_exact(problem, tied, null):
        tied = tied[is_level[tied]]
        null = null_directions(problem, tied)
    if not null.size:
        return coef
    signs = np.sign(np.where(coef != 0, coef, gradient)) * (penalty.l1 > 0)
    signs = np.ones(len(tied)) if penalty.positive else signs[tied]
    shortest = coef.copy()
    shortest[tied] = _least_length(coef[tied] * spreads[tied], null, signs) / spreads[tied]
    # Under a penalty near rounding, a term can look tied when it is not.
    is_optimal = penalty.l1 @ np.abs(shortest) <= (1 + 1e-9) * (penalty.l1 @ np.abs(coef))
    return shortest if is_optimal else coef


def null_directions(problem: Problem, terms: Integers) -> Floats:
    """Orthonormal moves of these terms' standardised coefficients that leave the fit as it is."""
    spreads = np.sqrt(problem.variances[terms])
    values, vectors = eigen(problem.gram(terms) / spreads / spreads[:, None])
    return np.asarray(vectors[:, values < _DEPENDENT])


def _is_exact(problem: Problem, terms: Integers, null: Floats) -> bool:
    """Whether these moves leave the fit as it is, when judged with more digits."""
    if isinstance(problem, CentredRows):
        moves = null.T / np.sqrt(problem.variances[terms] * problem.weight)
        return bool(np.square(moves @ problem.columns(terms)).sum() < _ALIASED)
    if not isinstance(problem, Covariances) or problem.precise is None:
        return False
    products = problem.precise().products[np.ix_(terms, terms)]
    norms = np.sqrt(products.high.diagonal())
    scale = 1 / power_of_two_above(norms)
    squares = congruence(products.scaled(scale * scale[:, None]), null.T / (norms * scale))
    return bool(squares.trace() < _ALIASED)


def least_penalty(coef: Floats, penalty: Penalty, null: Floats) -> Floats:
    """Remove the rounding along `null` from a solution, where a small ridge alone resists it."""
    slopes = penalty.l2 * coef + penalty.l1 * np.sign(coef)
    curvatures = (null.T * penalty.l2) @ null
    moved = coef - null @ np.linalg.lstsq(curvatures, slopes @ null, rcond=1e-12)[0]
    is_bound = (penalty.l1 > 0) | penalty.positive
    return coef if (moved * coef < 0)[is_bound].any() else moved


def _least_length(start: Floats, null: Floats, signs: Floats) -> Floats:
    """The shortest `start + null @ move` that has no entry against its sign."""
    length = np.linalg.norm(start)
    point = (start - null @ (start @ null)) / length
    if (signs * point).min() < -1e-12:
        from scipy.optimize import nnls

        # Lawson and Hanson's least distance: the move is read off a non-negative fit's residual.
        limits = np.vstack([null.T * signs, -signs * point - 1e-13])
        residual = limits @ nnls(limits, np.eye(len(limits))[-1])[0]
        point += null @ residual[:-1] / (1 - residual[-1])
    point[np.abs(point) < 1e-11] = 0
    # Rounding can give a point with a wrong sign, or a longer one. Then keep the start.
    return point * length if (signs * point).min() >= 0 and point @ point < 1 + 1e-9 else start


def best_shift(coef: Floats, l1: Floats, l2: Floats) -> float:
    """What to add to every coefficient so that their penalty is least. No `l2` is zero.

    The penalty's slope rises with the shift, and jumps wherever a coefficient passes zero.
    """
    order = np.argsort(-coef)
    kinks, total = -coef[order], l1.sum()
    jumps = np.append(0, 2 * np.cumsum(l1[order])) - total  # before, between and after the kinks
    jumps[np.abs(jumps) < 1e-12 * total] = 0
    # Between two kinks the penalty's slope is a line. These are the zeros of those lines.
    zeros = -(jumps + l2 @ coef) / l2.sum()
    stretch = int(np.count_nonzero(zeros[:-1] > kinks))
    return float(max(zeros[stretch], kinks[stretch - 1]) if stretch else zeros[0])
