"""One summary for each group of rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError
from lineal.summary.block import Block, Label
from lineal.summary.levels import place_labels
from lineal.summary.summary import Summary, count_weights

GROUP = "by"  # the key of a block that holds each row's group
_MAX_CELLS = 200_000_000  # groups × columns²
_PIECE_ROWS = 4096  # which stay in the cache


@dataclass(frozen=True, slots=True)
class Stack:
    """Float64 summaries of numeric columns, stacked so that many groups cost no Python loop."""

    labels: Sequence[Label]
    rows: Integers
    shift: Floats  # groups × columns
    products: Floats  # groups × columns × columns, in the lower triangles
    whole_weights: bool

    @staticmethod
    def of(block: Block) -> Stack:
        from lineal.kernels.groups import accumulate
        from lineal.kernels.vectors import LANES

        groups, size = block.keys[GROUP], block.width + 2
        count = len(groups.labels)
        padded = -(-size // LANES) * LANES
        rows, shift = np.zeros(count, np.int64), np.zeros((count, size))
        sums, scratch = _zeros(count, size, padded), np.zeros((2, _PIECE_ROWS, padded))
        columns = block.columns()
        for start in range(0, len(block), _PIECE_ROWS):
            part = slice(start, start + _PIECE_ROWS)
            piece = np.array([column[part] for column in columns], np.float64)
            weights = np.empty(0) if block.weights is None else block.weights[part].copy()
            codes = groups.codes[part].astype(np.int64)
            accumulate(piece, weights, codes, rows, shift, sums, scratch)
        whole = block.weights is None or count_weights(block.weights)[2]
        return Stack(groups.labels, rows, shift, np.ascontiguousarray(sums[..., :size]), whole)

    @property
    def noise(self) -> Floats:
        """As `Summary.noise`. Rows are added one by one, so it grows with their number."""
        error = 1e-15 + 1e-16 * np.sqrt(self.rows)
        result: Floats = np.sqrt(error[:, None] * np.diagonal(self.products, axis1=1, axis2=2))
        return result

    def merge(self, other: Stack) -> Stack:
        from lineal.kernels.groups import merge

        labels, places = place_labels(self.labels, other.labels)
        count, (known, size) = len(labels), self.shift.shape
        rows, shift, sums = (
            np.zeros(count, np.int64),
            np.zeros((count, size)),
            _zeros(count, size, size),
        )
        rows[:known], shift[:known], sums[:known] = self.rows, self.shift, self.products
        merge(places, other.rows, other.shift, other.products, rows, shift, sums)
        return Stack(labels, rows, shift, sums, self.whole_weights and other.whole_weights)

    def about_zero(self) -> Stack:
        """The same sums with no shift, for fits without an intercept."""
        from lineal.kernels.groups import merge

        shift, sums = np.zeros_like(self.shift), np.zeros_like(self.products)
        places, occupied = np.arange(len(shift)), np.ones_like(self.rows)
        merge(places, self.rows, self.shift, self.products, occupied, shift, sums)
        return replace(self, shift=shift, products=sums)


def summarise_each(
    summarise: Callable[[Block], Summary], only: Collection[Label] | None, block: Block
) -> dict[Label, Summary]:
    """A whole summary for each group of a block, or for `only` some of them."""
    groups = block.keys[GROUP]
    parts = zip(groups.labels, block.split(groups.codes, len(groups.labels)), strict=True)
    return {label: summarise(rows) for label, rows in parts if only is None or label in only}


def merge_by_group(
    first: dict[Label, Summary], second: dict[Label, Summary]
) -> dict[Label, Summary]:
    return first | {
        label: first[label].merge(summary) if label in first else summary
        for label, summary in second.items()
    }


def _zeros(groups: int, size: int, padded: int) -> Floats:
    if groups * size * size > _MAX_CELLS:
        raise LinealError(
            f"{groups:,} groups with {size:,} columns each pass the limit of {_MAX_CELLS:,} "
            "for groups × columns². Fit the groups in several calls."
        )
    return np.zeros((groups, size, padded))
