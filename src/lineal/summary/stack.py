"""The float64 summaries of many groups, stacked in a few arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Booleans, Floats, Integers, read_only
from lineal.errors import LinealError
from lineal.summary.aligned import aligned_zeros
from lineal.summary.block import Block, Label
from lineal.summary.cells import CellSums, distinct_pairs
from lineal.summary.grouped import GROUP
from lineal.summary.levels import place_labels, starts_of
from lineal.summary.summary import count_weights

_MAX_CELLS = 200_000_000  # groups × columns²


@dataclass(frozen=True, slots=True)
class GroupLevels:
    """The levels that each factor has in any group, in the order of their terms."""

    labels: Sequence[Sequence[Label]]
    absorbed: int | None  # the factor that is solved level by level, and so has no indicators

    @property
    def indicated(self) -> list[Sequence[Label]]:
        """For each factor, the levels that have an indicator."""
        return [() if index == self.absorbed else own for index, own in enumerate(self.labels)]


@dataclass(frozen=True, slots=True)
class Stack:
    """Float64 summaries of `[1, numbers, indicators, target]`, with no Python loop over groups."""

    labels: Sequence[Label]
    rows: Integers
    shift: Floats  # groups × columns
    products: Floats  # groups × columns × columns, in the lower triangles
    has_level: Booleans  # groups × indicators
    whole_weights: bool
    cell_parts: tuple[CellSums, ...]  # of the absorbed factor, if any. Parts may share a cell.

    @staticmethod
    def of(block: Block, levels: GroupLevels) -> Stack:
        from lineal.kernels.groups import accumulator
        from lineal.kernels.vectors import LANES

        groups, starts = block.keys[GROUP], starts_of(levels.indicated)
        count, size = len(groups.labels), block.width + starts[-1] + 2
        padded = -(-size // LANES) * LANES
        _check_size(count, size)
        rows, totals = np.zeros(count, np.int64), aligned_zeros(count, 1 + size, padded)
        has_level = np.zeros((count, starts[-1]), bool)
        places, values = [], []
        cells: tuple[Integers, Floats] = np.zeros(0, np.intp), np.zeros((0, size))
        cell_parts: tuple[CellSums, ...] = ()
        for index, factor in enumerate(block.factors):
            own = place_labels(levels.labels[index], factor.labels)[1][factor.codes]
            if index == levels.absorbed:
                cell_groups, cell_levels, cell_of = distinct_pairs(groups.codes, own)
                cells = cell_of, np.zeros((len(cell_groups), size))
                cell_parts = (CellSums(cell_groups, cell_levels, cells[1]),)
            else:
                has_level[groups.codes, starts[index] + own] = True
                places.append(1 + block.width + starts[index] + own)
                values.append(np.ones(len(block)) if factor.values is None else factor.values)
        shape = len(places), len(block)
        indicators = np.array(places, np.intp).reshape(shape), np.array(values).reshape(shape)

        # The kernel reads each column where it lies, by its address and its step in bytes. The
        # constant, the indicators and the padding have a step of 0, so they repeat one value.
        vectors = [np.ascontiguousarray(column, np.float64) for column in block.columns()]
        ones, zeros = np.ones(LANES), np.zeros(LANES)
        columns = np.array([(ones.ctypes.data, 0), *[(zeros.ctypes.data, 0)] * (padded - 1)])
        columns[[*range(1, 1 + block.width), size - 1]] = [(v.ctypes.data, 8) for v in vectors]
        weights = ones[:1] if block.weights is None else block.weights.copy()
        codes = read_only(np.ascontiguousarray(groups.codes, np.int64))
        batch = aligned_zeros(LANES, padded)
        accumulator(padded)(columns, indicators, weights, codes, cells, rows, totals, batch)
        whole = block.weights is None or count_weights(block.weights)[2]
        shift, products = totals[:, 0, :size], totals[:, 1:, :size]
        return Stack(groups.labels, rows, shift, products, has_level, whole, cell_parts)

    def compacted(self) -> Stack:
        """With its cells in one part."""
        parts = self.cell_parts
        return replace(self, cell_parts=(CellSums.joined(parts),)) if len(parts) > 1 else self

    def take(self, groups: Integers, columns: Integers) -> Stack:
        """Some groups and columns of a compacted stack, with both triangles and no labels."""
        lower, upper = np.maximum.outer(columns, columns), np.minimum.outer(columns, columns)
        flat = self.products[groups].reshape(len(groups), -1)
        return replace(
            self,
            labels=(),
            rows=self.rows[groups],
            shift=self.shift[groups].take(columns, axis=1),
            products=flat.take(lower * self.shift.shape[1] + upper, axis=1),
            cell_parts=tuple(part.take(groups, columns) for part in self.cell_parts),
        )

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
        _check_size(count, size)
        rows, shift = np.zeros(count, np.int64), np.zeros((count, size))
        sums = np.zeros((count, size, size))
        rows[:known], shift[:known], sums[:known] = self.rows, self.shift, self.products
        merge(places, other.rows, other.shift, other.products, rows, shift, sums)
        has_level = np.pad(self.has_level, ((0, count - known), (0, 0)))
        has_level[places] |= other.has_level
        whole = self.whole_weights and other.whole_weights
        moved = (part.moved(places, other.shift - shift[places]) for part in other.cell_parts)
        stack = Stack(labels, rows, shift, sums, has_level, whole, (*self.cell_parts, *moved))
        # Parts wait until they outgrow the first, so that many cells merge in linear time.
        sizes = [len(part.groups) for part in stack.cell_parts]
        return stack.compacted() if sum(sizes[1:]) > sum(sizes[:1]) else stack

    def about_zero(self) -> Stack:
        """The same sums with no shift and both triangles filled, for fits without an intercept."""
        from lineal.kernels.groups import merge

        shift, sums = np.zeros(self.shift.shape), np.zeros(self.products.shape)
        places, occupied = np.arange(len(shift)), np.ones_like(self.rows)
        merge(places, self.rows, self.shift, self.products, occupied, shift, sums)
        return replace(self, shift=shift, products=sums + np.tril(sums, -1).mT)


def _check_size(groups: int, size: int) -> None:
    if groups * size * size > _MAX_CELLS:
        raise LinealError(
            f"{groups:,} groups with {size:,} columns each pass the limit of {_MAX_CELLS:,} "
            "for groups × columns². Fit the groups in several calls."
        )
