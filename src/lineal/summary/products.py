"""The cross-products of a block's `[1, numbers, targets] - shift`, by one of three back ends."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats, Numbers
from lineal.summary import twofold
from lineal.summary.block import Block
from lineal.summary.twofold import Twofold

# Each back end's rounding error, as a share of the product of two shifted columns' norms.
KERNEL_ERROR = 1e-15
BLAS_ERROR = 4e-15
PRECISE_ERROR = 4e-28  # for a few values that are repeated; other columns keep two more digits

_CACHE_CELLS = 32_768
_NATIVE_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def shifted(block: Block, shift: Floats) -> Floats:
    """`[1, numbers, targets] - shift` in float64, with one row for each column."""
    result = np.empty((len(shift), len(block)))
    result[0] = 1
    for rows, values in _columns(block):
        if _exceeds_float64(values, shift[rows]):
            remainder = values & 2047
            result[rows] = (values - remainder - shift[rows, None]) + remainder
        else:
            np.subtract(values, shift[rows, None], out=result[rows])
    return result


def precisely_shifted(block: Block, shift: Floats) -> Twofold:
    """`shifted`, with nothing lost to rounding."""
    result = twofold.exact_sum(shifted(block, np.zeros(len(shift))), -shift[:, None])
    for rows, values in _columns(block):
        if _exceeds_float64(values, shift[rows]):
            remainder = values & 2047
            leading = twofold.exact_sum((values - remainder).astype(float), -shift[rows, None])
            result[rows] = leading + Twofold.of(remainder.astype(float))
    return result


def by_blas(block: Block, shift: Floats) -> Twofold:
    def products(piece: Block) -> Twofold:
        columns = shifted(piece, shift)
        if piece.weights is not None:
            columns *= np.sqrt(piece.weights)
        return Twofold.of(columns @ columns.T)

    return _sum_over_pieces(products, block, max(1024, min(8192, 8 * _CACHE_CELLS // len(shift))))


def precisely(block: Block, shift: Floats) -> Twofold:
    def products(piece: Block) -> Twofold:
        columns = precisely_shifted(piece, shift)
        if piece.weights is not None:
            columns = columns * twofold.square_root(piece.weights)
        return twofold.gram(columns)

    # The part of a product that is rounded grows with its rows, so short pieces keep more digits.
    return _sum_over_pieces(products, block, max(2048, _CACHE_CELLS // 2 // len(shift)))


def kernel_can_read(block: Block) -> bool:
    from lineal.kernels.compiler import CAN_COMPILE

    matrices = block.numbers if isinstance(block.numbers, tuple) else (block.numbers,)
    return CAN_COMPILE and all(map(_is_native, matrices))


def by_kernel(block: Block, shift: Floats, skipped: Booleans | None = None) -> Twofold:
    from lineal.kernels import narrow, products, vectors

    size, width = len(shift), block.width
    if not _is_native(block.targets):
        block = block.with_targets(block.targets.astype(np.float64))
    columns = np.zeros((4, size + vectors.LANES), np.int64)
    for rows, values in _columns(block):
        place = slice(rows.start - 1, rows.stop - 1)
        columns[0, place] = values.ctypes.data + values.strides[0] * np.arange(len(values))
        columns[1:3, place] = [[values.strides[1]], [values.itemsize]]
    addresses, strides, item_bytes = columns[:3, :width]
    columns[3] = columns[0, 0]
    columns[3, :width] = addresses
    if (strides == item_bytes).all():
        order = products.BY_COLUMNS
    elif (np.diff(addresses) == item_bytes[0]).all() and (strides == strides[0]).all():
        order = products.BY_ROWS
    else:
        order = products.STRIDED
    weights = block.weights
    weights_at = np.array([0, 0] if weights is None else [weights.ctypes.data, weights.strides[0]])
    marks = np.zeros(0, bool) if skipped is None else skipped
    padded_shift = np.zeros(columns.shape[1])
    padded_shift[: size - 1] = shift[1:]
    panel = products.panel_rows(size)
    is_narrow = size <= narrow.MOST_COLUMNS  # Then no lane is idle, so a row costs less.
    shares = threads.shares(len(block), size**2 // 2) if is_narrow else _shares(len(block), size)
    parts = np.zeros((len(shares), 2, size, size))

    def work(index: int) -> None:
        rows, scratch = shares[index], np.zeros(products.scratch_size(size, panel))
        products.accumulate(
            columns, width, order, weights_at, marks, padded_shift,
            rows.start, rows.stop, panel, scratch, *parts[index],
        )  # fmt: skip

    list(threads.ordered_map(work, range(len(shares))))
    products.combine(parts)
    return Twofold(*parts[0].copy())  # a view would keep the other threads' parts alive


def _is_native(values: Numbers) -> bool:
    return values.dtype in _NATIVE_FLOATS and values.flags.aligned


def _columns(block: Block) -> list[tuple[slice, Numbers]]:
    """The block's matrices, transposed, with their places after the constant."""
    end = 1 + block.width
    if isinstance(block.numbers, tuple):
        parts = [(slice(j, j + 1), column[None]) for j, column in enumerate(block.numbers, 1)]
    else:
        parts = [(slice(1, end), block.numbers.T)]
    return [*parts, (slice(end, end + block.targets.shape[1]), block.targets.T)]


def _exceeds_float64(values: Numbers, shift: Floats) -> bool:
    """Whether these are integers that float64 would round, such as times in nanoseconds."""
    return values.dtype.kind in "iu" and values.itemsize == 8 and bool((abs(shift) > 2**51).any())


def _shares(rows: int, size: int) -> list[slice]:
    return threads.shares(rows, size * max(size, 16) // 2)


def _sum_over_pieces(products: Callable[[Block], Twofold], block: Block, rows: int) -> Twofold:
    def work(share: slice) -> Twofold:
        with np.errstate(all="ignore"):  # the caller looks for NaN and overflow in the result
            return reduce(add, map(products, block.take(share).pieces(rows)))

    if len(block) <= rows:
        return products(block)
    return reduce(add, threads.ordered_map(work, _shares(len(block), block.width + 2)))
