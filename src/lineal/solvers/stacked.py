"""The float64 least-squares solve for a stack of small problems at once."""

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.solvers.exact import VARIANCE_ERROR, alias_tolerance, error_estimates
from lineal.summary.grouped import Stack


@dataclass(frozen=True, slots=True)
class StackedFit:
    """One row a problem, with the intercept first if there is one."""

    accurate: Booleans  # the others need the precise solver, and their figures mean nothing
    accurate_residual: Booleans
    estimates: Floats
    unit_variances: Floats  # times σ², the estimates' variances
    residual: Floats
    spreads: Floats  # of the columns `[1, terms, target]`


def solve_stack(stack: Stack, intercept: bool, single_precision: Booleans) -> StackedFit:
    """The stack's products have both of their triangles filled."""
    products = stack.products
    tolerance, noise = alias_tolerance(products, stack.shift, single_precision), stack.noise
    with np.errstate(all="ignore"):
        weight, squares = products[:, 0, :1], np.diagonal(products, axis1=1, axis2=2)
        spreads = np.sqrt(np.maximum(squares / weight - (products[:, 0] / weight) ** 2, 0))
    if not intercept:
        stack = stack.about_zero()
        products, noise = stack.products, np.maximum(noise, stack.noise)
    first = 0 if intercept else 1
    products, shift = products[:, first:, first:], stack.shift[:, first:]

    with np.errstate(all="ignore"):
        whitener = _whiteners(products[:, :-1, :-1])
        projections = whitener.mT @ products[:, :-1, -1:]
        coef, inverse = whitener @ projections, whitener @ whitener.mT
        residual = products[:, -1, -1] - np.square(projections[..., 0]).sum(axis=1)
        worst, residual_error = error_estimates(
            products, inverse, coef, noise[:, first:], intercept
        )
        independent = (tolerance[:, None, first:] @ np.abs(whitener) < 1).all(axis=(1, 2))
        estimates, variances = coef[..., 0], np.diagonal(inverse, axis1=1, axis2=2).copy()
        if intercept:
            origin = -shift[:, :-1]
            origin[:, 0] = 1
            estimates[:, 0] = shift[:, -1] + np.einsum("ij,ij->i", origin, estimates)
            variances[:, 0] = np.square(origin[:, None] @ whitener).sum(axis=(1, 2))
        accurate = independent & (worst <= 1), residual_error[:, 0] <= VARIANCE_ERROR * residual
    return StackedFit(*accurate, estimates, variances, residual, spreads)


def _whiteners(products: Floats) -> Floats:
    """By elimination across the stack. A singular problem gets NaN, where LAPACK would raise."""
    size = products.shape[1]
    work = products.transpose(1, 2, 0).copy()
    lower_inverse = np.zeros_like(work)
    lower_inverse[np.diag_indices(size)] = 1
    for j in range(size):
        root = np.sqrt(work[j, j])
        lower_inverse[j, : j + 1] /= root
        column = work[j + 1 :, j, None] / root
        work[j + 1 :, j + 1 :] -= column * column[:, 0]
        lower_inverse[j + 1 :, : j + 1] -= column * lower_inverse[j, : j + 1]
    return np.ascontiguousarray(lower_inverse.T)
