"""Totals of vectors for each level of a category, and for each pair of levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.summary.cells import distinct_pairs
from lineal.summary.indicators import Indicators
from lineal.summary.twofold import Twofold, exact_sum, power_of_two_above, round_to_ulp_of

# One value a row: precise, plain, or None where each is 1.
Values: TypeAlias = Twofold | Floats | None

_RUN = 128  # about the most terms that are added one after another
_ERROR_A_TERM = 1.6e-17
_STRIDE = 1_696_631  # the golden ratio times 2²⁰
_INDICATOR_CELLS = 65_536  # More would leave the cache, and need fresh memory from the system.
_BAND_PAIRS = 1_000_000


class Adder:
    """Totals of vectors by code. Runs of rows are added apart, so that rounding stays small."""

    def __init__(self, codes: Integers, count: int) -> None:
        self.codes, self.count = codes.astype(np.intp, copy=False), count
        self.rows = np.bincount(self.codes, minlength=count)
        longest = int(self.rows.max(initial=0))
        # The relative error of a float64 total, even of one value that is added again and again.
        self.error = _ERROR_A_TERM * min(longest, _RUN)
        self._bins, self._ends = self.codes, None
        if longest > _RUN:
            runs = power_of_two_above(np.floor(self.rows / _RUN)).astype(np.intp)
            self._ends = np.append(0, runs.cumsum())
            # Each row takes one of its code's runs, by a number that follows no period.
            self._bins = np.arange(0, len(codes) * _STRIDE, _STRIDE) >> 20
            self._bins &= (runs - 1).take(self.codes)
            self._bins += self._ends.take(self.codes)

    def total(self, values: Values) -> Twofold:
        if values is None:
            return Twofold.of(self.rows.astype(np.float64))
        if isinstance(values, Twofold):
            return precise_totals(self.codes, values, self.count)
        if self._ends is None:
            return Twofold.of(np.bincount(self.codes, values, self.count).astype(float, copy=False))
        runs = np.bincount(self._bins, values, self._ends[-1])
        return Twofold.of(np.add.reduceat(runs, self._ends[:-1], dtype=np.float64))


@dataclass(frozen=True, slots=True)
class Pairs:
    """A total for each pair of levels that occurs."""

    left: Integers
    right: Integers
    sums: Twofold

    @staticmethod
    def of(left: Integers, right: Integers, values: Values) -> Pairs:
        if values is not None:
            left, right, places = distinct_pairs(left, right)
            sums = Adder(places, len(left)).total(values)
            return Pairs(left.astype(np.int32), right.astype(np.int32), sums)
        # Counting needs no place for each row, so it is quicker.
        width = int(right.max(initial=0)) + 1
        keys = left.astype(np.int64) * width
        keys += right
        if keys.max(initial=0) <= 4 * len(keys):
            counts = np.bincount(keys)
            pairs = np.flatnonzero(counts)
            counts = counts[pairs]
        else:
            pairs, counts = np.unique(keys, return_counts=True)
        left, right = (own.astype(np.int32) for own in np.divmod(pairs, width))
        return Pairs(left, right, Twofold.of(counts.astype(np.float64)))

    @staticmethod
    def chained(parts: Sequence[Pairs]) -> Pairs:
        """All of the parts' entries, one after another, so a pair may be there more than once."""
        none = np.zeros(0, np.int32)
        return Pairs(
            np.concatenate([none, *(part.left for part in parts)]),
            np.concatenate([none, *(part.right for part in parts)]),
            chained([part.sums for part in parts]),
        )

    @staticmethod
    def joined(parts: Sequence[Pairs], numbers: Sequence[Integers]) -> Pairs:
        """The parts' totals added up, with each part's levels given these new numbers.

        Many pairs are taken a band of levels at a time, so that no step copies them all.
        """
        most, count = sum(len(part.left) for part in parts), 0
        bands = most // _BAND_PAIRS + 1
        left, right, sums = np.empty(most, np.int32), np.empty(most, np.int32), Twofold.zeros(most)
        for band in range(bands):
            entries = Pairs.chained(
                [
                    part.where(np.flatnonzero((own % bands == band)[part.left])).renumbered(
                        own, own
                    )
                    for part, own in zip(parts, numbers, strict=True)
                ]
            )
            found = Pairs.of(entries.left, entries.right, entries.sums)
            place = slice(count, count := count + len(found.left))
            left[place], right[place], sums.high[place] = found.left, found.right, found.sums.high
            if found.sums.low.any():  # zeros that are never written take no memory
                sums.low[place] = found.sums.low
        return Pairs(left, right, sums).where(slice(count))

    def renumbered(self, left: Integers, right: Integers) -> Pairs:
        return Pairs(
            left.astype(np.int32)[self.left], right.astype(np.int32)[self.right], self.sums
        )

    def where(self, chosen: Integers | slice) -> Pairs:
        return Pairs(self.left[chosen], self.right[chosen], self.sums[chosen])


def chained(parts: Sequence[Twofold]) -> Twofold:
    """The parts one after another. Low halves that are all zero, as for counts, take no memory."""
    high = np.concatenate([np.zeros(0), *(part.high for part in parts)])
    if not any(part.low.any() for part in parts):
        return Twofold.of(high)
    return Twofold(high, np.concatenate([part.low for part in parts]))


def indicator_products(
    indicators: Indicators, weights: Values, columns: Twofold | Floats
) -> tuple[Twofold, Twofold]:
    """With D the indicators of several categories: D w Dᵀ, and D columnsᵀ.

    Where levels are few, these two matrix products are far quicker than a table for each pair of
    categories.
    """
    count, rows = len(indicators), indicators.codes.shape[1]
    column_parts = _exact_parts(columns) if isinstance(columns, Twofold) else [columns]
    weight_parts = _exact_parts(weights) if isinstance(weights, Twofold) else [weights]
    pairs = [np.zeros((count, count)) for _ in weight_parts]
    sums = [np.zeros((count, len(part))) for part in column_parts]
    step = max(512, min(_INDICATOR_CELLS // (count + 1), 4096))
    for start in range(0, rows, step):
        piece = slice(start, start + step)
        marks = indicators.marks(piece)
        matrix = marks.astype(np.float64)
        for total, part in zip(sums, column_parts, strict=True):
            total += matrix @ part[:, piece].T
        for total, weight in zip(pairs, weight_parts, strict=True):
            if weight is None:
                matrix = marks.astype(np.float32)  # counts are exact in it, at twice the speed
            total += (matrix if weight is None else matrix * weight[piece]) @ matrix.T
    return _sum_of_parts(pairs), _sum_of_parts(sums)


def precise_totals(codes: Integers, values: Twofold, count: int) -> Twofold:
    """`np.bincount`, with an error under 1e-30 of the sum of all magnitudes."""
    return _sum_of_parts([np.bincount(codes, part, count) for part in _exact_parts(values)])


def product(precise: bool, *vectors: Values) -> Values:
    """The product of those vectors that are given, or None."""
    result: Values = None
    for vector in vectors:
        if vector is None:
            continue
        if precise and not isinstance(vector, Twofold):
            vector = Twofold.of(vector)
        result = vector if result is None else result * vector  # type: ignore[operator]
    return result


def _exact_parts(values: Twofold) -> list[Floats]:
    """Up to three arrays that sum to the values. The last is tiny, and the others add exactly.

    They are multiples of a power of two so large that no sum along the last axis is rounded.
    """
    parts, rest = [], values.high
    for _ in range(2):
        anchor = 4 * power_of_two_above(np.abs(rest).sum(axis=-1, keepdims=True))
        parts.append(round_to_ulp_of(anchor, rest))
        rest = rest - parts[-1]
        if not (rest.any() or values.low.any()):
            return parts
    return [*parts, rest + values.low]


def _sum_of_parts(parts: Any) -> Twofold:
    if len(parts) == 1:
        return Twofold.of(np.asarray(parts[0], np.float64))
    leading = exact_sum(parts[0], parts[1])
    return exact_sum(leading.high, leading.low + parts[2]) if len(parts) == 3 else leading
