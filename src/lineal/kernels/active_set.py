"""The lasso and elastic net on a Gram matrix, by exact steps on the non-zero coefficients.

With the signs of the `active` coefficients fixed, the problem is a linear system, whose upper
Cholesky factor is updated as terms enter and leave. Correlation between columns, which makes
coordinate descent crawl, costs nothing here, and neither do their units.
"""

import math

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import REORDER, kernel

_DEPENDENT = 1e-13  # a pivot under this share of its diagonal entry is rounding
_ROUNDING = 2e-14  # and so is a gradient under this share of the terms that cancel in it


@kernel(REORDER)
def _subtract(target: Floats, source: Floats, times: float) -> None:
    for i in range(len(target)):
        target[i] -= times * source[i]


@kernel(REORDER)
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel(REORDER)
def _forward(factor: Floats, values: Floats, count: int) -> None:
    for i in range(count):
        if values[i] != 0.0:
            values[i] /= factor[i, i]
            _subtract(values[i + 1 : count], factor[i, i + 1 : count], values[i])


@kernel(REORDER)
def _backward(factor: Floats, values: Floats, out: Floats, count: int) -> None:
    for i in range(count - 1, -1, -1):
        out[i] = (values[i] - _dot(factor[i, i + 1 : count], out[i + 1 : count])) / factor[i, i]


@kernel(REORDER)
def _remove(factor: Floats, active: Integers, pull: Floats, place: int, count: int) -> None:
    """Delete a column, and rotate the rows of the factor and of `pull` back to a triangle."""
    for i in range(place + 1):
        row = factor[i, place:count]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, count - 1):
        active[i] = active[i + 1]
        upper, lower = factor[i, i : count - 1], factor[i + 1, i + 1 : count]
        length = math.hypot(upper[0], lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        upper[0] = length
        upper, ahead = upper[1:], lower[1:]
        for k in range(len(upper)):
            top, bottom = upper[k], ahead[k]
            upper[k], lower[k] = cos * top + sin * bottom, cos * bottom - sin * top
        pull[i], pull[i + 1] = cos * pull[i] + sin * pull[i + 1], cos * pull[i + 1] - sin * pull[i]


@kernel()
def _advance(
    coef: Floats, signs: Floats, active: Integers, step: Floats, count: int, longest: float
) -> tuple[int, float]:
    """Move along `step` until a signed coefficient reaches zero. Give its place and the length.

    With no such coefficient the place is -1, and an endless step is not taken.
    """
    place, length = -1, longest
    for i in range(count):
        j = active[i]
        if signs[j] * step[i] < 0.0 and abs(coef[j]) <= length * abs(step[i]):
            place, length = i, abs(coef[j] / step[i])
    if length < math.inf:
        for i in range(count):
            j = active[i]
            coef[j] += length * step[i]
            if i == place or coef[j] * signs[j] < 0.0:
                coef[j] = 0.0
    return place, length


@kernel(REORDER)
def _border(
    row: Floats, diagonal: float, factor: Floats, active: Integers, column: Floats, count: int
) -> bool:
    """Extend the factor by a term, unless the active ones explain it."""
    for i in range(count):
        column[i] = row[active[i]]
    _forward(factor, column, count)
    pivot = diagonal - _dot(column[:count], column[:count])
    if not pivot > _DEPENDENT * diagonal or count == len(factor):
        return False
    for i in range(count):
        factor[i, count] = column[i]
    factor[count, count] = math.sqrt(pivot)
    return True


@kernel()
def _strongest(scores: Floats) -> int:
    best, most = -1, 0.0
    for j in range(len(scores)):
        if scores[j] > most:
            best, most = j, scores[j]
    return best


@kernel(REORDER)
def minimise(
    gram: Floats,
    xy: Floats,
    norms: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    coef: Floats,
    gradient: Floats,
    factor: Floats,
    active: Integers,
    count: int,
    factored: int,
    scratch: Floats,
) -> tuple[int, int]:
    """Minimise ½bᵀ(gram + diag l2)b - xyᵀb + l1ᵀ|b| from `coef`, over its len(coef) terms.

    `gradient` is xy - gram·coef, before and after. The first `factored` of the `count` active
    terms are in `factor`. Gives the new count, all of it factored, and the number of rounds.
    """
    size = len(coef)
    signs, scores, pull, step, column = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for i in range(factored, count):
        j = active[i]
        if _border(gram[j], gram[j, j] + l2[j], factor, active, column, factored):
            active[factored] = j
            factored += 1
        else:
            _subtract(gradient, gram[j, :size], -coef[j])
            coef[j] = 0.0
    count = factored

    rounds, idle = 0, 0
    while rounds < 100 + 10 * size:
        rounds += 1
        bulk, unsettled = 0.0, False
        for i in range(count):
            bulk += abs(coef[active[i]]) * norms[active[i]]
        for j in range(size):
            excess = (gradient[j] if positive else abs(gradient[j])) - l1[j]
            rounding = _ROUNDING * (bulk * norms[j] + abs(xy[j]))
            scores[j] = excess / norms[j] if excess > rounding else 0.0
            lead = coef[j] if coef[j] != 0.0 else gradient[j]
            signs[j] = 1.0 if positive else 0.0 if l1[j] == 0.0 else math.copysign(1.0, lead)
        for i in range(count):
            j = active[i]
            scores[j] = 0.0
            pull[i] = gradient[j] - l2[j] * coef[j] - l1[j] * signs[j]
            unsettled |= abs(pull[i]) > _ROUNDING * (bulk * norms[j] + abs(xy[j]) + l1[j])
        # After a change of alpha, let the active terms move before judging the others.
        entries = 0 if unsettled and rounds == 1 else 4 + count // 4
        if unsettled:
            _forward(factor, pull, count)
        else:
            for i in range(count):
                pull[i] = 0.0

        changed = False
        while entries > 0:
            j = _strongest(scores[:size])
            if j < 0:
                break
            scores[j] = 0.0
            if _border(gram[j], gram[j, j] + l2[j], factor, active, column, count):
                known = _dot(column[:count], pull[:count])
                pull[count] = (gradient[j] - l1[j] * signs[j] - known) / factor[count, count]
                active[count] = j
                count, entries, changed = count + 1, entries - 1, True
            elif changed:
                break
            elif rounds > 1:
                # The active terms explain this one, but at a higher penalty: trade one for it.
                _backward(factor, column, step, count)
                saving, way = -l1[j], math.copysign(1.0, gradient[j])
                for i in range(count):
                    step[i] *= -way
                    saving -= step[i] * l1[active[i]] * signs[active[i]]
                if saving > max(1e-10 * l1[j], (abs(gradient[j]) - l1[j]) / 2):
                    place, length = _advance(coef, signs, active, step, count, math.inf)
                    if place >= 0:
                        _remove(factor, active, pull, place, count)
                        count -= 1
                        if _border(gram[j], gram[j, j] + l2[j], factor, active, column, count):
                            coef[j], active[count] = length * way, j
                            count += 1
                        for i in range(count):
                            pull[i] = 0.0
                        entries, changed = 0, True
            else:
                unsettled |= rounds == 1
        idle = 0 if changed else idle + 1
        if not changed and (not unsettled or idle > 4):
            break

        while count > 0:
            _backward(factor, pull, step, count)
            place, length = _advance(coef, signs, active, step, count, 1.0)
            if place < 0:
                break
            for i in range(count):
                pull[i] *= 1.0 - length
            _remove(factor, active, pull, place, count)
            count -= 1
        for j in range(size):
            gradient[j] = xy[j]
        for i in range(count):
            _subtract(gradient, gram[active[i], :size], coef[active[i]])
    return count, rounds


def scratch_for(size: int) -> Floats:
    """The working space that `minimise` needs for this many terms."""
    return np.empty((5, size + 1))
