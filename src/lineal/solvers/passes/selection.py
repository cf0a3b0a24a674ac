"""An exact weighted quantile of one figure of each row, in bounded memory.

A sample brackets the quantile, and a pass keeps the distinct values inside the bracket. Where
those are too many, or the bracket has missed, a histogram from the same pass gives the next one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.summary.quantiles import SLACK, quantile_range_of

Figure = Callable[[RowPiece], Floats]
Weighed = Callable[[RowPiece], tuple[Floats, Floats]]  # some values and their weights

MOST_VALUES = 1_000_000
_BINS = 4096
_ALL_KEYS = (-0x7FF0_0000_0000_0000, 0x7FF0_0000_0000_0000)  # those of the infinities


def quantile_range(
    rows: Rows, figure: Figure, share: float, weighted: bool = True
) -> tuple[float, float]:
    """`quantile_range_of` for a figure of all the rows."""
    weights = rows.sample.weights if weighted else None
    if rows.kept is not None and weights is None:
        values = np.concatenate([figure(piece) for piece in rows.kept])
        return quantile_range_of(values, None, share, may_reorder=True)
    sampled = figure(rows.sample if rows.plane is None else rows.sample.less(rows.plane))
    if len(sampled) == rows.count:
        return quantile_range_of(sampled, weights, share)
    total = rows.weight if weighted else rows.count
    margin = 4 * (share * (1 - share) / len(sampled)) ** 0.5 + 4 / len(sampled)
    ends = [quantile_range_of(sampled, weights, share + side)[0] for side in (-margin, margin)]
    low, high = _keys(np.array(ends)).tolist()
    weighed = partial(_with_row_weights, figure, weighted)
    first = _Bracket.read(rows, weighed, low, high)
    least, greatest = (
        _value_at(rows, weighed, first, share * total * (1 + side), _ALL_KEYS)
        for side in (-SLACK, SLACK)
    )
    return least, greatest


def first_reaching(rows: Rows, weighed: Weighed, weight: float, limit: float) -> float:
    """The first of some positive values at which the running total of their weights is `weight`.

    It is `limit` if the values up to there do not weigh as much.
    """
    bounds = (0, int(_keys(np.array([limit]))[0]))
    found = _Bracket.read(rows, weighed, *bounds)
    if not 0 < weight <= found.bins.sum():
        return limit if weight > 0 else 0.0
    return _value_at(rows, weighed, found, weight, bounds)


@dataclass(frozen=True, slots=True)
class _Bracket:
    """What a pass found between two keys, both included."""

    low: int
    high: int
    below: float  # the weight under `low`
    bins: Floats  # the weight in each equal stretch of keys
    inside: list[tuple[Integers, Floats]] | None  # keys and weights, unless they are too many

    @staticmethod
    def read(rows: Rows, weighed: Weighed, low: int, high: int) -> _Bracket:
        return rows.reduce(partial(_Bracket.of, weighed, low, high), _Bracket.merge)

    @staticmethod
    def of(weighed: Weighed, low: int, high: int, piece: RowPiece) -> _Bracket:
        values, weights = weighed(piece)
        keys = _keys(values)
        under = keys < low
        chosen = np.flatnonzero((keys <= high) ^ under)
        inside, bits = keys[chosen], _bin_bits(low, high)
        bins: Any = np.bincount((inside >> bits) - (low >> bits), weights[chosen], _BINS + 1)
        return _Bracket(low, high, float(weights @ under), bins, [(inside, weights[chosen])])

    def merge(self, other: _Bracket) -> _Bracket:
        inside = None if self.inside is None or other.inside is None else self.inside + other.inside
        if inside is not None and sum(len(keys) for keys, _ in inside) > MOST_VALUES:
            distinct = _distinct(inside)
            inside = [distinct] if len(distinct[0]) <= MOST_VALUES // 2 + 1 else None
        below, bins = self.below + other.below, self.bins + other.bins
        return _Bracket(self.low, self.high, below, bins, inside)


def _with_row_weights(figure: Figure, weighted: bool, piece: RowPiece) -> tuple[Floats, Floats]:
    return figure(piece), piece.weight_vector() if weighted else np.ones(len(piece))


def _value_at(
    rows: Rows, weighed: Weighed, found: _Bracket, weight: float, bounds: tuple[int, int]
) -> float:
    """The first value at which the running total of the weights reaches `weight`."""
    low, high = bounds  # the answer is always between these
    while True:
        wanted, reached = weight - found.below, found.bins.cumsum()
        if wanted <= 0 and found.low > low:
            high = found.low - 1
        elif wanted > reached[-1] and found.high < high:
            low = found.high + 1
        elif found.inside is not None:
            keys, weights = _distinct(found.inside)
            place = min(int(weights.cumsum().searchsorted(wanted)), len(keys) - 1)
            return float(_flip(keys).view(np.float64)[place])
        else:
            bits, filled = _bin_bits(found.low, found.high), np.flatnonzero(found.bins)
            place = int(np.clip(reached.searchsorted(wanted), filled[0], filled[-1]))
            start = ((found.low >> bits) + place) << bits
            low, high = max(start, found.low), min(start + (1 << bits) - 1, found.high)
        found = _Bracket.read(rows, weighed, low, high)


def _distinct(parts: list[tuple[Integers, Floats]]) -> tuple[Integers, Floats]:
    keys, weights = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.asarray(np.bincount(places, weights), np.float64)


def _keys(values: Floats) -> Integers:
    """Integers in the same order as the values. Halving their range always comes to an end."""
    return _flip((values + 0.0).view(np.int64))


def _flip(bits: Integers) -> Integers:
    """A negative float's bits count the wrong way. This reverses them, and is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def _bin_bits(low: int, high: int) -> int:
    return ((high - low) // _BINS).bit_length()
