"""The cross-products of a panel of rows, for a table of only a few columns.

The general kernel gives each column a lane, so a narrow table would leave most lanes idle. Here a
vector holds several rows of one column instead, and the buffer is laid out as [column][row].
Numba's cache does not see edits here: after one, delete this folder's `__pycache__`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from lineal.arrays import Booleans, Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.vectors import (
    DOUBLE,
    I32,
    LANES,
    VECTOR,
    VECTOR_BYTES,
    Emitter,
    on_integers,
    read_float,
    untyped_intrinsic,
)

MOST_COLUMNS = 6  # with the constant and the targets; the sums of more would not fit the registers
_LONGEST_STEP = 4  # items from one row of a column to the next
_AHEAD = 384  # a row is prefetched this many rows before its use


@untyped_intrinsic
def _pack_column(typing: Any, arguments: Any) -> Any:
    """Write `count` vectors of (column - shift) * roots to `out`.

    It reads `step` items for each row and keeps the first, so one more row must follow the last.
    """

    def generate(emit: Emitter, *values: Any) -> None:
        item_bytes, step, count, address, ahead, shift, roots, out = values
        builder = emit.builder
        centre = emit.splat(emit.load(shift, DOUBLE))

        def copy(scalar: Any, size: int, items: int) -> None:
            chosen = ir.VectorType(I32, LANES)(list(range(0, items * LANES, items)))
            with cgutils.for_range(builder, count) as loop:
                source = emit.offset(address, size * items * LANES, loop.index)
                for line in range(0, size * items * LANES, 64):
                    emit.prefetch(emit.offset(builder.add(source, ahead), line), 3)
                run = emit.load(source, ir.VectorType(scalar, items * LANES))
                shifted = builder.fsub(emit.widen(builder.shuffle_vector(run, run, chosen)), centre)
                root = emit.load(emit.offset(roots, VECTOR_BYTES, loop.index), VECTOR)
                emit.store(emit.offset(out, VECTOR_BYTES, loop.index), builder.fmul(shifted, root))

        for size, scalar in ((8, DOUBLE), (4, ir.FloatType())):
            for items in range(1, _LONGEST_STEP + 1):
                with emit.when((item_bytes, size), (step, items)):
                    copy(scalar, size, items)

    return on_integers(8, generate)


@untyped_intrinsic
def _add_triangle(typing: Any, arguments: Any) -> Any:
    """Add to the lower triangle `out` the products of `size` packed columns of `count` vectors."""

    def generate(emit: Emitter, *values: Any) -> None:
        size, count, buffer, column_bytes, out, out_row_bytes = values
        builder = emit.builder

        def triangle(columns: int) -> None:
            pairs = [(i, j) for i in range(columns) for j in range(i + 1)]
            sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in pairs]
            with cgutils.for_range(builder, count) as loop:
                first = emit.offset(buffer, VECTOR_BYTES, loop.index)
                rows = [
                    emit.load(emit.offset(first, column_bytes, i), VECTOR) for i in range(columns)
                ]
                for (i, j), total in zip(pairs, sums, strict=True):
                    emit.add_product(total, rows[i], rows[j])
            for (i, j), total in zip(pairs, sums, strict=True):
                place = emit.offset(emit.offset(out, out_row_bytes, i), 8, j)
                emit.add_at(place, emit.sum_lanes(builder.load(total)))

        for columns in range(1, MOST_COLUMNS + 1):
            with emit.when((size, columns)):
                triangle(columns)

    return on_integers(6, generate)


@kernel()
def add_narrow_panel(
    columns: Integers,
    shift: Floats,
    size: int,
    span: tuple[int, int, int],
    roots: Floats,
    skipped: Booleans,
    buffer: Floats,
    partial: Floats,
) -> None:
    """Add a panel's cross-products to `partial`. The arrays are those of `products.accumulate`.

    `span` is the panel's first row, its number of rows, and the end of the rows that may be read.
    """
    row, rows, last = span
    length = (rows + LANES - 1) // LANES * LANES
    buffer_at, roots_at = np.int64(buffer.ctypes.data), np.int64(roots.ctypes.data)
    for j in range(size - 1):
        stride, item = columns[1, j], columns[2, j]
        address, step = columns[0, j] + row * stride, stride // 8 if item == 8 else stride // 4
        vectors = 0
        if 1 <= step <= _LONGEST_STEP and stride == step * item:
            vectors = min(rows, last - row - 1) // LANES
            shift_at, out = np.int64(shift.ctypes.data) + 8 * j, buffer_at + 8 * j * length
            _pack_column((item, step, vectors, address, _AHEAD * stride, shift_at, roots_at, out))
        centre = shift[j]
        for i in range(vectors * LANES, rows):
            value = read_float(address + i * stride, item)
            buffer[np.uint64(j * length + i)] = (value - centre) * roots[np.uint64(i)]
    for i in range(rows):
        buffer[np.uint64((size - 1) * length + i)] = roots[np.uint64(i)]
    for i in range(rows, length):
        for j in range(size):
            buffer[j * length + i] = 0.0
    for i in range(rows if len(skipped) else 0):
        if skipped[row + i]:
            for j in range(size):
                buffer[j * length + i] = 0.0
    partial_at, padded = np.int64(partial.ctypes.data), (size + LANES - 1) // LANES * LANES
    _add_triangle((size, length // LANES, buffer_at, 8 * length, partial_at, 8 * padded))
