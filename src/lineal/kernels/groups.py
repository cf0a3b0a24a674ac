"""Cross-products for each of many groups, in one walk over the rows."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.core import cgutils

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.vectors import (
    DOUBLE,
    I32,
    I64,
    LANES,
    VECTOR,
    Emitter,
    on_integers,
    untyped_intrinsic,
)

_AHEAD = 12  # rows; groups lie scattered in memory, so their sums are fetched early
_COLUMNS_AHEAD = 96  # rows; the processor does not foresee the columns among those scattered reads


@untyped_intrinsic
def _turn(typing: Any, arguments: Any) -> Any:
    """Copy `count` rows from `start` on, of a vector's count of columns, to rows a `line` apart.

    `table` has each column's address and its step in bytes.
    """

    def generate(emit: Emitter, table: Any, start: Any, count: Any, out: Any, line: Any) -> None:
        columns = []
        for j in range(LANES):
            address, step = (emit.load(emit.offset(table, 8, 2 * j + k), I64) for k in (0, 1))
            place = emit.offset(address, step, start)
            emit.prefetch(emit.offset(place, step, _COLUMNS_AHEAD), 3)
            columns.append(emit.load_first(place, VECTOR, count))
        for k, row in enumerate(emit.transpose(columns)):
            emit.store(emit.offset(out, line, k), row)

    return on_integers(5, generate)


@untyped_intrinsic
def _add_products(typing: Any, arguments: Any) -> Any:
    """Take the vector at `shift` from that at `row`. Then add it, times a weight and each of
    `count` numbers from `row` on, to as many vectors at `out` that are a `line` apart.

    Each place is also fetched for a later row, whose group lies `ahead` bytes further on.
    """

    def generate(emit: Emitter, *values: Any) -> None:
        row, shift, out, line, count, weight, ahead = values
        builder = emit.builder
        emit.prefetch(emit.offset(shift, ahead), 3)
        shifted = builder.fsub(emit.load(row, VECTOR), emit.load(shift, VECTOR))
        emit.store(row, shifted)
        weighted = builder.fmul(shifted, emit.splat(emit.load(weight, DOUBLE)))

        def add(index: Any, scale: Any) -> None:
            place = emit.offset(out, line, index)
            emit.prefetch(emit.offset(place, ahead), 3)
            emit.add_at(place, builder.fmul(emit.splat(scale), weighted))

        # The vector's own numbers are still in a register, so they need no loop over memory.
        for lane in range(LANES):
            with builder.if_then(builder.icmp_signed(">", count, I64(lane))):
                add(lane, builder.extract_element(shifted, I32(lane)))
        with cgutils.for_range_slice(builder, I64(LANES), count, I64(1)) as (index, _):
            add(index, emit.load(emit.offset(row, 8, index), DOUBLE))

    return on_integers(7, generate)


@cache
def accumulator(padded: int) -> Callable[..., None]:
    """The kernel for rows of this length, which is a third quicker for being a constant."""

    @kernel(allocates=False)
    def accumulate(
        columns: Integers,
        indicators: tuple[Integers, Floats],
        weights: Floats,
        codes: Integers,
        cells: tuple[Integers, Floats],
        rows: Integers,
        totals: Floats,
        batch: Floats,
    ) -> None:
        """Add each row's products of `columns - shift` to its group's lower triangle of sums.

        `columns` has the address and step of each, starting with the constant. `indicators` has
        for each factor and row the column to set, and its value. A single weight serves every row.
        `cells` may have each row's cell, and the cells' sums, to which the row is added too.

        A group's `totals` are its shift, which is its first row, and then its sums. `batch` is
        room for a vector's count of rows. Both are padded to whole vectors, as are the columns.
        """
        size, line, count = totals.shape[1] - 1, 8 * padded, len(codes)
        totals_at, batch_at = np.int64(totals.ctypes.data), np.int64(batch.ctypes.data)
        weights_at, weight_step = np.int64(weights.ctypes.data), 8 * (len(weights) > 1)
        columns_at = np.int64(columns.ctypes.data)
        (places, values), (cell_of, cell_sums) = indicators, cells
        for start in range(0, count, LANES):
            taken = min(LANES, count - start)
            for lane in range(0, padded, LANES):
                _turn((columns_at + 16 * lane, start, taken, batch_at + 8 * lane, line))
            for factor in range(len(places)):
                for k in range(taken):
                    batch[k, places[factor, start + k]] = values[factor, start + k]
            for k in range(taken):
                group = np.uint64(codes[np.uint64(start + k)])
                if rows[group] == 0:
                    for j in range(1, size):
                        totals[group, 0, j] = batch[k, j]
                rows[group] += 1
                own = totals_at + np.int64(group) * (size + 1) * line
                later = codes[np.uint64(min(start + k + _AHEAD, count - 1))]
                ahead = (later - np.int64(group)) * (size + 1) * line
                row, weight = batch_at + k * line, weights_at + (start + k) * weight_step
                lane = padded - LANES
                while lane >= 0:  # from the last vector, since each needs the later ones shifted
                    shift, out = own + 8 * lane, own + 8 * lane + (lane + 1) * line
                    _add_products((row + 8 * lane, shift, out, line, size - lane, weight, ahead))
                    lane -= LANES
                if len(cell_of):
                    cell, share = cell_of[start + k], weights[(start + k) * (len(weights) > 1)]
                    for j in range(size):
                        cell_sums[cell, j] += share * batch[k, j]

    return accumulate


@kernel()
def merge(
    places: Integers,
    more_rows: Integers,
    more_shift: Floats,
    more_sums: Floats,
    rows: Integers,
    shift: Floats,
    sums: Floats,
) -> None:
    """Move each of the `more` groups to the shift of the group at its place, and add it there."""
    size = shift.shape[1]
    for more, group in enumerate(places):
        if rows[group] == 0:
            for j in range(size):
                shift[group, j] = more_shift[more, j]
        rows[group] += more_rows[more]
        weight = more_sums[more, 0, 0]
        for i in range(size):
            by_i = more_shift[more, i] - shift[group, i]
            moved_sum = more_sums[more, i, 0] + by_i * weight
            for j in range(i + 1):
                by_j = more_shift[more, j] - shift[group, j]
                change = by_i * more_sums[more, j, 0] + by_j * moved_sum
                sums[group, i, j] += more_sums[more, i, j] + change
