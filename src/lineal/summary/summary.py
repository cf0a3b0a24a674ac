"""The summary of some rows. Threads, file chunks, folds, updates and partitions all merge it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats
from lineal.errors import LinealError, option
from lineal.summary import products
from lineal.summary.block import Block, Label, NotFinite
from lineal.summary.levels import Levels, has_few_levels, seen_levels, sum_levels
from lineal.summary.twofold import Twofold, congruence, exact_sum, power_of_two_above

MAX_TERMS = 5_000  # in a matrix of terms by terms

_SAMPLE_ROWS = 64
_LARGEST_SQUARE = 1e280


class Backend(Enum):
    """How the cross-products are computed."""

    BLAS = "float64, with nothing to load"
    KERNEL = "float64, compiled"
    PRECISE = "about 30 digits"


@dataclass(frozen=True)
class Summary:
    """Weighted sums and cross-products of the columns `[1, numbers, targets] - shift`."""

    rows: int  # with a positive weight
    targets: int
    shift: Floats
    products: Twofold
    # The error of products[i, j] is about noise[i] * noise[j] at most.
    noise: Floats
    precise: bool
    log_weights: float = 0.0  # Σ log w, for the likelihood
    whole_weights: bool = True
    # The categories' sums, for separate rows. There are none if the rows have no categories.
    level_parts: tuple[Levels, ...] = ()

    @property
    def weight(self) -> float:
        return float(self.products.high[0, 0])

    @cached_property
    def levels(self) -> Levels:
        return Levels.joined(self.level_parts, self.shift)

    @property
    def labels(self) -> Sequence[Sequence[Label]]:
        """Each factor's levels."""
        return self.levels.labels if self.level_parts else []

    def settled(self) -> Summary:
        """The same summary, in the least memory."""
        return replace(self, level_parts=(self.levels,)) if len(self.level_parts) > 1 else self

    def merge(self, other: Summary) -> Summary:
        if not (self.rows and other.rows):
            return self if self.rows else other
        shift = _common_shift(self, other)
        first, second = self.shifted_to(shift), other.shifted_to(shift)
        parts = self.level_parts + other.level_parts
        # Parts wait until they outgrow the first, so that many levels merge in linear time.
        if parts and sum(part.size for part in parts[1:]) > parts[0].size:
            parts = (Levels.joined(parts, shift),)
        return Summary(
            self.rows + other.rows,
            self.targets,
            shift,
            first.products + second.products,
            np.hypot(first.noise, second.noise),
            self.precise and other.precise,
            self.log_weights + other.log_weights,
            self.whole_weights and other.whole_weights,
            parts,
        )

    __add__ = merge

    def squared_norm(self, columns: Floats, effects: Floats) -> float:
        """Σ w c², for c a combination of the shifted columns and of the levels."""
        if self.precise:
            scale = power_of_two_above(np.sqrt(self.products.high.diagonal()))
            row, scaled = (columns * scale)[None], self.products.scaled(1 / scale / scale[:, None])
            total = congruence(scaled, row)[0, 0]
        else:
            total = columns @ self.products.high @ columns
        if self.level_parts:
            levels, pairs = self.levels, self.levels.pairs
            total += effects @ (effects * levels.squares.high + 2 * levels.sums.high @ columns)
            total += 2 * pairs.sums.high @ (effects[pairs.left] * effects[pairs.right])
        return max(float(total), 0.0)

    def shifted_to(self, shift: Floats) -> Summary:
        if shift is self.shift or (shift == self.shift).all():
            return self
        by = exact_sum(self.shift, -shift)
        # Σw(z + d)(z + d)ᵀ = Σwzzᵀ + d hᵀ + h dᵀ, with h = Σwz + d Σw / 2.
        half = self.products[0] + (by * self.products[0, :1]).scaled(0.5)
        change = by[:, None] * half
        return replace(
            self,
            shift=shift,
            products=self.products + (change + change.T),
            noise=self.noise + np.abs(by.high) * self.noise[0],
        )


def summarise(
    block: Block, backend: Backend = Backend.BLAS, shift: Floats | None = None
) -> Summary:
    """Summarise a block, about a shift near its means unless one is given."""
    precise = backend is Backend.PRECISE
    check_terms(block.width)
    with np.errstate(all="ignore"):
        if shift is None:
            shift = choose_shift(block, careful=precise)
        if precise:
            sums, error = products.precisely(block, shift), products.PRECISE_ERROR
        elif backend is Backend.KERNEL and products.kernel_can_read(block):
            sums, error = products.by_kernel(block, shift), products.KERNEL_ERROR
        else:
            sums, error = products.by_blas(block, shift), products.BLAS_ERROR
    squares = sums.high.diagonal()
    if not squares.max() < _LARGEST_SQUARE:
        raise NotFinite
    rows, logs, whole = (
        (len(block), 0.0, True) if block.weights is None else count_weights(block.weights)
    )
    parts: tuple[Levels, ...] = ()
    if block.factors:
        factors = [seen_levels(factor) for factor in block.factors]
        check_terms(sum(len(factor.labels) - 1 for factor in filter(has_few_levels, factors)))
        levels, level_error = sum_levels(block, factors, shift, precise)
        parts, error = (levels,), max(error, level_error)
    noise = np.sqrt(error * squares)
    return Summary(rows, block.targets.shape[1], shift, sums, noise, precise, logs, whole, parts)


def summarise_except(block: Block, skipped: Booleans | None) -> Summary:
    """By the kernel, and without copying the other rows to leave out those that are `skipped`."""
    if skipped is None:
        return summarise(block, Backend.KERNEL)
    step = len(block) // (4 * _SAMPLE_ROWS) + 1
    sample = np.flatnonzero(~skipped[::step])
    is_plain = block.weights is None and not block.factors
    if len(sample) < _SAMPLE_ROWS or not (is_plain and products.kernel_can_read(block)):
        return summarise(block.where(~skipped), Backend.KERNEL)
    check_terms(block.width)
    shift = choose_shift(block.take(slice(None, None, step)).take(sample))
    sums = products.by_kernel(block, shift, skipped)
    squares = sums.high.diagonal()
    if not squares.max() < _LARGEST_SQUARE:
        raise NotFinite
    rows, noise = round(sums.high[0, 0]), np.sqrt(products.KERNEL_ERROR * squares)
    return Summary(rows, block.targets.shape[1], shift, sums, noise, precise=False)


def check_terms(count: int) -> None:
    if count > MAX_TERMS:
        raise LinealError(
            f"The model would have {count:,} terms, and this solver's limit is {MAX_TERMS:,} "
            f"beside the levels of one large category. Leave columns out with {option('exclude')}, "
            f"or fit a wide array in memory with {option('penalty')}."
        )


@np.errstate(all="ignore")
def choose_shift(block: Block, careful: bool = False) -> Floats:
    """A short number near each column's mean, from a sample, so that whole numbers stay exact."""
    size = 1 + block.width + block.targets.shape[1]
    step = len(block) // _SAMPLE_ROWS + 1
    block = Block(block.numbers, block.targets, block.positions, block.weights)
    sample = block.take(slice(None, None, step))
    if block.weights is not None and len(block):
        rows = np.arange(0, len(block), step)
        rows = rows[block.weights[rows] > 0]
        if careful or not len(rows):  # a row that outweighs the rest must not be missed
            rows = np.append(block.weights.argmax(), rows)
        sample = block.take(rows[block.weights[rows] > 0])
    if not len(sample):
        return np.zeros(size)
    columns = products.shifted(sample, np.zeros(size))
    offsets = columns - columns[:, :1]
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    shares = weights / weights.sum()
    mean = columns[:, 0] + offsets @ shares
    anchor = np.sqrt(np.square(offsets) @ shares) * 2.0**49
    shift: Floats = (mean + anchor) - anchor
    shift[0] = 0
    return shift


def count_weights(weights: Floats) -> tuple[int, float, bool]:
    """The count of positive weights, the sum of their logarithms, and whether all are whole."""

    def work(share: slice) -> tuple[int, float, bool]:
        count, logs, whole = 0, 0.0, True
        for start in range(share.start, share.stop, 32_768):
            piece = weights[start : min(start + 32_768, share.stop)]
            if piece.min() == 0:
                piece = piece[piece > 0]
            count, logs = count + len(piece), logs + float(np.log(piece).sum())
            whole = whole and bool((piece == np.rint(piece)).all())
        return count, logs, whole

    parts = threads.ordered_map(work, threads.shares(len(weights), 16))
    counts, logs, whole = zip(*parts, strict=True)
    return sum(counts), sum(logs), all(whole)


def _common_shift(first: Summary, second: Summary) -> Floats:
    """The heavier side's shift, moved to the joint mean in columns where it has drifted off."""
    if first.shift is second.shift:
        return first.shift
    if first.precise != second.precise:  # only the precise one has digits to spare for a move
        return second.shift if first.precise else first.shift
    heavy, light = (first, second) if first.weight >= second.weight else (second, first)
    gap = light.shift - heavy.shift
    light_sums = light.products.high[0]
    sums = heavy.products.high[0] + light_sums + light.weight * gap
    squares = heavy.products.high.diagonal() + light.products.high.diagonal()
    squares += gap * (2 * light_sums + light.weight * gap)
    offset = sums / (heavy.weight + light.weight)
    offset[0] = 0
    return np.where(4 * offset * sums > squares, heavy.shift + offset, heavy.shift)
