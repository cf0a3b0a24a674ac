"""How often each value occurs, for quantiles that do not depend on how the rows were cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats

MOST_VALUES = 262_144


@dataclass(frozen=True, slots=True)
class ValueCounts:
    """Exact up to `MOST_VALUES` distinct values. Beyond that, they lose their last bits."""

    values: Floats  # distinct and rising
    counts: Floats
    lowest: float
    highest: float
    lost_bits: int = 0

    @staticmethod
    def of(values: Floats, counts: Floats | None = None) -> ValueCounts:
        if counts is None:
            values, counts = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values)
            values, counts = values[order], counts[order]
        ends = (float(values[0]), float(values[-1])) if len(values) else (np.inf, -np.inf)
        return ValueCounts(values, counts, *ends)._compacted()

    def merge(self, other: ValueCounts) -> ValueCounts:
        values = np.append(self.values, other.values)
        order = np.argsort(values, kind="stable")
        return ValueCounts(
            values[order],
            np.append(self.counts, other.counts)[order],
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            max(self.lost_bits, other.lost_bits),
        )._compacted()

    def quantiles(self, shares: Floats) -> Floats:
        """Interpolated between neighbours, as NumPy and R do by default."""
        ends = np.cumsum(self.counts)
        ranks = shares * (ends[-1] - 1)
        below = self.values[np.searchsorted(ends, np.floor(ranks), side="right")]
        above = self.values[np.searchsorted(ends, np.ceil(ranks), side="right")]
        return np.asarray(below + (above - below) * (ranks % 1))

    def _compacted(self) -> ValueCounts:
        """Join equal values, after dropping the fewest bits that leave few enough of them."""
        if not len(self.values):
            return self
        patterns = (self.values + 0.0).view(np.int64)
        # The highest bit in which two neighbours differ says when they become equal.
        differences = (patterns[1:] ^ patterns[:-1]).view(np.uint64)
        bits = self.lost_bits
        if len(differences) >= MOST_VALUES:
            bits = max(
                bits, int(np.partition(differences, -MOST_VALUES)[-MOST_VALUES]).bit_length()
            )
        starts = np.append(0, 1 + np.flatnonzero(differences >> np.uint64(bits)))
        values = (patterns[starts] >> bits << bits).view(np.float64)
        counts = np.add.reduceat(self.counts, starts)
        return ValueCounts(values, counts, self.lowest, self.highest, bits)
