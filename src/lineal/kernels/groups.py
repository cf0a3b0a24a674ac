"""Cross-products for each of many groups, in one walk over the rows."""

from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.vectors import DOUBLE, LANES, VECTOR, Emitter, on_integers, untyped_intrinsic

_AHEAD = 8  # rows; groups lie scattered in memory, so their sums are fetched early


@untyped_intrinsic
def _add_scaled(typing: Any, arguments: Any) -> Any:
    """Add the vector at `source`, times the number at `factor`, to the vector at `out`."""

    def generate(emit: Emitter, out: Any, source: Any, factor: Any, later: Any) -> None:
        emit.prefetch(later, 3)
        scale = emit.splat(emit.load(factor, DOUBLE))
        term = emit.builder.fmul(scale, emit.load(source, VECTOR))
        emit.add_at(out, term)

    return on_integers(4, generate)


@kernel()
def accumulate(
    columns: Floats,
    weights: Floats,
    codes: Integers,
    rows: Integers,
    shift: Floats,
    sums: Floats,
    scratch: Floats,
) -> None:
    """Add each row's `[1, columns] - shift` products to the lower triangle of its group's `sums`.

    The last axis of `sums` is padded to whole vectors. A group's first row becomes its shift.
    `weights` is empty where all are 1, and `scratch` is 2 × rows × that padded size.
    """
    size, padded, count = sums.shape[1], sums.shape[2], len(codes)
    shifted, weighted = scratch[0], scratch[1]
    for row in range(count):
        group = np.uint64(codes[row])
        if rows[group] == 0:
            for j in range(size - 1):
                shift[group, j + 1] = columns[j, row]
        rows[group] += 1
        weight = weighted[row, 0] = weights[row] if len(weights) else 1.0
        shifted[row, 0] = 1.0
        for j in range(size - 1):
            value = shifted[row, j + 1] = columns[j, row] - shift[group, j + 1]
            weighted[row, j + 1] = weight * value
    sums_at, line = np.int64(sums.ctypes.data), 8 * padded
    for row in range(count):
        out = sums_at + codes[row] * size * line
        later = sums_at + codes[min(row + _AHEAD, count - 1)] * size * line
        source = np.int64(shifted.ctypes.data) + row * line
        factors = np.int64(weighted.ctypes.data) + row * line
        for lane in range(0, size, LANES):
            for i in range(lane, size):
                at = i * line + 8 * lane
                _add_scaled((out + at, source + 8 * lane, factors + 8 * i, later + at))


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
