"""Arrays of about 30 digits, each held as the unevaluated sum of two float64 arrays.

Everything here is array arithmetic and BLAS, so it needs no compiler. The error-free sum and
product are Knuth's and Dekker's; matrix products follow Ozaki's idea of slicing the operands so
that BLAS makes no rounding error on the leading slices.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lineal.arrays import Floats

_Slices = tuple[Floats, Floats, Floats]

_VELTKAMP = 2.0**27 + 1
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, slots=True)
class Twofold:
    """`high + low`, where `high` is that sum rounded to float64."""

    high: Floats
    low: Floats

    @staticmethod
    def of(values: Floats) -> Twofold:
        return Twofold(values, np.zeros(values.shape))

    @staticmethod
    def zeros(*shape: int) -> Twofold:
        return Twofold(np.zeros(shape), np.zeros(shape))

    @property
    def T(self) -> Twofold:
        return Twofold(self.high.T, self.low.T)

    def __getitem__(self, index: Any) -> Twofold:
        return Twofold(self.high[index], self.low[index])

    def __setitem__(self, index: Any, values: Twofold) -> None:
        self.high[index] = values.high
        self.low[index] = values.low

    def __neg__(self) -> Twofold:
        return Twofold(-self.high, -self.low)

    def __add__(self, other: Twofold) -> Twofold:
        leading = exact_sum(self.high, other.high)
        return _tidy(leading.high, leading.low + (self.low + other.low))

    def __sub__(self, other: Twofold) -> Twofold:
        return self + -other

    def __mul__(self, other: Twofold) -> Twofold:
        leading = exact_product(self.high, other.high)
        return _tidy(leading.high, leading.low + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: Twofold) -> Twofold:
        first = self.high / other.high
        return _tidy(first, (self - other * Twofold.of(first)).high / other.high)

    def scaled(self, power_of_two: Floats | float) -> Twofold:
        return Twofold(self.high * power_of_two, self.low * power_of_two)


def exact_sum(a: Floats, b: Floats) -> Twofold:
    total = a + b
    b_part = total - a
    # (a - (total - b_part)) + (b - b_part), without a new array for each step.
    low = b_part - total
    low += a
    b_part -= b
    low -= b_part
    return Twofold(total, low)


def exact_product(a: Floats, b: Floats) -> Twofold:
    product = a * b
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return Twofold(product, error)


def square_root(values: Floats) -> Twofold:
    root = np.sqrt(values)
    square = exact_product(root, root)
    return Twofold(root, ((values - square.high) - square.low) / np.maximum(2 * root, 1e-300))


def power_of_two_above(values: Floats) -> Floats:
    """The least power of two above each value, and 1 for zero."""
    result: Floats = np.ldexp(1.0, np.frexp(values)[1])
    return result


def inner(a: Twofold | Floats, b: Twofold | Floats) -> Twofold:
    """`a @ b.T`, with an error near 1e-30 of the product of the two rows' norms.

    Rows that repeat a few values can reach 2e-28, as their roundings do not average out.
    """
    return _inner(_slices(a), _slices(b))


def congruence(products: Twofold, rows: Floats) -> Floats:
    """`rows @ products @ rows.T` for symmetric products, rounded only at the end."""
    sliced = _slices(rows)
    return _inner(_slices(_inner(sliced, _slices(products))), sliced).high


def _inner(a: _Slices, b: _Slices) -> Twofold:
    (a_first, a_second, a_rest), (b_first, b_second, b_rest) = a, b
    mixed = a_first @ b_second.T + a_second @ b_first.T
    tail = a_rest @ (b_first + b_second).T + (a_first + a_second + a_rest) @ b_rest.T
    return _gather(a_first @ b_first.T, mixed, a_second @ b_second.T + tail)


def gram(a: Twofold) -> Twofold:
    """`inner(a, a)` in half the work."""
    first, second, rest = _slices(a)
    mixed = first @ second.T
    # With m = a - rest/2, a aᵀ - (first + second)(first + second)ᵀ = m restᵀ + rest mᵀ.
    tail = (a.high - 0.5 * rest) @ rest.T
    return _gather(first @ first.T, mixed + mixed.T, second @ second.T + (tail + tail.T))


def _slices(matrix: Twofold | Floats) -> _Slices:
    """Cut each row into three that sum to it, the first two being integers times a power of two.

    Those integer vectors have norms of about 2²⁶ at most. By Cauchy-Schwarz, every partial sum
    of a dot product of two of them is then exact in float64, in whatever order BLAS adds.
    """
    high = matrix.high if isinstance(matrix, Twofold) else matrix
    norms = np.sqrt(np.einsum("ij,ij->i", high, high))[:, None]
    anchor = power_of_two_above(norms) * (1.5 * 2.0**26)
    first = round_to_ulp_of(anchor, high)
    rest = high - first
    # What is left is at most half a step in each entry, which bounds its norm.
    headroom = (high.shape[1].bit_length() - 1) // 2
    anchor *= 2.0 ** (headroom - 26)
    # Equal values would leave equal rests, whose roundings in a long sum all lean the same way.
    # Rounding each up or down, as if by chance, lets those rests cancel.
    second = np.spacing(anchor) * _offsets(high.shape[1])
    second += rest
    second += anchor
    second -= anchor
    rest -= second
    if isinstance(matrix, Twofold):
        rest += matrix.low
    return first, second, rest


@lru_cache(maxsize=4)
def _offsets(count: int) -> Floats:
    """Numbers between -1/2 and 1/2 that follow no period."""
    return np.asarray((np.arange(count) * _GOLDEN + 0.25) % 1 - 0.5)


def round_to_ulp_of(anchor: Floats, values: Floats) -> Floats:
    rounded = values + anchor
    rounded -= anchor
    return rounded


def _gather(large: Any, middle: Any, small: Any) -> Twofold:
    leading = exact_sum(large, middle)
    return exact_sum(leading.high, leading.low + small)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * _VELTKAMP
    high = spread - (spread - values)
    return high, values - high


def _tidy(large: Floats, small: Floats) -> Twofold:
    total = large + small
    return Twofold(total, small - (total - large))
