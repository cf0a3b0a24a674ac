"""Weighted cross-products of shifted columns, in explicit vector instructions.

A panel of rows is copied, less the shift and times the root of its weight, into a small aligned
buffer laid out as [group of LANES columns][row][lane]. Register tiles then accumulate the lower
triangle by broadcast and fused multiply-add. Columns are given by address and stride, so one
compiled function serves C order, Fortran order, views and the separate columns of a data frame.
A table of only a few columns has its panels added by `narrow.py` instead.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from lineal.arrays import Booleans, Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.narrow import MOST_COLUMNS, add_narrow_panel
from lineal.kernels.vectors import (
    DOUBLE,
    I64,
    LANES,
    VECTOR,
    VECTOR_BYTES,
    Emitter,
    on_integers,
    read_float,
    untyped_intrinsic,
)

# A tile of LANES × 3 vectors fills the registers of AVX-512, AVX2 and Arm alike.
_TILE_VECTORS = 3
_PANELS_PER_CARRY = 32  # bounds the rounding error of the float64 partial sums

STRIDED, BY_ROWS, BY_COLUMNS = range(3)  # which neighbours are adjacent in memory


@untyped_intrinsic
def _pack_square(typing: Any, arguments: Any) -> Any:
    """Fill LANES rows of one column group of the buffer."""

    def generate(emit: Emitter, *values: Any) -> None:
        order, item_bytes, addresses, row_bytes, row, columns, shift, roots, ahead, out = values
        builder = emit.builder
        start = builder.mul(row, row_bytes)

        def finish(rows: list[Any]) -> None:
            centre = emit.load(shift, VECTOR)
            for k, vector in enumerate(rows):
                root = emit.splat(emit.load(emit.offset(roots, 8, k), DOUBLE))
                shifted = builder.fsub(emit.widen(vector), centre)
                emit.store(emit.offset(out, VECTOR_BYTES, k), builder.fmul(shifted, root))

        def by_rows(kind: Any) -> list[Any]:
            first = builder.add(emit.load(addresses, I64), start)
            places = [emit.offset(first, row_bytes, k) for k in range(LANES)]
            for place in places:
                emit.prefetch(builder.add(place, ahead), 2)
            return [emit.load_first(place, kind, columns) for place in places]

        def by_columns(kind: Any) -> list[Any]:
            firsts = [emit.load(emit.offset(addresses, 8, k), I64) for k in range(LANES)]
            places = [builder.add(first, start) for first in firsts]
            for place in places:
                emit.prefetch(builder.add(place, ahead), 2)
            return emit.transpose([emit.load(place, kind) for place in places])

        for code, read in ((BY_ROWS, by_rows), (BY_COLUMNS, by_columns)):
            for size, scalar in ((8, DOUBLE), (4, ir.FloatType())):
                with emit.when((order, code), (item_bytes, size)):
                    finish(read(ir.VectorType(scalar, LANES)))

    return on_integers(10, generate)


@untyped_intrinsic
def _add_tile(typing: Any, arguments: Any) -> Any:
    """Add to `out` the products of one column group's first lanes with 1 to 3 other groups."""

    def generate(emit: Emitter, *values: Any) -> None:
        height, width, rows, left, right, group_bytes, out, out_row_bytes = values
        builder = emit.builder

        def tile(lanes: int, vectors: int) -> None:
            places = [
                [emit.offset(emit.offset(out, out_row_bytes, i), VECTOR_BYTES, j) for j in wide]
                for wide in [range(vectors)]
                for i in range(lanes)
            ]
            sums = [[cgutils.alloca_once_value(builder, VECTOR(None)) for _ in p] for p in places]
            for place in (place for line in places for place in line):
                emit.prefetch(place, 3)
            with cgutils.for_range(builder, rows) as loop:
                a, b = (emit.offset(side, VECTOR_BYTES, loop.index) for side in (left, right))
                others = [emit.load(emit.offset(b, group_bytes, j), VECTOR) for j in range(vectors)]
                for i, line in enumerate(sums):
                    entry = emit.splat(emit.load(emit.offset(a, 8, i), DOUBLE))
                    for other, total in zip(others, line, strict=True):
                        emit.add_product(total, entry, other)
            for line_places, line in zip(places, sums, strict=True):
                for place, total in zip(line_places, line, strict=True):
                    emit.add_at(place, builder.load(total))

        for lanes in sorted({2, 4, LANES}):
            for vectors in range(1, _TILE_VECTORS + 1):
                with emit.when((height, lanes), (width, vectors)):
                    tile(lanes, vectors)

    return on_integers(8, generate)


@kernel()
def _exact_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@kernel()
def accumulate(
    columns: Integers,
    features: int,
    order: int,
    weights: Integers,
    skipped: Booleans,
    shift: Floats,
    first: int,
    last: int,
    panel: int,
    scratch: Floats,
    high: Floats,
    low: Floats,
) -> None:
    """Put the cross-products of `[1, columns - shift]` over rows first:last in `high + low`.

    `columns` has four rows: each column's address, stride and item size, then the addresses of
    the features alone, padded with a repeat so that whole vectors can be read. The `features`
    come first, share an item size and lie in `order`; the rest are targets. `shift` is padded
    too. `weights` is an address and a stride, or zeros. `skipped` is empty, or marks the rows to
    leave out, whatever they hold. `scratch` has `scratch_size` zeros.
    """
    size = len(high)
    groups = (size + LANES - 1) // LANES
    padded = groups * LANES
    group_size = (panel + 1) * LANES  # one spare row keeps the groups in different cache sets
    start = -(np.int64(scratch.ctypes.data) // 8) % LANES
    partial = scratch[start:]
    buffer = partial[padded * padded :]
    roots = buffer[groups * group_size :]
    buffer_at, partial_at = np.int64(buffer.ctypes.data), np.int64(partial.ctypes.data)
    columns_at, shift_at = np.int64(columns[3].ctypes.data), np.int64(shift.ctypes.data)
    roots_at = np.int64(roots.ctypes.data)
    stride, item_bytes = columns[1, 0], columns[2, 0]
    for i in range(panel):
        roots[i] = 1.0

    for count, row in enumerate(range(first, last, panel)):
        rows = min(panel, last - row)
        if weights[0] != 0:
            for i in range(rows):
                roots[i] = read_float(weights[0] + (row + i) * weights[1], 8)
            for i in range(rows):
                roots[i] = np.sqrt(roots[i])

        if size <= MOST_COLUMNS:
            span = row, rows, last
            add_narrow_panel(columns, shift, size, span, roots, skipped, buffer, partial)
        else:
            squared = 0 if order == STRIDED else rows - rows % LANES
            across, down = (features + LANES - 1) // LANES, squared // LANES
            # Walk the input in the order in which it lies in memory.
            for outer in range(down if order == BY_ROWS else across):
                for inner in range(across if order == BY_ROWS else down):
                    j, i = (inner, outer * LANES) if order == BY_ROWS else (outer, inner * LANES)
                    _pack_square(
                        (
                            order,
                            item_bytes,
                            columns_at + j * VECTOR_BYTES,
                            stride,
                            row + i,
                            features - j * LANES,
                            shift_at + j * VECTOR_BYTES,
                            roots_at + 8 * i,
                            (min(panel, 64) if order == BY_ROWS else panel) * stride,
                            buffer_at + 8 * (j * group_size + i * LANES),
                        )
                    )
            for j in range(0 if squared < rows else features, size):
                out = buffer[j // LANES * group_size + j % LANES :]
                if j == size - 1:
                    for i in range(rows):
                        out[i * LANES] = roots[i]
                    continue
                step, centre, item = columns[1, j], shift[j], columns[2, j]
                address = columns[0, j] + row * step
                for i in range(squared if j < features else 0, rows):
                    value = read_float(address + i * step, item)
                    out[np.uint64(i * LANES)] = (value - centre) * roots[np.uint64(i)]
            for i in range(rows if len(skipped) else 0):
                if skipped[row + i]:
                    for j in range(groups):
                        for lane in range(LANES):
                            buffer[np.uint64(j * group_size + i * LANES + lane)] = 0.0

            for j in range(0, groups, _TILE_VECTORS):
                for i in range(j, groups):
                    lanes = size - i * LANES
                    _add_tile(
                        (
                            2 if lanes <= 2 else 4 if lanes <= 4 else LANES,
                            min(_TILE_VECTORS, i - j + 1),
                            rows,
                            buffer_at + 8 * i * group_size,
                            buffer_at + 8 * j * group_size,
                            8 * group_size,
                            partial_at + VECTOR_BYTES * (i * padded + j),
                            8 * padded,
                        )
                    )

        if (count + 1) % _PANELS_PER_CARRY == 0 or row + rows == last:
            # The buffer has the constant last, and the result has it first.
            for i in range(size):
                for j in range(i + 1):
                    a, b = ((j + 1) % size, 0) if i == size - 1 else (i + 1, j + 1)
                    high[a, b], error = _exact_sum(high[a, b], partial[i * padded + j])
                    low[a, b] += error
                    partial[i * padded + j] = 0.0


@kernel()
def combine(parts: Floats) -> None:
    """Sum the lower triangles `parts[k, 0] + parts[k, 1]` into `parts[0]`, and mirror them."""
    size = parts.shape[2]
    for i in range(size):
        for j in range(i + 1):
            high, low = parts[0, 0, i, j], parts[0, 1, i, j]
            for k in range(1, len(parts)):
                high, error = _exact_sum(high, parts[k, 0, i, j])
                low += error + parts[k, 1, i, j]
            total = high + low
            parts[0, 0, i, j] = parts[0, 0, j, i] = total
            parts[0, 1, i, j] = parts[0, 1, j, i] = low - (total - high)


def panel_rows(size: int) -> int:
    """Short panels overlap arithmetic with memory traffic; long ones amortise a large result."""
    if size <= MOST_COLUMNS:
        return 256
    return 32 if LANES < size <= 48 else 64 if size <= 200 else 128


def scratch_size(size: int, panel: int) -> int:
    padded = -(-size // LANES) * LANES
    return padded * (padded + panel + 1) + panel + LANES
