"""Quantile regression of arrays with an L1 penalty.

The penalty on a coefficient is the pinball loss of two made-up rows, which have a target of zero
and a 1 or a -1 in its column. So it needs no solver of its own.
"""

from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.arrays import ArraySource, is_sparse
from lineal.data.source import check_rows
from lineal.errors import LinealError
from lineal.fitting.methods.robust import MOST_TERMS, Start
from lineal.solvers.quantile.direct import Optimum
from lineal.solvers.quantile.search import minimise

_MOST_DENSE_CELLS = 2_000_000  # of a sparse matrix, unless a good share of them is filled
_FEW_COLUMNS = 200


def quantile_lasso(
    source: ArraySource, quantile: float, alpha: float
) -> tuple[Floats, float, Optimum]:
    """The coefficients, the intercept, and how the solver fared."""
    block, intercept = source.whole, source.design.intercept
    matrix: Any = block.matrix()
    targets = block.targets[:, 0].astype(np.float64)
    weights = np.ones(len(targets)) if block.weights is None else block.weights
    check_rows(block.weighted_rows)
    penalty, coef = alpha * float(weights.sum()), np.zeros(block.width)
    # A column's coefficient is zero if even all rows pulling one way cannot outweigh the penalty.
    used = np.arange(block.width)
    if alpha:
        used = np.flatnonzero(max(quantile, 1 - quantile) * (weights @ abs(matrix)) > penalty)
        matrix = matrix[:, used] if len(used) < block.width else matrix
    if _suits_a_sparse_solver(matrix):
        coef[used], constant, optimum = _by_highs(
            matrix, targets, (quantile - 1) * weights, quantile * weights, penalty, intercept
        )
        return coef, constant, optimum
    if is_sparse(matrix):
        matrix = matrix.toarray()
    if not (alpha and len(used)):
        start = Start.of(ArraySource.of(matrix, targets[:, None], block.weights, intercept))
        [optimum] = minimise(start.rows, [quantile], start.plane)
        solution = start.rows.coordinates.solution_of(optimum.plane, np.nan)
        coef[used] = solution.coef
        return coef, solution.intercept, optimum
    coef[used], constant, optimum = _with_penalty_rows(
        ArraySource.of(matrix, targets[:, None], weights, intercept), quantile, penalty
    )
    return coef, constant, optimum


def _suits_a_sparse_solver(matrix: Any) -> bool:
    rows, width = matrix.shape
    if width >= MOST_TERMS or width > max(rows, _FEW_COLUMNS):
        return True
    return is_sparse(matrix) and rows * width > max(_MOST_DENSE_CELLS, 100 * matrix.nnz)


def _with_penalty_rows(
    source: ArraySource, quantile: float, penalty: float
) -> tuple[Floats, float, Optimum]:
    block, intercept = source.whole, source.design.intercept
    assert block.weights is not None
    rows, width, first = len(block), block.width, int(intercept)
    # The made-up rows have no constant, so it becomes a column, and the centring is done here.
    matrix, targets = np.zeros((rows + 2 * width, first + width)), np.zeros(rows + 2 * width)
    centre, origin = np.zeros(width), 0.0
    sample = block.with_weight().take(slice(None, None, block.weighted_rows // 100 + 1))
    if intercept:
        centre, origin = np.median(sample.matrix(), axis=0), float(np.median(sample.targets))
    matrix[:rows, :first], targets[:rows] = 1, block.targets[:, 0] - origin
    np.subtract(block.matrix(), centre, out=matrix[:rows, first:], dtype=np.float64)
    # A tiny penalty gets rows of little weight. Rows of tiny values would cost twice the digits.
    mean_weight = float(block.weights.mean())
    sizes = np.maximum(np.abs(sample.matrix() - centre).mean(axis=0), penalty / mean_weight)
    matrix[rows:, first:] = np.vstack([np.diag(sizes), -np.diag(sizes)])
    weights = np.append(block.weights, np.tile(penalty / sizes, 2)) / mean_weight

    start = Start.of(ArraySource.of(matrix, targets[:, None], weights, intercept=False))
    coordinates = start.rows.coordinates
    [optimum] = minimise(start.rows, [quantile], start.plane)
    found = coordinates.solution_of(optimum.plane, np.nan).coef
    # A coefficient whose made-up rows are on the plane is zero but for rounding.
    noise = coordinates.rounding(optimum.plane) * np.linalg.norm(coordinates.transform[1:], axis=1)
    coef = np.where(np.abs(found) > noise, found, 0.0)[first:]
    return coef, float(origin + found[0] - centre @ coef) if intercept else 0.0, optimum


def _by_highs(
    matrix: Any, targets: Floats, least: Floats, most: Floats, penalty: float, intercept: bool
) -> tuple[Floats, float, Optimum]:
    """By SciPy's solver, on the dual program: each row has a force between `least` and `most`.

    The forces on a column add up to no more than the penalty, and the coefficients are what those
    limits cost.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    # The solver's tolerances are absolute, so everything is brought to a size near 1.
    columns = sparse.csr_array(matrix.T, dtype=np.float64)
    sizes = abs(columns).max(axis=1).toarray().ravel()
    sizes[sizes == 0] = 1
    origin = float(np.median(targets)) if intercept else 0.0
    unit, weight = float(np.abs(targets - origin).mean()) or 1.0, float((most - least).mean())
    width, limits = len(sizes), penalty / weight / sizes
    equations = sparse.hstack([sparse.diags_array(1 / sizes) @ columns, sparse.eye_array(width)])
    if intercept:
        equations = sparse.vstack([equations, np.append(np.ones(len(targets)), 0 * sizes)[None]])
    # Its presolve can call the program infeasible where the limits are within its tolerance of 0.
    tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    found = linprog(
        np.append((origin - targets) / unit, 0 * sizes),
        A_eq=equations,
        b_eq=np.zeros(equations.shape[0]),
        bounds=np.c_[np.append(least / weight, -limits), np.append(most / weight, limits)],
        options={"presolve": False, **tolerances},
    )
    if found.status:
        raise LinealError(f"SciPy could not solve the linear program: {found.message}")
    plane = -unit * found.eqlin.marginals + 0.0
    is_slack = np.abs(found.x[len(targets) :]) < limits * (1 - 1e-9)
    plane[:width][is_slack] = 0  # a limit that is not reached costs nothing
    constant = origin + float(plane[-1]) if intercept else 0.0
    return plane[:width] / sizes, constant, Optimum(plane, steps=found.nit)
