"""Orthogonalising columns from their cross-products alone, in order, with rank detection.

A whitener W of the cross-products G is upper triangular with Wᵀ G W = I, so G⁻¹ = W Wᵀ.
"""

import math
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers, Numbers
from lineal.summary.twofold import Twofold, congruence, exact_sum

_ROUNDING = 1e-15  # of a float64 quadratic form, relative to the squares of its terms
_FEW_COLUMNS = 200
_TRUSTED = 1e4  # a pivot this many times its rounding error can be divided by


@dataclass(frozen=True, slots=True)
class Factorisation:
    kept: Integers  # the regressors that are not aliased
    whitener: Floats  # kept × kept
    coef: Twofold  # kept × targets
    residual: Floats  # each target's residual sum of squares
    # For each aliased regressor, a combination of all regressors that vanishes.
    null_vectors: dict[int, Floats]


def whitener_of(products: Floats) -> Floats | None:
    """By Cholesky's method, or None where the matrix is not positive definite."""
    squares = products.diagonal()
    if not (squares > 0).all():
        return None
    scale = 1 / np.sqrt(squares)
    try:
        lower = np.linalg.cholesky(products * scale * scale[:, None])
    except np.linalg.LinAlgError:
        return None
    result: Floats = _invert_upper(lower.T)
    result *= scale[:, None]
    return result


def factorise_precisely(
    products: Twofold, tolerance: Floats, noise: Floats, rows: float = math.inf
) -> Factorisation:
    """Regress the last columns on the first `len(tolerance)`, to the precision of `products`.

    Each round changes basis by a float64 elimination and evaluates the cross-products in the new
    basis precisely, which leaves them nearer to diagonal. A regressor is aliased when a
    combination t of it and the earlier ones has a norm under Σ|tᵢ| toleranceᵢ. The count of `rows`
    bounds the rank.
    """
    count, size = len(tolerance), len(noise)
    live = np.arange(count)
    null_vectors: dict[int, Floats] = {}
    basis, current = np.eye(size), products.high
    clean_rounds = 0
    for round_number in range(size + 8):
        rank = len(live)
        step = _eliminate(
            current[:rank, :rank], basis[:count, :rank], tolerance, noise[:count], rows
        )
        coef = step.whitener @ (step.whitener.T @ current[:rank, rank:])
        clean_rounds = clean_rounds + 1 if step.whitener.shape[1] == rank else 0
        if round_number and (clean_rounds > 2 or (clean_rounds and _is_diagonal(current, rank))):
            break
        regressors = basis[:, :rank] @ step.combinations
        targets = basis[:, rank:] - basis[:, :rank] @ coef
        for place in step.aliased:
            null_vectors[int(live[place])] = regressors[:count, place].copy()
        basis = np.hstack([regressors, targets])
        if step.aliased:
            basis[live[step.aliased]] = 0
            basis, live = np.delete(basis, step.aliased, axis=1), np.delete(live, step.aliased)
        current = congruence(products, basis.T)
    else:
        raise ArithmeticError("the elimination did not settle")

    regressors, targets = basis[live, :rank], basis[:, rank:]
    residual = current.diagonal()[rank:] - np.einsum("ij,ij->j", coef, current[:rank, rank:])
    residual[residual <= np.square(noise) @ np.square(targets)] = 0
    solution = exact_sum(-targets[live], regressors @ coef)
    return Factorisation(live, regressors @ step.whitener, solution, residual, null_vectors)


@dataclass(frozen=True, slots=True)
class _Step:
    combinations: Floats  # unit upper triangular: each column less its fit on accepted ones
    whitener: Floats  # one column for each accepted regressor
    aliased: list[int]


def _eliminate(
    products: Floats, basis: Floats, tolerance: Floats, noise: Floats, rows: float
) -> _Step:
    """One float64 elimination. A column that float64 cannot judge waits for the next round."""
    squares = np.abs(products.diagonal())

    def negligible(combinations: Floats) -> Floats:
        result: Floats = (tolerance @ np.abs(combinations)) ** 2 + noise**2 @ combinations**2
        return result

    whole = whitener_of(products)
    if whole is not None:
        trusted = _TRUSTED * _ROUNDING * (squares @ whole**2) < 1
        if (trusted & (negligible(basis @ whole) < 1)).all():
            return _Step(whole / whole.diagonal(), whole, [])

    size = len(products)
    combinations = np.eye(size)
    # These arrays cover only the accepted columns, in the order of their acceptance.
    whitener, accepted_products = np.zeros((2, size, size))
    accepted_basis = np.zeros((size, len(basis)))
    accepted = np.zeros(size, np.intp)
    aliased: list[int] = []
    rank = 0
    for j in range(size):
        shared, known = products[j, accepted[:rank]], whitener[:rank, :rank]
        fit = known @ (shared @ known)
        # This form is an upper bound on the residual even where the fit is inexact.
        pivot = products[j, j] + fit @ (accepted_products[:rank, :rank] @ fit - 2 * shared)
        rounding = _ROUNDING * (squares[j] + fit**2 @ squares[accepted[:rank]])
        floor = negligible(basis[:, j] - fit @ accepted_basis[:rank])
        combinations[accepted[:rank], j] = -fit
        trusted_pivot = pivot > _TRUSTED * rounding
        # Once the rank equals the number of rows, every later column is aliased. Where there are
        # many of them, saying so now saves a costly round.
        spanned = rank == rows == j - len(aliased) and size > 2 * rows + _FEW_COLUMNS
        if spanned or pivot + (0 if trusted_pivot else 100 * rounding) <= floor:
            aliased.append(j)
        elif trusted_pivot:
            accepted[rank], accepted_basis[rank] = j, basis[:, j]
            whitener[: rank + 1, rank] = np.append(-fit, 1) / np.sqrt(pivot)
            row = products[j, accepted[: rank + 1]]
            accepted_products[rank, : rank + 1] = accepted_products[: rank + 1, rank] = row
            rank += 1
    spread_out = np.zeros((size, rank))
    spread_out[accepted[:rank]] = whitener[:rank, :rank]
    return _Step(combinations, spread_out, aliased)


def _is_diagonal(products: Floats, rank: int) -> bool:
    norms = np.sqrt(products.diagonal()[:rank])
    correlations = products[:rank, :rank] / norms / norms[:, None]
    return bool(np.abs(correlations).sum() - rank < 1e-6 * rank + 1e-15)


def _invert_upper(upper: Numbers) -> Floats:
    """Invert block by block, since NumPy has no triangular inverse and SciPy loads slowly."""
    size = len(upper)
    if size <= 48:
        return np.asarray(np.linalg.inv(upper), np.float64)
    half = size // 2
    inverse = np.zeros((size, size))
    first = inverse[:half, :half] = _invert_upper(upper[:half, :half])
    second = inverse[half:, half:] = _invert_upper(upper[half:, half:])
    inverse[:half, half:] = -(first @ upper[:half, half:]) @ second
    return inverse
