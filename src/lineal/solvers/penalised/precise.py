"""The last digits of a solution, where nearly dependent columns meet a small penalty.

Float64 cross-products then meet the optimality conditions far from the optimum. So the doubtful
solution starts an active-set search on cross-products of 30 digits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.factorisation import Factorisation, factorise_precisely, whitener_of
from lineal.solvers.penalised.objective import Conditions, Path, Penalty
from lineal.solvers.penalised.problem import Covariances, Precise, Problem
from lineal.summary.twofold import Twofold, inner, power_of_two_above

_MOST_LOSS = 1e7  # by which rounding in the cross-products may grow
_ROUNDING = 1e-15
_WORK = 2e10  # terms³ × rounds


def refine(problem: Problem, target: int, penalty: Penalty, alpha: float, path: Path) -> Path:
    """The same path of one alpha, solved again precisely if its digits are in doubt."""
    if not isinstance(problem, Covariances) or problem.precise is None:
        return path
    applied = penalty.times(alpha)
    if not _in_doubt(problem, target, applied, path.coefs[0]):
        return path
    terms = np.flatnonzero(problem.variances > 0)
    system = _ScaledProducts.of(
        problem.precise(), terms, target, applied.take(terms), problem.weight
    )
    found, settled = _search(system, path.coefs[0, terms] / system.units)
    if found is None:
        return path
    coefs = np.zeros(path.coefs.shape)
    coefs[0, terms] = found * system.units
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    gradients = problem.gradients(coefs, target)
    checked = conditions.check(np.array([alpha]), coefs, gradients, path.iterations)
    return replace(checked, converged=np.array([settled]))


def training_error(problem: Problem, coef: Floats) -> float:
    """The MSE of the only target, however close the fit or large the terms that cancel in it."""
    error = float(problem.errors(coef[None], 0)[0])
    bulk = coef**2 @ problem.variances + problem.y_variances[0]
    if not isinstance(problem, Covariances) or not problem.precise or bulk <= _MOST_LOSS * error:
        return error
    products = problem.precise().products
    scale = _scale(products.high.diagonal())
    residual = (np.append(coef, -1) / scale)[None]
    squares = inner(inner(residual, products.scaled(scale * scale[:, None])), residual)
    return max(float(squares.high[0, 0]), 0.0) / problem.weight


def _in_doubt(problem: Covariances, target: int, penalty: Penalty, coef: Floats) -> bool:
    """Whether the terms in use, with those about to enter, make an ill-conditioned system."""
    variances = problem.variances
    if (penalty.l2 * _MOST_LOSS >= variances).all():
        return False
    margin = np.sqrt(variances) * np.sqrt(problem.y_variances[target]) / _MOST_LOSS
    close = penalty.pull(problem.gradients(coef, target)) >= penalty.l1 - margin
    # A level is as often at its threshold through an exact tie, which more digits cannot settle.
    close[list(problem.levels)] = False
    terms = np.flatnonzero(((coef != 0) | close) & (variances > 0))
    system = problem.gram(terms) + np.diag(penalty.l2[terms])
    whitener = whitener_of(system)
    return whitener is None or bool((system.diagonal() @ whitener**2).sum() > _MOST_LOSS)


def _scale(squares: Floats) -> Floats:
    return 1 / power_of_two_above(np.sqrt(np.abs(squares)))


@dataclass(frozen=True, slots=True)
class _ScaledProducts:
    """The terms and then one target, scaled exactly to norms near 1, with the ridge added."""

    products: Twofold
    penalty: Penalty
    rounding: Floats
    noise: Floats
    units: Floats  # of the coefficients

    @classmethod
    def of(
        cls, precise: Precise, terms: Integers, target: int, penalty: Penalty, weight: float
    ) -> _ScaledProducts:
        used = np.append(terms, len(precise.rounding) + target)
        ridge = Twofold.of(np.diag(np.append(penalty.l2 * weight, 0)))
        products = precise.products[np.ix_(used, used)] + ridge
        scale = _scale(products.high.diagonal())
        return cls(
            products.scaled(scale * scale[:, None]),
            replace(penalty, l1=penalty.l1 * weight * scale[:-1] * scale[-1]),
            # A ridge tells apart columns that only rounding does.
            precise.rounding[terms] * scale[:-1] * (penalty.l2 == 0),
            precise.noise[used] * scale,
            scale[:-1] / scale[-1],
        )

    def solve(self, active: Integers, signs: Floats) -> Factorisation:
        """The minimum over the active terms, were their signs to stay."""
        used = np.append(active, -1)
        products = self.products[np.ix_(used, used)]
        goal = products[-1, :-1] - Twofold.of((self.penalty.l1 * signs)[active])
        products[-1, :-1] = products[:-1, -1] = goal
        return factorise_precisely(products, self.rounding[active], self.noise[used])

    def gradient(self, active: Integers, coef: Twofold) -> Floats:
        explained = inner(self.products[:-1, active], coef.T)[:, 0]
        return (self.products[:-1, -1] - explained).high


def _search(system: _ScaledProducts, coef: Floats) -> tuple[Floats | None, bool]:
    """Let one term enter or leave at a time. Also gives whether none is left that wants to."""
    penalty, size = system.penalty, len(coef)
    signed = (penalty.l1 > 0) | penalty.positive
    signs, chosen, barred = np.sign(coef) * signed, (coef != 0) | ~signed, np.zeros(size, bool)
    for _ in range(int(np.clip(_WORK / size**3, 8, 50 + 20 * size))):
        active, best = np.flatnonzero(chosen), Twofold.zeros(0, 1)
        if len(active):
            found = system.solve(active, signs)
            if any(penalty.l2[active[place]] for place in found.null_vectors):
                return None, True  # a ridge below even these digits: the float64 answer is shortest
            step, longest = _step(found, coef[active], signs[active], penalty.l1[active])
            blocked = np.flatnonzero(signs[active] * step < 0)
            lengths = np.abs(coef[active[blocked]] / step[blocked])
            length = lengths.min(initial=longest)
            coef[active] += length * step
            if length < longest or found.null_vectors:
                place = blocked[lengths.argmin()] if length < longest else min(found.null_vectors)
                leaving = active[place]
                # One that cannot move off zero would enter and leave for ever.
                coef[leaving], chosen[leaving], barred[leaving] = 0, False, length in (0, longest)
                continue
            best = found.coef
        gradient = system.gradient(active, best)
        excess = np.where(chosen | barred, 0, penalty.pull(gradient) - penalty.l1)
        entering = int(excess.argmax())
        if excess[entering] <= _ROUNDING:
            return coef, True
        chosen[entering], signs[entering] = True, np.sign(gradient[entering])
    return coef, False


def _step(found: Factorisation, coef: Floats, signs: Floats, l1: Floats) -> tuple[Floats, float]:
    """The way to go, and how far if no coefficient reaches zero first."""
    if not found.null_vectors:
        return found.coef.high[:, 0] - coef, 1.0
    # Along a combination that vanishes, only the penalty changes.
    aliased = min(found.null_vectors)
    null = found.null_vectors[aliased]
    null = np.where(np.abs(null) > 1e-9 * np.abs(null).max(), null, 0)
    slope = (l1 * signs) @ null
    if abs(slope) > 1e-9 * (l1 @ np.abs(null)):
        return -np.sign(slope) * null, np.inf
    return -coef[aliased] / found.null_vectors[aliased][aliased] * null, 1.0
