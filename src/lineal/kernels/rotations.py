"""Least squares from triangular factors, to which rows are only ever added.

A state describes some weighted rows of `size` columns, of which the last is the target. Their
cross-products about the means are Uᵀ D U, with U unit upper triangular. Rows enter by Gentleman's
rotations without square roots, so no cross-product is formed and no digit is lost to squaring.
A state is a matrix with one column a lane, and these rows:

    j * size + j       D[j]
    j * size + k       U[j, k], for k > j
    size * size + j    the mean of column j; `size` rows further on, what rounding left out of it
    the last two       the total weight, and the count of rows

Numba's cache does not see edits here: after one, delete this folder's `__pycache__`.
"""

import math
from typing import Any, NamedTuple

from lineal.arrays import Booleans, Floats
from lineal.kernels.compiler import kernel
from lineal.kernels.lanes import any_positive, if_above, load, store

_TINY = 1e-290  # a sum of squares below this has decayed to nothing
_TAKES_PART = 1e-12  # of a dependent term's squares, the least that another term must explain
_STRAYS = 100  # a new row may break a dependence by this many times the squared rounding


class Rules(NamedTuple):
    """What a window must have for its estimates to be given."""

    intercept: bool
    min_rows: int
    # For each term, the shares of its squared mean and of its variance that may be rounding.
    mean_noise: Floats
    spread_noise: Floats
    is_level: Booleans


class Answer(NamedTuple):
    """What `solve` finds. Each has one row a column, but for `leftovers`."""

    coef: Floats  # the intercept is in the target's place
    hidden: Floats  # positive for a coefficient that the rows do not identify
    aliased: Floats  # 1 for a term that the earlier ones explain
    squares: Floats  # about the mean, if there is an intercept
    noise: Floats  # the part of the squares that may be rounding
    limits: Floats  # the same for the term's leftover
    leftovers: Floats  # row j * size + k has term k's weight in term j less its fit on earlier ones


@kernel(allocates=False)
def state_length(size: int) -> int:
    return size * (size + 2) + 2


@kernel(allocates=False)
def copy_state(state: Floats, start: int, into: Floats, into_start: int, size: int) -> None:
    for j in range(size):
        for place in range(j * size + j, (j + 1) * size):
            store(into, into_start + place, load(state, start + place))
    for place in range(size * size, state_length(size)):
        store(into, into_start + place, load(state, start + place))


@kernel(allocates=False)
def fade(state: Floats, size: int, decay: Any) -> None:
    """Multiply every row's weight."""
    for j in range(size):
        store(state, j * size + j, load(state, j * size + j) * decay)
    store(state, len(state) - 2, load(state, len(state) - 2) * decay)


@kernel(allocates=False)
def _rotate_in(state: Floats, row: Floats, weight: Any, first: int) -> None:
    """Add a row that is zero before column `first`. The row is used up."""
    size = len(row)
    for j in range(first, size):
        value, before = load(row, j), load(state, j * size + j)
        weighted = weight * value
        after = before + weighted * value
        store(state, j * size + j, after)
        if j == size - 1:
            break
        # A lane with no weight must stay as it is to the last bit, whatever the others do.
        pivot, inverse = if_above(weight, 0.0, after, 0.0), 1 / after
        keep = if_above(pivot, _TINY, before * inverse, 1.0)
        take = if_above(pivot, _TINY, weighted * inverse, 0.0)
        weight *= keep
        for k in range(j + 1, size):
            own, upper = load(row, k), load(state, j * size + k)
            store(row, k, own - value * upper)
            store(state, j * size + k, keep * upper + take * own)


@kernel(allocates=False)
def add_point(state: Floats, row: Floats, other: Floats, weight: Any, count: Any) -> None:
    """Add weight at the point `row`, plus what rounding left out of the means of `other`."""
    size, last = len(row), len(state) - 1
    before = load(state, last - 1)
    after = before + weight
    share = if_above(weight, 0.0, weight / after, 0.0)
    keep = if_above(weight, 0.0, before / after, 1.0)
    store(state, last - 1, after)
    store(state, last, load(state, last) + count)
    for j in range(size):
        place = size * size + j
        high, low = load(state, place), load(state, place + size)
        point, point_low = load(row, j), load(other, place + size)
        gap = (point - high) + (point_low - low)
        store(row, j, gap)
        # The mean moves from the heavier side, since its rounding is a share of the move.
        high = if_above(share, 0.5, point, high)
        low = if_above(share, 0.5, point_low - keep * gap, low + share * gap)
        total = high + low
        store(state, place, total)
        store(state, place + size, low - (total - high))
    _rotate_in(state, row, weight * keep, 0)


@kernel(allocates=False)
def merge(state: Floats, other: Floats, row: Floats) -> None:
    """Add the rows of another state. `row` is room to work in."""
    size, last = len(row), len(state) - 1
    for j in range(size):
        store(row, j, load(other, size * size + j))
    add_point(state, row, other, load(other, last - 1), load(other, last))
    for j in range(size):
        store(row, j, 1.0)
        for k in range(j + 1, size):
            store(row, k, load(other, j * size + k))
        _rotate_in(state, row, load(other, j * size + j), j)


@kernel(allocates=False)
def _squares(state: Floats, size: int, j: int) -> Any:
    total = load(state, j * size + j)
    for i in range(j):
        upper = load(state, i * size + j)
        total += load(state, i * size + i) * upper * upper
    return total


@kernel(allocates=False)
def solve(state: Floats, rules: Rules, answer: Answer, row: Floats) -> Any:
    """Fill in the answer, and give R². Only `predict` can use the state afterwards."""
    size, weight = len(row), load(state, len(state) - 2)
    target, means = size - 1, size * size
    variation = _squares(state, size, target)
    if not rules.intercept:
        for j in range(size):
            store(row, j, load(state, means + j))
            store(state, means + j, 0.0)
            store(state, means + size + j, 0.0)
        _rotate_in(state, row, weight, 0)
    too_few = if_above(rules.min_rows, load(state, len(state) - 1), 1.0, 0.0)
    for j in range(size):
        store(answer.hidden, j, too_few)
    for j in range(target):
        squares, mean = _squares(state, size, j), load(state, means + j)
        noise = rules.spread_noise[j] * squares + rules.mean_noise[j] * weight * mean * mean
        store(answer.squares, j, squares)
        store(answer.noise, j, noise)
    for j in range(target):
        if _is_aliased_anywhere(state, answer, size, j):
            _hide_dependent(state, rules, answer, size, j)
            _leave_out(state, row, load(answer.aliased, j), j)

    constant = load(state, means + target)
    for j in range(target - 1, -1, -1):
        value = load(state, j * size + target)
        for k in range(j + 1, target):
            value -= load(state, j * size + k) * load(answer.coef, k)
        store(answer.coef, j, value)
        constant -= value * load(state, means + j)
    store(answer.coef, target, constant)
    r2 = 1 - load(state, target * size + target) / variation
    return if_above(if_above(too_few, 0.0, 0.0, variation), _TINY, r2, math.nan)


@kernel(allocates=False)
def _is_aliased_anywhere(state: Floats, answer: Answer, size: int, j: int) -> Any:
    """A term is aliased if what the earlier ones leave of it may be only rounding."""
    leftovers, limit = answer.leftovers, load(answer.noise, j)
    store(leftovers, j * size + j, 1.0)
    for k in range(j):
        part = load(state, k * size + j)
        for i in range(k + 1, j):
            part += load(state, i * size + j) * load(leftovers, i * size + k)
        store(leftovers, j * size + k, 0 - part)
        limit += part * load(answer.noise, k) * part
    aliased = if_above(load(state, j * size + j), limit + _TINY, 0.0, 1.0)
    store(answer.limits, j, limit)
    store(answer.aliased, j, aliased)
    return any_positive(aliased)


@kernel(allocates=False)
def _hide_dependent(state: Floats, rules: Rules, answer: Answer, size: int, j: int) -> None:
    """Hide an aliased term's coefficient, and in two cases those of the terms that explain it.

    Without the reference level, the other levels would be measured against another. With too few
    rows, the first terms would take the effects of the later ones.
    """
    hidden, aliased = answer.hidden, load(answer.aliased, j)
    store(hidden, j, load(hidden, j) + aliased)
    if not rules.is_level[j]:
        spare_rows = load(state, len(state) - 1) - (j + rules.intercept)
        for k in range(j):
            spare_rows += load(answer.aliased, k)
        aliased = if_above(spare_rows, 0.0, 0.0, aliased)
    weight, mean = load(state, len(state) - 2), load(state, size * size + j)
    least, constant = _TAKES_PART * (load(answer.squares, j) + weight * mean * mean) + _TINY, mean
    for k in range(j):
        part = load(answer.leftovers, j * size + k)
        explained = part * load(answer.squares, k) * part
        store(hidden, k, load(hidden, k) + if_above(explained, least, aliased, 0.0))
        constant += part * load(state, size * size + k)
    explained = weight * constant * constant
    store(hidden, size - 1, load(hidden, size - 1) + if_above(explained, least, aliased, 0.0))


@kernel(allocates=False)
def _leave_out(state: Floats, row: Floats, aliased: Any, j: int) -> None:
    """Hand back to the later columns what an aliased term has taken from them."""
    size = len(row)
    for k in range(j + 1, size):
        upper = load(state, j * size + k)
        store(row, k, upper)
        store(state, j * size + k, if_above(aliased, 0.0, 0.0, upper))
    _rotate_in(state, row, aliased * load(state, j * size + j), j + 1)


@kernel(allocates=False)
def predict(state: Floats, rules: Rules, answer: Answer, row: Floats) -> Any:
    """NaN for a row that breaks a dependence among the terms, as its fit is then unknown."""
    size, weight = len(row), load(state, len(state) - 2)
    target, means = size - 1, size * size
    total = load(state, means + size + target)
    for j in range(target):
        gap = (load(row, j) - load(state, means + j)) - load(state, means + size + j)
        store(row, j, gap)
        total += gap * load(answer.coef, j)
        if any_positive(load(answer.aliased, j)):
            for k in range(j):
                gap += load(answer.leftovers, j * size + k) * load(row, k)
            stray = load(answer.aliased, j) * weight * gap * gap
            total = if_above(stray, _STRAYS * load(answer.limits, j) + _TINY, math.nan, total)
    total += load(state, means + target)
    return if_above(rules.min_rows, load(state, len(state) - 1), math.nan, total)
