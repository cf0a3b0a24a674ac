"""The inner loops of stochastic and mini-batch descent. Rows are C-ordered float64.

The vector operations are explicit, since the compiler's own start at 16 or more columns and
most tables are narrower. They take several rows at once, each as its offset in the matrix.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import REORDER, kernel
from lineal.kernels.vectors import DOUBLE, I32, I64, Emitter, untyped_intrinsic

_AHEAD = 16  # a row is prefetched this many rows before its use
_CACHED_CELLS = 1 << 18  # a matrix this small needs no prefetching
_LANES = 4  # on any processor, since wider vectors would be mostly padding
_FLAGS = ("contract",)

_VECTOR = ir.VectorType(DOUBLE, _LANES)


def _pick(builder: Any, first: Any, second: Any, *lanes: int) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, _LANES)(list(lanes)))


def _multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=_FLAGS), flags=_FLAGS)


def _across(builder: Any, vectors: list[Any]) -> list[Any]:
    """Each vector's sum. Transposing four at a time halves the work."""

    def fold(a: Any, b: Any, low: tuple[int, ...], high: tuple[int, ...]) -> Any:
        return builder.fadd(_pick(builder, a, b, *low), _pick(builder, a, b, *high))

    sums = []
    for first in range(0, len(vectors), _LANES):
        four = (vectors[first:] * _LANES)[:_LANES]
        left, right = (fold(four[i], four[i + 1], (0, 4, 2, 6), (1, 5, 3, 7)) for i in (0, 2))
        whole = fold(left, right, (0, 1, 6, 7), (2, 3, 4, 5))
        sums += [builder.extract_element(whole, I32(lane)) for lane in range(_LANES)]
    return sums[: len(vectors)]


def _each_vector(
    context: Any, builder: Any, signature: Any, arguments: Any, body: Callable[..., None]
) -> None:
    """Emit `body(a piece of each row, the address of that piece of the padded vector)`."""
    matrix, vector = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
    )
    rows = [builder.gep(matrix.data, [i]) for i in cgutils.unpack_tuple(builder, arguments[1])]

    def at(start: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(start, [index]), _VECTOR.as_pointer())

    emit, width = Emitter(builder), arguments[3]
    whole = builder.and_(width, I64(-_LANES))
    with cgutils.for_range_slice(builder, I64(0), whole, I64(_LANES)) as (index, _):
        body([builder.load(at(row, index), align=8) for row in rows], at(vector.data, index))
    with builder.if_then(builder.icmp_signed("<", whole, width)):
        lanes = ir.VectorType(I64, _LANES)(list(range(_LANES)))
        mask = builder.icmp_signed("<", lanes, emit.splat(builder.sub(width, whole), _LANES))
        name, rest = "llvm.masked.load.v4f64.p0", (I32(8), mask, _VECTOR(None))
        pieces = [emit.call(name, _VECTOR, at(row, whole), *rest) for row in rows]
        body(pieces, at(vector.data, whole))


def _products(between_rows: bool) -> Any:
    """Each row's product with a vector; then, if asked, rows 0·1, 0·2, ..., 1·2, and so on."""

    @untyped_intrinsic
    def products(typing: Any, rows: Any, offsets: Any, vector: Any, width: Any) -> Any:
        pairs = [(i, -1) for i in range(len(offsets))]
        pairs += combinations(range(len(offsets)), 2) if between_rows else []

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in pairs]

            def body(pieces: list[Any], place: Any) -> None:
                pieces.append(builder.load(place, align=8))
                for (i, j), total in zip(pairs, sums, strict=True):
                    added = _multiply_add(builder, pieces[i], pieces[j], builder.load(total))
                    builder.store(added, total)

            _each_vector(context, builder, signature, arguments, body)
            return cgutils.pack_array(builder, _across(builder, [builder.load(s) for s in sums]))

        return types.UniTuple(types.float64, len(pairs))(rows, offsets, vector, width), emit

    return products


_dots, _all_dots = _products(False), _products(True)


@untyped_intrinsic
def _add(typing: Any, rows: Any, offsets: Any, vector: Any, width: Any, factors: Any) -> Any:
    """vector += Σ factor * row"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = cgutils.unpack_tuple(builder, arguments[4])
        spread = [Emitter(builder).splat(value, _LANES) for value in values]

        def body(pieces: list[Any], place: Any) -> None:
            total = builder.fmul(pieces[0], spread[0], flags=_FLAGS)
            for piece, factor in zip(pieces[1:], spread[1:], strict=True):
                total = _multiply_add(builder, piece, factor, total)
            total = builder.fadd(builder.load(place, align=8), total, flags=_FLAGS)
            builder.store(total, place, align=8)

        _each_vector(context, builder, signature, arguments, body)

    return types.void(rows, offsets, vector, width, factors), emit


@untyped_intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        Emitter(builder).prefetch_pointer(place, 3)

    return types.void(array, types.intp), emit


@untyped_intrinsic
def _take(typing: Any, rows: Any, targets: Any, order: Any, first: Any, count: Any) -> Any:
    """The offsets and the targets of the next `count` rows, where `count` is a literal."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    size = count.literal_value
    result = types.Tuple([types.UniTuple(kind, size) for kind in (types.intp, types.float64)])

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix, values, indices = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
        )
        start = builder.gep(indices.data, [arguments[3]])
        chosen = [builder.load(builder.gep(start, [I64(i)])) for i in range(size)]
        offsets = [builder.mul(row, builder.extract_value(matrix.shape, 1)) for row in chosen]
        taken = [builder.load(builder.gep(values.data, [row])) for row in chosen]
        parts = [cgutils.pack_array(builder, part) for part in (offsets, taken)]
        return context.make_tuple(builder, result, parts)

    return result(rows, targets, order, first, count), emit


@kernel(frozenset(_FLAGS))
def walk(
    rows: Floats,
    targets: Floats,
    order: Integers,
    batch: int,
    pending: int,
    step: float,
    state: tuple[Floats, Floats, Floats, Floats],
    reduced: bool,
) -> float:
    """Visit the rows in `order`, and give the sum of their squared errors.

    After each batch, w += step * Σ x (y - x·w). `pending` rows of an unfinished batch are in
    `gradient` already. If `reduced`, each step also adds `drift`, and `total` sums the w.
    The four vectors are padded with zeros to whole cache lines.
    """
    w, gradient, drift, total = state
    width, count, u = rows.shape[1], len(order), np.uint64
    k, loss, asked = 0, 0.0, 0 if rows.size > _CACHED_CELLS else count
    while k < count:
        while asked < min(k + _AHEAD, count):
            _prefetch(targets, order[u(asked)])
            for line in range(0, min(width, 128) + 7, 8):
                _prefetch(rows, order[u(asked)] * width + min(line, width - 1))
            asked += 1
        steps, room = 1.0, min(count - k, batch - pending)
        if batch == 1 and count - k >= 4:
            # Each step must wait for the one before. From the four rows' products with one
            # another, all four errors follow from the same w, so the processor waits only once.
            four, y = _take(rows, targets, order, k, 4)
            p, q, r, s, pq, pr, ps, qr, qs, rs = _all_dots(rows, four, w, width)
            p = y[0] - p
            q = y[1] - q - step * pq * p
            r = y[2] - r - step * pr * p - step * qr * q
            s = y[3] - s - step * ps * p - step * qs * q - step * rs * r
            _add(rows, four, w, width, (step * p, step * q, step * r, step * s))
            loss += p * p + q * q + r * r + s * s
            k, pending, steps = k + 4, 1, 4.0
        elif room >= 8:
            # Stay in a tight loop, unless more rows must be prefetched.
            for _ in range(1 if asked < count else room >> 3):
                eight, z = _take(rows, targets, order, k, 8)
                a, b, c, d, e, f, g, h = _dots(rows, eight, w, width)
                a, b, c, d = z[0] - a, z[1] - b, z[2] - c, z[3] - d
                e, f, g, h = z[4] - e, z[5] - f, z[6] - g, z[7] - h
                _add(rows, eight, gradient, width, (-a, -b, -c, -d, -e, -f, -g, -h))
                loss += a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h
                k, pending = k + 8, pending + 8
        else:
            one, x = _take(rows, targets, order, k, 1)
            error = x[0] - _dots(rows, one, w, width)[0]
            _add(rows, one, gradient, width, (-error,))
            loss, k, pending = loss + error * error, k + 1, pending + 1
        if pending < batch:
            continue
        if steps == 1:
            _add(gradient, (0,), w, width, (-step,))
            _add(gradient, (0,), gradient, width, (-1.0,))
        pending = 0
        if reduced:
            _add(drift, (0,), w, width, (steps,))
            _add(w, (0,), total, width, (steps,))
    return loss


@kernel()
def shuffle(order: Integers, seed: int) -> None:
    """Fisher-Yates on a SplitMix64 stream. NumPy's shuffle costs more than the epoch it serves."""
    state = np.uint64(seed)
    for i in range(len(order) - 1, 0, -1):
        state += np.uint64(0x9E3779B97F4A7C15)
        z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        j = np.uint64(np.int64(np.int64(z >> np.uint64(12)) * 2.0**-52 * (i + 1)))
        order[i], order[j] = order[j], order[i]


@kernel(REORDER)
def standardise(
    rows: Floats, center: Floats, factor: Floats, roots: Floats, limit: float, visits: Integers
) -> None:
    """In place, x = (x - center) * factor * root / √visits.

    `visits` becomes the smallest count that brings the squared length within `limit`.
    """
    width = rows.shape[1]
    for i in range(len(rows)):
        length, root = 0.0, roots[i]
        for j in range(width):
            value = (rows[i, j] - center[j]) * factor[j] * root
            rows[i, j] = value
            length += value * value
        visits[i] = int(length / limit) + 1
        if visits[i] > 1:
            shrink = 1 / np.sqrt(visits[i])
            for j in range(width):
                rows[i, j] *= shrink
