"""Orthogonalising columns from their cross-products alone, in order, with rank detection.

A whitener W of the cross-products G is upper triangular with Wᵀ G W = I, so G⁻¹ = W Wᵀ.
"""

import math
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Booleans, Floats, Integers, Numbers
from lineal.summary.twofold import Twofold, congruence, exact_sum, inner

_ROUNDING = 1e-15  # of a float64 quadratic form, relative to the squares of its terms
_FEW_COLUMNS = 200
_HARMLESS = 100  # a sum whose terms are this many times as large still has 13 digits
_PANEL = 96  # columns that are brought up to date by one matrix product
_TRUSTED = 1e4  # a pivot this many times its rounding error can be divided by
_LEAST_PIVOT = 1e-7  # as a share of its column's squares; float64 cannot solve with a smaller one


@dataclass(frozen=True, slots=True)
class Factorisation:
    kept: Integers  # the regressors that are not aliased
    whitener: Floats  # kept × kept
    coef: Twofold  # kept × targets
    residual: Floats  # each target's residual sum of squares
    # For each aliased regressor, a combination of all regressors that vanishes.
    null_vectors: dict[int, Floats]
    rough_residual: bool = False  # whether `residual` has lost digits


def whitener_of(products: Floats) -> Floats | None:
    """By Cholesky's method, or None where the matrix is not positive definite."""
    squares = products.diagonal()
    if not (squares > 0).all():
        return None
    scale = 1 / np.sqrt(squares)
    if (lower := cholesky(products * scale * scale[:, None])) is None:
        return None
    result: Floats = _invert_upper(lower.T)
    result *= scale[:, None]
    return result


def cholesky(products: Floats) -> Numbers | None:
    """The lower factor, or None where the matrix is not positive definite."""
    try:
        return np.linalg.cholesky(products)
    except np.linalg.LinAlgError:
        return None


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
        # A round is clean if it judged every column, and no other column leans on an aliased one.
        regressors, clean = basis[:, :rank] @ step.combinations, step.whitener.shape[1] == rank
        stays, gone = step.stays, live[:0]
        if not clean:
            live, gone = live[stays], live[~stays]
            null_vectors.update(zip(gone.tolist(), regressors[:count, ~stays].T, strict=True))
            leaning = np.delete(basis[gone], np.flatnonzero(~stays), axis=1).any()
            clean = step.whitener.shape[1] == len(live) and not leaning
        clean_rounds = clean_rounds + 1 if clean else 0
        if round_number and clean and (clean_rounds > 2 or _is_diagonal(current, stays)):
            break
        basis = np.hstack([regressors[:, stays], basis[:, rank:] - basis[:, :rank] @ coef])
        basis[gone] = 0
        current = _in_basis(products, basis, size - count)
    else:
        raise ArithmeticError("the elimination did not settle")

    regressors, targets = basis[live, :rank], basis[:, rank:]
    residual = current.diagonal()[rank:] - np.einsum("ij,ij->j", coef, current[:rank, rank:])
    residual[residual <= np.square(noise) @ np.square(targets)] = 0
    solution = exact_sum(-targets[live], regressors @ coef)
    return Factorisation(live, regressors @ step.whitener, solution, residual, null_vectors)


def _in_basis(products: Twofold, basis: Floats, targets: int) -> Floats:
    """The cross-products of combinations. Of many, only those that cancel need to be precise."""
    if len(basis) <= _FEW_COLUMNS:
        return congruence(products, basis.T)
    current: Floats = basis.T @ products.high @ basis
    cancels = np.abs(products.high.diagonal()) @ basis**2 > _HARMLESS * current.diagonal()
    cancels[len(cancels) - targets :] = True
    precise = inner(inner(basis.T[cancels], products), basis.T).high
    current[cancels], current[:, cancels] = precise, precise.T
    return current


@dataclass(frozen=True, slots=True)
class Guess:
    kept: Integers
    whitener: Floats  # kept × kept
    aliased: Integers
    vectors: Floats  # for each of those, a combination of all the columns that seems to vanish


def guess_aliases(products: Floats, squares: Floats) -> Guess | None:
    """The columns that the earlier ones seem to explain, if there are any.

    Their combinations mostly have round coefficients, as in a sum or a repeated level, so those
    that are nearly round are made so. Float64 products cannot tell whether the guess is right.
    Their rounding goes by the columns' `squares`.
    """
    sizes = np.where(squares > 0, squares, 1)
    # With a little added to the diagonal, Cholesky's method goes on past an aliased column.
    lower = cholesky(products + np.diag(100 * _ROUNDING * sizes))
    if lower is None:
        return None
    kept = (lower.diagonal() ** 2 > _LEAST_PIVOT * sizes).nonzero()[0]
    if len(kept) == len(sizes) or (whitener := whitener_of(products[kept][:, kept])) is None:
        return None
    aliased, rests = _rests(products, kept, whitener)
    rounded = np.rint(rests * 64) / 64
    near = (rests - rounded) ** 2 * squares[:, None] < 1e-16 * squares[aliased]
    return Guess(kept, whitener, aliased, np.where(near, rounded, rests))


@dataclass(frozen=True, slots=True)
class _Step:
    combinations: Floats  # unit upper triangular: each column less its fit on accepted ones
    whitener: Floats  # one column for each accepted regressor
    stays: Booleans  # for each regressor, unless it is aliased


def _eliminate(
    products: Floats, basis: Floats, tolerance: Floats, noise: Floats, rows: float
) -> _Step:
    """One float64 elimination. A column that float64 cannot judge waits for the next round."""
    size, squares = len(products), np.abs(products.diagonal())

    def negligible(combinations: Floats) -> Floats:
        """For combinations of the original columns, the squared norm that rounding could give."""
        result: Floats = (tolerance @ np.abs(combinations)) ** 2 + noise**2 @ combinations**2
        return result

    def is_sound(whitener: Floats) -> Booleans:
        trusted = _TRUSTED * _ROUNDING * (squares @ whitener**2) < 1
        return trusted & (negligible(basis @ whitener) < 1)

    whole = whitener_of(products)
    if whole is not None and is_sound(whole).all():
        return _Step(whole / whole.diagonal(), whole, np.ones(size, bool))

    least_pivots = np.maximum(_TRUSTED * _ROUNDING * squares, negligible(basis))
    while True:
        accepted, whitener = _whiten_some(products, least_pivots)
        if (sound := is_sound(whitener)).all():
            break
        least_pivots[accepted[~sound]] = np.inf
    combinations, aliased = np.eye(size), np.zeros(size, bool)
    combinations[:, accepted] = whitener / whitener[accepted].diagonal()
    others, rests = _rests(products, accepted, whitener[accepted])
    combinations[:, others] = rests
    # This form is an upper bound on the residual even where the fit is inexact.
    pivots = np.einsum("ij,ij->j", rests, products @ rests)
    rounding = _ROUNDING * (squares @ rests**2)
    doubt = np.where(pivots > _TRUSTED * rounding, 0, 100 * rounding)
    aliased[others] = pivots + doubt <= negligible(basis @ rests)
    # Once the rank equals the number of rows, every later column is aliased. Where there are
    # many of them, saying so now saves a costly round.
    if len(accepted) == rows and size > 2 * rows + _FEW_COLUMNS:
        aliased[accepted[-1] + 1 :] |= aliased[: accepted[-1]].sum() == accepted[-1] + 1 - rows
    return _Step(combinations, whitener, ~aliased)


def _rests(products: Floats, accepted: Integers, whitener: Floats) -> tuple[Integers, Floats]:
    """The other columns, and each of them less its fit on the accepted columns before it."""
    others = np.delete(np.arange(len(products)), accepted)
    projections = whitener.T @ products[:, others][accepted] * (accepted[:, None] < others)
    rests = np.zeros((len(products), len(others)))
    rests[accepted] = -(whitener @ projections)
    rests[others, np.arange(len(others))] = 1
    return others, rests


def _whiten_some(products: Floats, least_pivots: Floats) -> tuple[Integers, Floats]:
    """Cholesky's method, passing over each column whose pivot is too small.

    Gives the accepted columns, and a whitener that is zero in the rows of the others.
    """
    upper = _cholesky_with_gaps(products, least_pivots)
    accepted = np.flatnonzero(upper.diagonal())
    whitener = np.zeros((len(products), len(accepted)))
    whitener[accepted] = _invert_upper(upper[accepted][:, accepted])
    return accepted, whitener


def _cholesky_with_gaps(products: Floats, least_pivots: Floats) -> Floats:
    size = len(products)
    upper = np.zeros((size, size))
    for start in range(0, size, _PANEL):
        end = min(start + _PANEL, size)
        panel = products[start:end, start:] - upper[:start, start:end].T @ upper[:start, start:]
        for j in range(start, end):
            row = panel[j - start, j - start :] - upper[start:j, j] @ upper[start:j, j:]
            if row[0] > least_pivots[j]:
                upper[j, j:] = row / math.sqrt(row[0])
    return upper


def _is_diagonal(products: Floats, chosen: Booleans) -> bool:
    own = products[: len(chosen), : len(chosen)].compress(chosen, 0).compress(chosen, 1)
    norms = np.sqrt(own.diagonal())
    return bool(np.abs(own / norms / norms[:, None]).sum() - len(own) < 1e-6 * len(own) + 1e-15)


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
