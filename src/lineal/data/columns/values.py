"""A column as numbers, with its gaps. A large one is copied only to drop rows, and then once."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Booleans, Floats
from lineal.data.columns.extremes import SAMPLE, stands_out, with_outliers
from lineal.lazily import lazily

_SEARCHED_ROWS = 32_768  # Up to so many, a search for outliers costs too little to skip.
_UNTHREADED_ROWS = 10_000  # For more, BLAS would start its threads.


class Values:
    """NaN stands for a missing cell."""

    def __init__(self, numbers: Floats, misfit: int | None = None) -> None:
        self._numbers = numbers
        self.misfit = misfit  # the first cell that is neither a number nor missing
        # One pass shows whether all are finite, and hints at outliers.
        hopeless = len(numbers) > _SEARCHED_ROWS and np.isnan(numbers[:SAMPLE]).any()
        self._total = math.nan if hopeless else _sum_of_squares(numbers)
        self.finite = math.isfinite(self._total)  # If true, nothing is missing or infinite.

    @property
    def numbers(self) -> Floats:
        return self._numbers

    @lazily
    def gaps(self) -> Booleans:
        """The cells that are missing or infinite."""
        finite = np.isfinite(self.numbers)
        return np.logical_not(finite, out=finite)

    @lazily
    def infinities(self) -> int:
        if self.finite:
            return 0
        return int(np.count_nonzero(np.isinf(self.numbers.take(np.flatnonzero(self.gaps)))))

    @lazily
    def missing(self) -> int:
        return 0 if self.finite else int(np.count_nonzero(self.gaps)) - self.infinities

    def in_place(self) -> Values:
        """The same without a copy, at the price that `numbers` may hold anything in the gaps."""
        return self

    def where(self, keep: pl.Series) -> Floats:
        return pl.Series(self.numbers).filter(keep).to_numpy()

    @lazily
    def sample(self) -> Floats:
        """Some of the finite numbers, with those that lie far outside them, in order."""
        numbers = self.numbers
        sample = numbers[:: _step(len(numbers))].copy()
        sample = sample if self.finite else sample[np.isfinite(sample)]
        sample.sort()
        if len(numbers) <= SAMPLE:
            return sample
        search = len(numbers) <= _SEARCHED_ROWS or (
            self.finite and stands_out(self._total / len(numbers), sample, 2)
        )
        return with_outliers(sample, numbers) if search else sample


class NullableValues(Values):
    """Finite numbers and nulls, which Polars keeps apart, so that NaN would cost a copy."""

    def __init__(self, series: pl.Series, total: float) -> None:
        self._series, self._total = series, total
        self.misfit, self.finite, self.infinities = None, False, 0

    @lazily
    def numbers(self) -> Floats:
        return self._series.to_numpy()

    @lazily
    def gaps(self) -> Booleans:
        gaps = np.zeros(len(self._series), dtype=bool)  # Polars is slow to unpack a whole mask.
        gaps[self._series.is_null().arg_true().to_numpy()] = True
        return gaps

    @lazily
    def missing(self) -> int:
        return self._series.null_count()

    def in_place(self) -> Values:
        array, stored = self._series.to_arrow(), NullableValues(self._series, self._total)
        rows = slice(array.offset, array.offset + len(array))
        present, numbers = array.buffers()
        stored.numbers = np.frombuffer(numbers, np.float64, rows.stop)[rows]
        bits = np.frombuffer(present, np.uint8)[rows.start // 8 : rows.stop // 8 + 1]
        absent = np.unpackbits(~bits, bitorder="little")
        stored.gaps = absent[rows.start % 8 :][: len(array)].view(bool)
        return stored

    def where(self, keep: pl.Series) -> Floats:
        return self._series.filter(keep).to_numpy()

    @lazily
    def sample(self) -> Floats:
        rows = len(self._series)
        if rows <= _SEARCHED_ROWS:
            return Values(self.numbers).sample
        sample = self._series[_sampled_rows(rows)].to_numpy()
        sample = np.sort(sample[~np.isnan(sample)])
        search = stands_out(self._total / max(rows - self.missing, 1), sample, 1)
        return with_outliers(sample, self.numbers) if search else sample


def values_of(series: pl.Series) -> Values:
    """Of a Float64 column."""
    if series.null_count() and math.isfinite(total := float(series.sum())):
        return NullableValues(series, total)
    return Values(series.to_numpy())


def _sum_of_squares(numbers: Floats) -> float:
    if len(numbers) <= _UNTHREADED_ROWS or threads.is_serial():
        return float(np.vdot(numbers, numbers))
    return float(np.einsum("i,i", numbers, numbers))


@lru_cache(maxsize=4)
def _sampled_rows(rows: int) -> pl.Series:
    return pl.Series(np.arange(0, rows, _step(rows), dtype=np.uint32))


def _step(rows: int) -> int:
    return -(-rows // SAMPLE) | 1  # An odd step does not fall in with alternating rows.
