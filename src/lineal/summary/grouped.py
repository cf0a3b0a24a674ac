"""One summary for each group of rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError
from lineal.summary.block import Block, Label
from lineal.summary.levels import place_labels, seen_levels
from lineal.summary.summary import Summary

_MAX_CELLS = 200_000_000  # groups × columns²


@dataclass(frozen=True, slots=True)
class Stack:
    """Float64 summaries of numeric columns, stacked so that many groups cost no Python loop."""

    labels: Sequence[Label]
    rows: Integers
    shift: Floats  # groups × columns
    products: Floats  # groups × columns × columns

    @staticmethod
    def of(block: Block) -> Stack:
        from lineal.kernels.groups import accumulate

        assert block.groups is not None
        groups, size = seen_levels(block.groups), block.width + 2
        count = len(groups.labels)
        rows, shift, sums = np.zeros(count, np.int64), np.zeros((count, size)), _zeros(count, size)
        for start in range(0, len(block), 8192):  # pieces that stay in the cache
            part = slice(start, start + 8192)
            columns = np.array([column[part] for column in block.columns()], np.float64)
            weights = np.empty(0) if block.weights is None else block.weights[part].copy()
            accumulate(columns, weights, groups.codes[part].astype(np.int64), rows, shift, sums)
        return Stack(groups.labels, rows, shift, sums + np.tril(sums, -1).mT)

    @property
    def noise(self) -> Floats:
        """As `Summary.noise`. Rows are added one by one, so it grows with their number."""
        error = 1e-15 + 1e-16 * np.sqrt(self.rows)
        result: Floats = np.sqrt(error[:, None] * np.diagonal(self.products, axis1=1, axis2=2))
        return result

    def merge(self, other: Stack) -> Stack:
        labels, places = place_labels(self.labels, other.labels)
        count, (known, size) = len(labels), self.shift.shape
        rows, shift, sums = np.zeros(count, np.int64), np.zeros((count, size)), _zeros(count, size)
        shift[places] = other.shift
        rows[:known], shift[:known], sums[:known] = self.rows, self.shift, self.products
        rows[places] += other.rows
        sums[places] += other.shifted_to(shift[places]).products
        return Stack(labels, rows, shift, sums)

    def shifted_to(self, shift: Floats) -> Stack:
        by = self.shift - shift
        half = self.products[:, 0] + by * self.products[:, 0, :1] / 2
        change = by[:, :, None] * half[:, None]
        return Stack(self.labels, self.rows, shift, self.products + change + change.mT)


def summarise_each(
    summarise: Callable[[Block], Summary], only: Collection[Label] | None, block: Block
) -> dict[Label, Summary]:
    """A whole summary for each group of a block, or for `only` some of them."""
    assert block.groups is not None
    groups = seen_levels(block.groups)
    order = np.argsort(groups.codes, kind="stable")
    ends = np.cumsum(np.bincount(groups.codes, minlength=len(groups.labels))).tolist()
    return {
        label: summarise(block.take(order[start:end]))
        for label, start, end in zip(groups.labels, [0, *ends], ends, strict=False)
        if only is None or label in only
    }


def merge_each(first: dict[Label, Summary], second: dict[Label, Summary]) -> dict[Label, Summary]:
    return first | {
        label: first[label].merge(summary) if label in first else summary
        for label, summary in second.items()
    }


def _zeros(groups: int, size: int) -> Floats:
    if groups * size * size > _MAX_CELLS:
        raise LinealError(
            f"{groups:,} groups with {size:,} columns each pass the limit of {_MAX_CELLS:,} "
            "for groups × columns². Fit the groups in several calls."
        )
    return np.zeros((groups, size, size))
