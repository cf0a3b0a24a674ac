"""`RidgeCV`'s errors when each row is left out in turn."""

from dataclasses import replace
from typing import Any

from lineal.arrays import Floats
from lineal.data.arrays import ArraySource, is_sparse
from lineal.errors import LinealError
from lineal.fitting.problems import prepare
from lineal.solvers.penalised.leave_one_out import LeftOut, tall_left_out, wide_left_out
from lineal.solvers.penalised.problem import CentredRows, Covariances, Problem

_MOST = 10_000  # the side of the matrix that leaving rows out must decompose


def leave_one_out(source: ArraySource, alphas: Floats, keep: bool) -> tuple[Problem, LeftOut]:
    """The whole problem, and ridge's errors at alphas that weigh against the sum of squares."""
    block, intercept = source.matrix_block(), source.roles.intercept
    rows, width = len(block), block.width
    if block.weighted_rows < 2:
        raise LinealError("Leaving a row out needs at least 2 rows, but there is 1 sample.")
    if min(rows, width) > _MOST:
        raise LinealError(
            f"Leaving each row out is limited to {_MOST:,} rows or as many columns, "
            f"and X is {rows:,} × {width:,}. Use folds, such as cv=5."
        )
    if width >= rows - 1:
        wide = CentredRows.of(block, intercept)
        return wide, wide_left_out(wide, alphas / wide.weight)
    problem = prepare(source).problem
    tall = problem.covariances() if isinstance(problem, CentredRows) else problem
    assert isinstance(tall, Covariances)  # an array has no categories
    matrix: Any = block.numbers
    by_row = replace(block, numbers=matrix.tocsr()) if is_sparse(matrix) else block
    return tall, tall_left_out(tall, by_row, intercept, alphas / tall.weight, keep)
