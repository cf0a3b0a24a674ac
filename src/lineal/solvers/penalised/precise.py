"""The last digits of a solution, where nearly dependent columns meet a small penalty.

With float64 cross-products, a solution far from the optimum can then pass every check. Such a
solution becomes the start of an active-set search on cross-products of 30 digits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.factorisation import Factorisation, factorise_precisely, whitener_of
from lineal.solvers.penalised.objective import Conditions, Path, Penalty
from lineal.solvers.penalised.problem import Covariances, Precise, Problem
from lineal.solvers.penalised.ties import least_penalty, null_directions
from lineal.summary.twofold import Twofold, inner, power_of_two_above

# How many times rounding in the cross-products may be magnified, in a coefficient and in the MSE.
_MOST_LOSS = 3e5
_MSE_LOSS = 1e7
_NEARLY = 1e-7  # a correlation by which a term may miss its threshold and yet belong in the model
_FAINT = 1e-19  # a ridge, over its term's variance, that 30 digits cannot follow to ten
_ROUNDING = 1e-15  # a term that is pulled no harder than this past its threshold stays out
_WORK = 2e10  # the limit on the number of rounds times the cube of the number of terms


def refine(problem: Problem, target: int, penalty: Penalty, alphas: Floats, path: Path) -> Path:
    """The same path, solved again precisely at the alphas where its digits are in doubt."""
    if not isinstance(problem, Covariances) or problem.precise is None:
        return path
    coefs, converged = path.coefs.copy(), path.converged.copy()
    for place, alpha in enumerate(alphas):
        applied = penalty.times(alpha)
        if not (applied.l2 * _MOST_LOSS >= problem.variances).all():
            coefs[place], settled = _refined(problem, target, applied, coefs[place])
            converged[place] = converged[place] if settled is None else settled
    if (coefs == path.coefs).all():
        return replace(path, converged=converged)
    conditions = Conditions(penalty, problem.variances, problem.y_variances[target])
    checked = conditions.check(alphas, coefs, problem.gradients(coefs, target), path.iterations)
    return replace(checked, converged=converged)


def keeps_digits(problem: Problem, coefs: Floats) -> bool:
    """Whether the terms cancel so little that float64 covariances can give the errors."""
    return bool((coefs**2 @ problem.variances <= _MOST_LOSS * problem.y_variances).all())


def training_error(problem: Problem, coef: Floats) -> float:
    """The MSE of the only target, however close the fit or large the terms that cancel in it."""
    error = float(problem.errors(coef[None], 0)[0])
    bulk = coef**2 @ problem.variances + problem.y_variances[0]
    if not isinstance(problem, Covariances) or not problem.precise or bulk <= _MSE_LOSS * error:
        return error
    products = problem.precise().products
    scale = _scale(products.high.diagonal())
    residual = (np.append(coef, -1) / scale)[None]
    squares = inner(inner(residual, products.scaled(scale * scale[:, None])), residual)
    return max(float(squares.high[0, 0]), 0.0) / problem.weight


def is_ill_conditioned(system: Floats) -> bool:
    """Whether solving it in float64 would leave under ten digits."""
    whitener = whitener_of(system)
    return whitener is None or bool((system.diagonal() @ whitener**2).sum() > _MOST_LOSS)


def _refined(
    problem: Covariances, target: int, penalty: Penalty, coef: Floats
) -> tuple[Floats, bool | None]:
    """A better solution, and whether the precise search settled, if one was needed."""
    variances, is_level = problem.variances, np.zeros(len(coef), bool)
    is_level[list(problem.levels)] = True
    margin = np.sqrt(variances) * np.sqrt(problem.y_variances[target]) * _NEARLY
    about_to_enter = penalty.pull(problem.gradients(coef, target)) >= penalty.l1 - margin
    # A level is at its threshold through an exact tie, which more digits could not settle.
    terms = np.flatnonzero(((coef != 0) | (about_to_enter & ~is_level)) & (variances > 0))
    system = problem.gram(terms) + np.diag(penalty.l2[terms])
    if not is_ill_conditioned(system):
        return coef, None

    # Levels that add up to other levels do so exactly, and need no second pass.
    levels, spreads = terms[is_level[terms]], np.sqrt(variances)
    null = null_directions(problem, levels)
    system[np.ix_(is_level[terms], is_level[terms])] += (
        null @ null.T * np.outer(spreads[levels], spreads[levels])
    )
    if null.size and not is_ill_conditioned(system):
        coef[levels] = least_penalty(
            coef[levels], penalty.take(levels), null / spreads[levels, None]
        )
        return coef, None

    assert problem.precise is not None
    terms = np.flatnonzero(variances > 0)
    scaled = _ScaledProducts.of(
        problem.precise(), terms, target, penalty.take(terms), problem.weight
    )
    found, settled = _search(scaled, coef[terms] / scaled.units)
    if found is None:
        return coef, None
    coef[terms] = found * scaled.units
    return coef, settled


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
        products, l2 = precise.products[np.ix_(used, used)], np.append(penalty.l2 * weight, 0)
        scale = _scale(products.high.diagonal() + l2)
        products, l2 = products.scaled(scale * scale[:, None]), l2 * scale**2
        rounding, noise = precise.rounding[terms] * scale[:-1], precise.noise[used] * scale
        if penalty.smooth and ((l2 > 0) & (l2 < _FAINT)).any():
            products += _aliasing_constraint(products, l2, rounding, noise)
        return cls(
            products + Twofold.of(np.diag(l2)),
            replace(penalty, l1=penalty.l1 * weight * scale[:-1] * scale[-1]),
            # A ridge determines even an aliased term, so no such term is treated as aliased.
            rounding * (penalty.l2 == 0),
            noise,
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


def _aliasing_constraint(products: Twofold, l2: Floats, rounding: Floats, noise: Floats) -> Twofold:
    """A strong penalty that stands in for a ridge too faint to compute with: same optimum.

    Along a combination v of aliased terms only the ridge changes, so there Σ vⱼ l2ⱼ bⱼ = 0.
    """
    rows = [np.zeros(len(l2))]
    for null in factorise_precisely(products, rounding, noise).null_vectors.values():
        row = np.append(_without_rounding(null), 0) * l2
        if 0 < np.abs(row).max() < _FAINT * np.abs(null).max():
            rows.append(row / np.abs(row).max())
    columns = np.transpose(rows)
    return inner(columns, columns)


def _without_rounding(null: Floats) -> Floats:
    return np.where(np.abs(null) > 1e-9 * np.abs(null).max(), null, 0)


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
                # Bar a term that cannot move off zero, or it would enter and leave for ever.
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
    null = _without_rounding(found.null_vectors[aliased])
    slope = (l1 * signs) @ null
    if abs(slope) > 1e-9 * (l1 @ np.abs(null)):
        return -np.sign(slope) * null, np.inf
    return -coef[aliased] / found.null_vectors[aliased][aliased] * null, 1.0
