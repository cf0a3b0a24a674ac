"""Least squares from the normal equations, with an estimate of its own error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, SINGLE_ROUNDING, Booleans, Floats, Integers
from lineal.solvers.factorisation import (
    Factorisation,
    factorise_precisely,
    guess_aliases,
    whitener_of,
)
from lineal.summary.equations import Equations
from lineal.summary.twofold import Twofold, exact_product, power_of_two_above

# What to do when the quick solve of a float64 summary would miss the accuracy promise:
# "usual" gives up, so that the caller reads the rows again; "last resort" tries the precise solver
# on the digits that there are, and gives up if they prove too few; "best available" always answers.
Effort = Literal["usual", "last resort", "best available"]

COEFFICIENT_ERROR = 1e-10  # of the largest standardised coefficient
VARIANCE_ERROR = 1e-9  # of each coefficient's variance, and of the residual sum of squares
_SOLVE_ROUNDING = 4e-16


@dataclass(frozen=True, slots=True)
class Solved:
    """The fit of `targets - shift` on the columns `[1, terms] - shift` of some equations.

    Without an intercept the shift is zero. The constant column may take no part, and is then 0.
    """

    shift: Floats
    coef: Twofold  # columns × targets, 0 where aliased
    residual: Floats  # each target's weighted sum of squares
    whitener: Floats  # columns × rank; the coefficients' covariance is σ² W Wᵀ
    aliased: Integers  # among the equations' terms
    null_vectors: Floats  # terms × aliased: combinations of the terms that are constant
    # The coefficients are right, but the fit is so close that `residual` has lost digits.
    rough_residual: bool = False

    @property
    def slopes(self) -> Floats:
        """Terms × targets."""
        return self.coef.high[1:]

    def rank(self, equations: Equations) -> int:
        return len(self.whitener.T) + equations.eliminated_rank

    def intercepts(self) -> Floats:
        """Each target's fitted value at zero, with no digit lost to the columns' offsets."""
        count = len(self.coef.high)
        origin = -self.shift[:count, None]
        origin[0] = 1
        leading = exact_product(self.coef.high, origin)
        lows = leading.low + self.coef.low * origin
        parts = np.concatenate([leading.high, lows, self.shift[None, count:]])
        return np.array([math.fsum(column) for column in parts.T.tolist()])


@dataclass(frozen=True, slots=True)
class Aliasing:
    """What helps to tell which of the equations' terms are aliased."""

    single_precision: Booleans | bool = False  # whether each was stored as float32
    # Where terms explain each other, those of lower precedence are kept, and then the earlier.
    precedence: Integers | None = None
    # From a shift and combinations of `[1, terms] - shift` to their norms, by a pass over the rows.
    measure: Callable[[Floats, Floats], Floats] | None = None


@dataclass(frozen=True, slots=True)
class _System:
    """The columns that take part in a solve: the regressors, and then the targets."""

    products: Twofold
    tolerance: Floats  # of the regressors
    noise: Floats
    squares: Floats  # of each column, before any category was taken out of it
    has_constant: bool
    order: Integers  # of elimination


def solve(
    equations: Equations, intercept: bool, aliasing: Aliasing, effort: Effort = "usual"
) -> Solved | None:
    """Solve, or give None where only a precise summary can keep the accuracy promise."""
    summary, count = equations.summary, 1 + len(equations.terms)
    single = np.full(count - 1, aliasing.single_precision)
    tolerance = alias_tolerance(summary.products.high, summary.shift, single)
    summary, products, has_constant = equations.system(intercept)
    first, order = 0 if has_constant else 1, np.arange(len(summary.shift))
    if aliasing.precedence is not None:
        order[1:count] = 1 + np.argsort(aliasing.precedence, kind="stable")
    system = _System(
        products[first:, first:],
        tolerance[first:],
        summary.noise[first:],
        summary.products.high.diagonal()[first:],
        has_constant,
        order[first:] - first,
    )

    found = None if summary.precise else _solve_quickly(system)
    if found is None and not summary.precise and aliasing.measure:
        found = _solve_around_aliases(system, partial(aliasing.measure, summary.shift[:count]))
    if found is None and (summary.precise or effort != "usual"):
        found = _solve_precisely(system, summary.rows)
        if effort == "last resort" and not summary.precise and not _holds_up(found, system):
            return None
    if found is None:
        return None

    coef, whitener = found.coef, found.whitener
    if len(found.kept) < count or aliasing.precedence is not None:
        coef, whitener = Twofold.zeros(count, summary.targets), np.zeros((count, len(found.kept)))
        coef[first + found.kept], whitener[first + found.kept] = found.coef, found.whitener
    aliased = sorted(found.null_vectors)
    null_vectors = np.array([found.null_vectors[j][1 - first :] for j in aliased])
    return Solved(
        summary.shift,
        coef,
        found.residual,
        whitener,
        np.array(aliased, np.intp) + first - 1,
        null_vectors.reshape(len(aliased), count - 1).T,
        found.rough_residual,
    )


def residual_and_rank(equations: Equations, intercept: bool) -> tuple[float, int]:
    """Of an auxiliary regression, whose coefficients nobody needs."""
    found = solve(equations, intercept, Aliasing(), "best available")
    assert found is not None
    return float(found.residual[0]), found.rank(equations)


def alias_tolerance(products: Floats, shift: Floats, single_precision: Booleans) -> Floats:
    """The norm of the rounding in each of `[1, terms]` as stored, for one problem or a stack."""
    count = 1 + len(single_precision)
    squares, shift = products.diagonal(0, -2, -1)[..., :count], shift[..., :count]
    squares = squares + shift * (2 * products[..., 0, :count] + shift * products[..., 0, :1])
    rounding = np.zeros(count)
    rounding[1:] = np.where(single_precision, SINGLE_ROUNDING, DOUBLE_ROUNDING)
    result: Floats = rounding * np.sqrt(np.abs(squares))
    return result


def error_estimates(
    products: Floats, inverse: Floats, coef: Floats, noise: Floats, has_constant: bool
) -> tuple[Floats, Floats]:
    """How far float64 solutions may be off, for one problem or a stack of them.

    An error E in the cross-products moves the coefficients by G⁻¹ E [-β, 1], and the entries of
    E are independent roundings of about noiseᵢ noiseⱼ. Gives the worst error as a multiple of
    what the promise allows, and the error of each residual sum of squares.
    """
    count = inverse.shape[-1]
    squares = products.diagonal(0, -2, -1)
    slack = noise**2
    residual_error = (slack[..., None, :count] @ coef**2)[..., 0, :] + slack[..., count:]
    scaled = inverse * np.sqrt(slack[..., None, :count])
    exposure = np.einsum("...ij,...ij->...i", scaled, scaled)
    variance_error = (exposure / inverse.diagonal(0, -2, -1)).max(-1, initial=0)

    spread = squares[..., :count]
    if has_constant:
        spread = np.maximum(spread - products[..., 0, :count] ** 2 / squares[..., :1], 0)
        spread[..., 0] = 0
    largest = (coef**2 * spread[..., None]).max(-2, initial=0)
    error = (exposure * spread).max(-1, initial=0)[..., None] * residual_error
    coefficient_error = np.sqrt(error / np.maximum(largest, 1e-300)).max(-1, initial=0)
    worst = np.maximum(coefficient_error / COEFFICIENT_ERROR, variance_error / VARIANCE_ERROR)
    return worst, residual_error


def _solve_quickly(system: _System, whitener: Floats | None = None) -> Factorisation | None:
    products, tolerance, count = system.products.high, system.tolerance, len(system.tolerance)
    noise = np.sqrt(system.noise**2 + _SOLVE_ROUNDING * np.abs(products.diagonal()))
    with np.errstate(all="ignore"):
        whitener = whitener_of(products[:count, :count]) if whitener is None else whitener
        if whitener is None or not (tolerance @ np.abs(whitener) < 1).all():
            return None
        projections = whitener.T @ products[:count, count:]
        coef = whitener @ projections
        inverse = whitener @ whitener.T
        worst, residual_error = error_estimates(products, inverse, coef, noise, system.has_constant)
    if not worst <= 1:
        return None
    residual = np.maximum(products.diagonal()[count:] - np.square(projections).sum(axis=0), 0)
    rough = bool((residual_error > VARIANCE_ERROR * residual).any())
    return Factorisation(np.arange(count), whitener, Twofold.of(coef), residual, {}, rough)


def _solve_around_aliases(
    system: _System, measure: Callable[[Floats], Floats]
) -> Factorisation | None:
    """Solve quickly without the terms that seem aliased, if the rows confirm that they are."""
    products, count = system.products.high, len(system.tolerance)
    regressors = system.order[:count]
    with np.errstate(all="ignore"):
        guess = guess_aliases(products[regressors][:, regressors], system.squares[regressors])
    if guess is None:
        return None
    aliased, vectors = regressors[guess.aliased], guess.vectors[np.argsort(regressors)]
    kept = regressors[guess.kept]
    used = np.concatenate([kept, system.order[count:]])
    sizes = system.tolerance[kept], system.noise[used], system.squares[used]
    rest = _System(Twofold.of(products[used][:, used]), *sizes, system.has_constant, used)
    if (found := _solve_quickly(rest, guess.whitener)) is None:
        return None
    norms = measure(vectors if system.has_constant else np.pad(vectors, ((1, 0), (0, 0))))
    if not (norms <= system.tolerance @ np.abs(vectors)).all():
        return None
    return replace(
        found, kept=kept, null_vectors=dict(zip(aliased.tolist(), vectors.T, strict=True))
    )


def _holds_up(found: Factorisation, system: _System) -> bool:
    used = np.r_[found.kept, len(system.tolerance) : len(system.noise)]
    inverse, noise = found.whitener @ found.whitener.T, system.noise[used]
    kept = system.products.high[np.ix_(used, used)]
    return bool(error_estimates(kept, inverse, found.coef.high, noise, system.has_constant)[0] <= 1)


def _solve_precisely(system: _System, rows: int) -> Factorisation:
    """Factorise the columns in their order, each scaled exactly to a norm near 1."""
    count, order = len(system.tolerance), system.order
    scale, regressors = 1 / power_of_two_above(np.sqrt(system.squares)), order[:count]
    found = factorise_precisely(
        system.products.scaled(scale * scale[:, None])[order[:, None], order],
        (system.tolerance * scale[:count])[regressors],
        (system.noise * scale)[order],
        rows,
    )
    kept, back = order[found.kept], regressors.argsort()
    return Factorisation(
        kept,
        found.whitener * scale[kept, None],
        found.coef.scaled(scale[kept, None] / scale[count:]),
        found.residual / scale[count:] ** 2,
        {int(order[j]): vector[back] * scale[:count] for j, vector in found.null_vectors.items()},
    )
