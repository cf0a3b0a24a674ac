"""A starting vertex for the simplex method, from an interior-point method.

The simplex method needs several pivots for each term, while this takes about a dozen steps
whatever their number. It is Mehrotra's predictor and corrector on the dual program, in which each
row's weight is split into a part `above` the plane and a part `below` it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from lineal.arrays import Floats, Integers
from lineal.solvers.factorisation import cholesky
from lineal.solvers.passes.matrices import LevelMatrix, Matrix, Products, row_squares
from lineal.solvers.quantile.basis import FREE
from lineal.solvers.quantile.program import Program

_MOST_STEPS = 60
_MANY_TERMS = 60
_JITTER = 1e-5  # of the mean residual


def approach(program: Program, plane: Floats) -> tuple[Floats, Integers]:
    """A plane very near to the optimum, and the basis that it suggests."""
    matrix, weights, goal = program.matrix, program.weights, program.goal
    residuals = program.targets - matrix @ plane
    size = float(np.median(np.abs(residuals))) or float(np.abs(residuals).mean()) or 1.0
    # The simplex method breaks ties by the jitter and by its preference. A little of each here
    # leads to the same vertex.
    residuals = residuals / size + _JITTER * program.jitter
    pull = program.pull - goal.preference * (1e-3 * len(plane) * float(np.median(weights)))
    wanted = (1 - goal.quantile) * weights @ matrix - pull

    # `over - under` is the residual. At the optimum, over × below = under × above = 0.
    hypotenuse = np.hypot(residuals, 1)
    larger = hypotenuse + np.abs(residuals) + 1
    smaller = 1 + 1 / (hypotenuse + np.abs(residuals))
    over = np.where(residuals > 0, larger, smaller) / 2
    under = np.where(residuals > 0, smaller, larger) / 2
    above, below = weights * over / (over + under), weights * under / (over + under)
    move, unmet = np.zeros(len(plane)), 1.0
    # A row is settled when its lesser part is under this share of its weight. With more terms, the
    # pivots that finish the job cost more.
    settled = 1e-2 if len(plane) <= _MANY_TERMS else 1e-4
    is_wide = isinstance(matrix, np.ndarray) and len(plane) > _MANY_TERMS
    rough = matrix.astype(np.float32) if is_wide else None
    for _ in range(_MOST_STEPS):
        ease = 1 / (over / below + under / above)
        unsettled = np.count_nonzero(np.minimum(above, below) > settled * weights)
        if unmet < 1e-3 and unsettled <= len(plane) + 1:
            break
        solve = None
        if rough is not None and unsettled > 2 * len(plane):
            # Orthogonal columns keep the products well conditioned while so many rows count, and
            # the next step makes up for this one's error. So float32 will do, in half the time.
            shares = (ease / ease.max()).astype(np.float32)
            solve = _solver(Products.whole(Products.of(rough, shares).corner * ease.max()))
        if (solve := solve or _solver(Products.of(matrix, ease))) is None:
            break
        shortfall, gap = above @ matrix - wanted, over @ below + under @ above
        over_aim, under_aim = -over, -under
        for corrects in (False, True):
            push = under_aim - over_aim
            step = solve((ease * push) @ matrix + shortfall)
            transfer = ease * (push - matrix @ step)
            gained, lost = transfer / above, transfer / below
            over_step, under_step = over_aim + over * lost, under_aim - under * gained
            split = _length(min(gained.min(), -lost.max()))
            length = _length(min((over_step / over).min(), (under_step / under).min()))
            next_above, next_below = above + split * transfer, below - split * transfer
            next_over, next_under = over + length * over_step, under + length * under_step
            if not corrects:
                left = next_over @ next_below + next_under @ next_above
                centre = (left / gap) ** 3 * gap / (2 * len(weights))
                over_aim = centre / below - over + over_step * lost
                under_aim = centre / above - under - under_step * gained
        if not np.isfinite(step).all():
            break
        above, below, over, under = next_above, next_below, next_over, next_under
        move += length * step
        unmet *= 1 - split
    return plane + size * move, _basis(matrix, ease / weights)


def _solver(products: Products) -> Callable[[Floats], Floats] | None:
    """By Cholesky's method, unless rounding has left the matrix singular."""
    if not products.diagonal.all():
        return None
    products.corner.flat[:: len(products.corner) + 1] *= 1 + 1e-13
    if (lower := cholesky(products.within())) is None:
        return None
    upper = lower.T
    # SciPy has threads of its own, which would spin against NumPy's. Its `dtrsv` uses none.
    return partial(
        products.solve, lambda right: blas.dtrsv(upper, blas.dtrsv(upper, right, trans=1))
    )


def _length(fastest_fall: float) -> float:
    """The step that stays just short of taking anything to zero."""
    return 1.0 if fastest_fall > -0.9995 else -0.9995 / fastest_fall


def _basis(matrix: Matrix, merit: Floats) -> Integers:
    """Independent rows with much merit, one for each coordinate."""
    if not isinstance(matrix, LevelMatrix):
        best = _best(merit, matrix.shape[1])
        return _independent(best, matrix[best], row_squares(matrix[best]))
    leaders = matrix.leaders(merit * matrix.values**2)
    merit[leaders] = 0
    best = _best(merit, matrix.shared.shape[1])
    rows = matrix.without_levels(best, leaders)[0]
    squares = row_squares(rows) + row_squares(matrix.shared[best])
    return np.append(_independent(best, rows, squares), leaders)


def _best(merit: Floats, rank: int) -> Integers:
    return np.argsort(-merit)[: rank + rank // 2 + 8]


def _independent(best: Integers, rows: Floats, squares: Floats) -> Integers:
    """By an elimination that prefers the earlier rows as pivots. `squares` are their sizes."""
    if not (rank := rows.shape[1]):
        return best[:0]
    preference = 1e-3 ** (np.arange(len(best)) / len(best))
    preference[rank:] *= 1e-2
    rows *= (preference / np.maximum(np.sqrt(squares), 1e-300))[:, None]
    # Where these rows leave a coordinate open, a faint unit row wins it, and its place stays free.
    rivals = np.zeros((len(best) + rank, rank), order="F")  # which LAPACK need not copy
    rivals[: len(best)] = rows
    np.fill_diagonal(rivals[len(best) :], 1e-9)
    _, swaps, _ = lapack.dgetrf(rivals, overwrite_a=True)
    order = np.append(best, np.full(rank, FREE))
    for place, other in enumerate(swaps.tolist()):
        order[place], order[other] = order[other], order[place]
    return order[:rank]
