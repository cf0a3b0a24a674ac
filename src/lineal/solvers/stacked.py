"""The float64 least-squares solve for a stack of small problems at once."""

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.solvers.exact import VARIANCE_ERROR, alias_tolerance, error_estimates
from lineal.summary.cells import CellSums
from lineal.summary.stack import Stack


@dataclass(frozen=True, slots=True)
class StackedFit:
    """One row a problem. Variances are those for σ² = 1."""

    accurate: Booleans  # the others need the precise solver, and their figures mean nothing
    accurate_residual: Booleans
    residual: Floats
    slopes: Floats
    slope_variances: Floats
    # One a cell, and not one a problem. With an intercept, a problem's first cell gives that,
    # and its other cells are measured against the first.
    effects: Floats
    effect_variances: Floats


def solve_stack(
    stack: Stack, cells: CellSums, intercept: bool, single_precision: Booleans
) -> StackedFit:
    """Give each cell a constant of its own, and fit the slopes to what those leave.

    A plain intercept is one cell for each problem. The products have both triangles filled.
    """
    from lineal.kernels.stacked import solve_each, take_out_cells, whitened_squares

    tolerance, noise = alias_tolerance(stack.products, stack.shift, single_precision), stack.noise
    if len(cells.groups):
        noise = noise * np.sqrt(2)  # The cells' sums are rounded too.
    else:
        stack = stack.about_zero()
        noise = np.maximum(noise, stack.noise)
    products = stack.products[:, 1:, 1:].copy()
    take_out_cells(cells.groups, cells.sums, products)
    count, size = len(products), products.shape[1] - 1
    (whitener, inverse), coef = np.zeros((2, count, size, size)), np.zeros((count, size))
    residual = solve_each(products, whitener, inverse, coef)

    with np.errstate(all="ignore"):
        worst, residual_error = error_estimates(
            products, inverse, coef[..., None], noise[:, 1:], False
        )
        independent = (np.einsum("ki,kij->kj", tolerance[:, 1:], np.abs(whitener)) < 1).all(axis=1)

        means, variances = _cell_means(cells, stack.shift, intercept)
        effects = means[:, -1] - np.einsum("ij,ij->i", means[:, :-1], coef[cells.groups])
        from_slopes = np.empty(len(effects))
        whitened_squares(cells.groups, means, whitener, from_slopes)
        return StackedFit(
            independent & (worst <= 1),
            residual_error[:, 0] <= VARIANCE_ERROR * residual,
            residual,
            coef,
            np.diagonal(inverse, axis1=1, axis2=2),
            effects,
            variances + from_slopes,
        )


def _cell_means(cells: CellSums, shift: Floats, intercept: bool) -> tuple[Floats, Floats]:
    """Of `[terms, target]`, measured as `StackedFit.effects` are, and the target's variances."""
    means, variances = cells.sums[:, 1:] / cells.sums[:, :1], 1 / cells.sums[:, 0]
    if not intercept:
        return means + shift[cells.groups, 1:], variances
    firsts = cells.firsts()
    first_means, first_variances = means[firsts], variances[firsts]
    means -= first_means[cells.groups]
    variances += first_variances[cells.groups]
    means[firsts], variances[firsts] = first_means + shift[:, 1:], first_variances
    return means, variances
