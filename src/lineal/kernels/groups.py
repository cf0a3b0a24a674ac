"""Cross-products for each of many groups, in one walk over the rows."""

from typing import Any

import numpy as np
from numba.core import cgutils

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.vectors import (
    DOUBLE,
    LANES,
    VECTOR,
    VECTOR_BYTES,
    Emitter,
    on_integers,
    untyped_intrinsic,
)

_AHEAD = 12  # rows; groups lie scattered in memory, so their sums are fetched early


@untyped_intrinsic
def _turn(typing: Any, arguments: Any) -> Any:
    """Copy a square of columns that are `step` apart into rows that are a `line` apart."""

    def generate(emit: Emitter, source: Any, step: Any, out: Any, line: Any) -> None:
        columns = [emit.load(emit.offset(source, step, j), VECTOR) for j in range(LANES)]
        for k, row in enumerate(emit.transpose(columns)):
            emit.store(emit.offset(out, line, k), row)

    return on_integers(4, generate)


@untyped_intrinsic
def _subtract(typing: Any, arguments: Any) -> Any:
    """Take the vector at `shift` from the vector at `row`."""

    def generate(emit: Emitter, row: Any, shift: Any, later: Any) -> None:
        emit.prefetch(later, 3)
        emit.store(row, emit.builder.fsub(emit.load(row, VECTOR), emit.load(shift, VECTOR)))

    return on_integers(3, generate)


@untyped_intrinsic
def _add_products(typing: Any, arguments: Any) -> Any:
    """Add the vector at `source`, times a weight and each of `count` numbers from there on, to
    as many vectors at `out` that are a `line` apart."""

    def generate(emit: Emitter, *values: Any) -> None:
        out, line, count, source, weight, later = values
        builder = emit.builder
        weighted = builder.fmul(emit.load(source, VECTOR), emit.splat(emit.load(weight, DOUBLE)))
        with cgutils.for_range(builder, count) as loop:
            emit.prefetch(emit.offset(later, line, loop.index), 3)
            scale = emit.splat(emit.load(emit.offset(source, 8, loop.index), DOUBLE))
            emit.add_at(emit.offset(out, line, loop.index), builder.fmul(scale, weighted))

    return on_integers(6, generate)


@kernel(allocates=False)
def accumulate(
    columns: Floats,
    weights: Floats,
    codes: Integers,
    rows: Integers,
    totals: Floats,
    batch: Floats,
    cells: Integers,
    cell_sums: Floats,
) -> None:
    """Add each row's products of `columns - shift` to the lower triangle of its group's sums.

    The first column is the constant. A group's `totals` are its shift, which is its first row, and
    then its sums. Their last axis is padded to whole vectors, and so are both axes of `columns`.
    `batch` is room for a vector's count of rows. A single weight serves every row.
    If there are `cells`, each row is also added to the `cell_sums` of its own.
    """
    size, line, count = totals.shape[1] - 1, 8 * totals.shape[2], len(codes)
    totals_at, batch_at = np.int64(totals.ctypes.data), np.int64(batch.ctypes.data)
    weights_at, weight_step = np.int64(weights.ctypes.data), 8 * (len(weights) > 1)
    columns_at, step = np.int64(columns.ctypes.data), columns.strides[0]
    for start in range(0, count, LANES):
        for lane in range(0, size, LANES):
            _turn((columns_at + lane * step + 8 * start, step, batch_at + 8 * lane, line))
        for k in range(min(LANES, count - start)):
            group = np.uint64(codes[np.uint64(start + k)])
            if rows[group] == 0:
                for j in range(1, size):
                    totals[group, 0, j] = batch[k, j]
            rows[group] += 1
            own = totals_at + np.int64(group) * (size + 1) * line
            later = totals_at + codes[min(start + k + _AHEAD, count - 1)] * (size + 1) * line
            row, weight = batch_at + k * line, weights_at + (start + k) * weight_step
            for at in range(0, line, VECTOR_BYTES):
                _subtract((row + at, own + at, later + at))
            for lane in range(0, size, LANES):
                at = (lane + 1) * line + 8 * lane
                _add_products((own + at, line, size - lane, row + 8 * lane, weight, later + at))
            if len(cells):
                cell, share = cells[start + k], weights[(start + k) * (len(weights) > 1)]
                for j in range(size):
                    cell_sums[cell, j] += share * batch[k, j]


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


@kernel(allocates=False)
def take_out_cells(groups: Integers, sums: Floats, products: Floats) -> None:
    """Take from each group's products, which lack the constant, what its cells' means explain."""
    for cell, group in enumerate(groups):
        for i in range(products.shape[1]):
            mean = sums[cell, 1 + i] / sums[cell, 0]
            for j in range(products.shape[1]):
                products[group, i, j] -= mean * sums[cell, 1 + j]


@kernel(allocates=False)
def whitened_squares(groups: Integers, rows: Floats, whiteners: Floats, out: Floats) -> None:
    """The squared norm of each row times its group's whitener, which is upper triangular."""
    for row, group in enumerate(groups):
        out[row] = 0.0
        for j in range(whiteners.shape[2]):
            coordinate = 0.0
            for i in range(j + 1):
                coordinate += rows[row, i] * whiteners[group, i, j]
            out[row] += coordinate * coordinate
