"""Least squares from the normal equations, with an estimate of its own error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, SINGLE_ROUNDING, Booleans, Floats, Integers
from lineal.solvers.factorisation import Factorisation, factorise_precisely, whitener_of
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
        shift = np.append(-1.0, self.shift[1:count])[:, None]
        leading = exact_product(self.coef.high, -shift)
        parts = np.vstack([leading.high, leading.low - self.coef.low * shift, self.shift[count:]])
        return np.array([math.fsum(column) for column in parts.T.tolist()])


def solve(
    equations: Equations,
    intercept: bool,
    single_precision: Sequence[bool] | Booleans | bool = False,
    effort: Effort = "usual",
    precedence: Integers | None = None,
) -> Solved | None:
    """Solve, or give None where only a precise summary can keep the accuracy promise.

    `single_precision` says which of the equations' terms were stored as float32. Where terms
    explain each other, those of lower `precedence` are kept, and among equals the earlier ones.
    """
    summary, count = equations.summary, 1 + len(equations.terms)
    single = np.broadcast_to(single_precision, count - 1)
    tolerance = alias_tolerance(summary.products.high, summary.shift, single)
    summary, products, has_constant = equations.system(intercept)
    first = 0 if has_constant else 1
    products, tolerance, noise = products[first:, first:], tolerance[first:], summary.noise[first:]

    rough = False
    if not summary.precise and (
        quick := _solve_quickly(products.high, tolerance, noise, has_constant)
    ):
        found, rough = quick
    elif summary.precise or effort != "usual":
        # Only this solver finds aliased terms, so only here does their order matter.
        order = np.arange(len(noise))
        if precedence is not None:
            order[1 - first : count - first] = np.argsort(precedence, kind="stable") + 1 - first
        squares = summary.products.high.diagonal()[first:]
        found = _solve_precisely(products, tolerance, noise, squares, summary.rows, order)
        doubtful = effort == "last resort" and not summary.precise
        if doubtful and not _holds_up(found, products.high, noise, has_constant):
            return None
    else:
        return None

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
        rough,
    )


def residual_and_rank(equations: Equations, intercept: bool) -> tuple[float, int]:
    """Of an auxiliary regression, whose coefficients nobody needs."""
    found = solve(equations, intercept, effort="best available")
    assert found is not None
    return float(found.residual[0]), found.rank(equations)


def alias_tolerance(products: Floats, shift: Floats, single_precision: Booleans) -> Floats:
    """The norm of the rounding in each of `[1, terms]` as stored, for one problem or a stack."""
    count = 1 + len(single_precision)
    squares, shift = np.diagonal(products, axis1=-2, axis2=-1)[..., :count], shift[..., :count]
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
    squares = np.diagonal(products, axis1=-2, axis2=-1)
    slack = noise**2
    residual_error = (slack[..., None, :count] @ coef**2)[..., 0, :] + slack[..., count:]
    scaled = inverse * np.sqrt(slack[..., None, :count])
    exposure = np.einsum("...ij,...ij->...i", scaled, scaled)
    variance_error = (exposure / np.diagonal(inverse, axis1=-2, axis2=-1)).max(-1, initial=0)

    spread = squares[..., :count]
    if has_constant:
        spread = np.maximum(spread - products[..., 0, :count] ** 2 / squares[..., :1], 0)
        spread[..., 0] = 0
    largest = (coef**2 * spread[..., None]).max(-2, initial=0)
    error = (exposure * spread).max(-1, initial=0)[..., None] * residual_error
    coefficient_error = np.sqrt(error / np.maximum(largest, 1e-300)).max(-1, initial=0)
    worst = np.maximum(coefficient_error / COEFFICIENT_ERROR, variance_error / VARIANCE_ERROR)
    return worst, residual_error


def _solve_quickly(
    products: Floats, tolerance: Floats, noise: Floats, has_constant: bool
) -> tuple[Factorisation, bool] | None:
    count = len(tolerance)
    noise = np.sqrt(noise**2 + _SOLVE_ROUNDING * np.abs(products.diagonal()))
    with np.errstate(all="ignore"):
        whitener = whitener_of(products[:count, :count])
        if whitener is None or not (tolerance @ np.abs(whitener) < 1).all():
            return None
        projections = whitener.T @ products[:count, count:]
        coef = whitener @ projections
        inverse = whitener @ whitener.T
        worst, residual_error = error_estimates(products, inverse, coef, noise, has_constant)
    if not worst <= 1:
        return None
    residual = np.maximum(products.diagonal()[count:] - np.square(projections).sum(axis=0), 0)
    found = Factorisation(np.arange(count), whitener, Twofold.of(coef), residual, {})
    return found, bool((residual_error > VARIANCE_ERROR * residual).any())


def _holds_up(found: Factorisation, products: Floats, noise: Floats, has_constant: bool) -> bool:
    used = np.r_[found.kept, len(noise) - len(found.residual) : len(noise)]
    inverse = found.whitener @ found.whitener.T
    kept = products[np.ix_(used, used)]
    return bool(error_estimates(kept, inverse, found.coef.high, noise[used], has_constant)[0] <= 1)


def _solve_precisely(
    products: Twofold, tolerance: Floats, noise: Floats, squares: Floats, rows: int, order: Integers
) -> Factorisation:
    """Factorise the columns in the given order, each scaled exactly to a norm near 1."""
    count = len(tolerance)
    scale, regressors = 1 / power_of_two_above(np.sqrt(squares)), order[:count]
    found = factorise_precisely(
        products.scaled(scale * scale[:, None])[order][:, order],
        (tolerance * scale[:count])[regressors],
        (noise * scale)[order],
        rows,
    )
    kept, back = order[found.kept], np.argsort(regressors)
    return Factorisation(
        kept,
        found.whitener * scale[kept, None],
        found.coef.scaled(scale[kept, None] / scale[count:]),
        found.residual / scale[count:] ** 2,
        {int(order[j]): vector[back] * scale[:count] for j, vector in found.null_vectors.items()},
    )
