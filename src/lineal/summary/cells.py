"""Sums for each cell, which is a group's rows of one level of a category."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers


@dataclass(frozen=True, slots=True)
class CellSums:
    """Only the cells that have rows, so their number is bounded however many levels there are."""

    groups: Integers
    levels: Integers
    sums: Floats  # cells × columns: Σ w (columns - the group's shift), starting with Σ w

    @staticmethod
    def joined(parts: Sequence[CellSums]) -> CellSums:
        """Each cell once, in the order of the groups and then of the levels."""
        groups, levels, cells = distinct_pairs(
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.levels for part in parts]),
        )
        sums, start = np.zeros((len(groups), parts[0].sums.shape[1])), 0
        for part in parts:
            sums[cells[start : (start := start + len(part.groups))]] += part.sums
        return CellSums(groups, levels, sums)

    def moved(self, places: Integers, shift_change: Floats) -> CellSums:
        """With each group at another place, and its shift less by its row of `shift_change`."""
        sums = self.sums + self.sums[:, :1] * shift_change[self.groups]
        return CellSums(places[self.groups], self.levels, sums)

    def take(self, groups: Integers, columns: Integers) -> CellSums:
        """Some groups, numbered from 0, and some columns. The cells must be in order."""
        starts, ends = np.searchsorted(self.groups, [groups, groups + 1])
        cells = ranges(starts, ends - starts)
        numbers = np.repeat(np.arange(len(groups)), ends - starts)
        return CellSums(numbers, self.levels[cells], self.sums[cells].take(columns, axis=1))

    def firsts(self) -> Integers:
        """Each group's first cell. The cells must be in order."""
        return np.flatnonzero(np.diff(self.groups, prepend=-1))


def distinct_pairs(left: Integers, right: Integers) -> tuple[Integers, Integers, Integers]:
    """The pairs that occur, in order, as two vectors, and the place among them of each pair."""
    width = int(right.max(initial=0)) + 1
    keys = left.astype(np.int64) * width + right
    if keys.max(initial=0) > 4 * len(keys):
        pairs, places = np.unique(keys, return_inverse=True)
    else:
        seen = np.bincount(keys) > 0
        pairs, places = np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
    return *np.divmod(pairs, width), places


def ranges(starts: Integers, sizes: Integers) -> Integers:
    """The ranges of these starts and sizes, one after another."""
    result: Integers = np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return result
