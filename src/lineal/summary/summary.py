"""The summary of some rows. Threads, file chunks, folds, updates and partitions all merge it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from itertools import combinations

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.errors import LinealError, option
from lineal.summary import products
from lineal.summary.block import Block, Factor, Label, NotFinite
from lineal.summary.levels import Adder, Crossing, LevelSums, product, seen_levels
from lineal.summary.twofold import Twofold, congruence, exact_sum, power_of_two_above

MAX_TERMS = 5_000  # in a matrix of terms by terms

_SAMPLE_ROWS = 64
_LEVEL_ROWS = 262_144


class Backend(Enum):
    """How the cross-products are computed."""

    BLAS = "float64, with nothing to load"
    KERNEL = "float64, compiled"
    PRECISE = "about 30 digits"


@dataclass(frozen=True, slots=True)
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
    levels: tuple[LevelSums, ...] = ()
    crossings: Mapping[tuple[int, int], Crossing] = field(default_factory=dict)

    @property
    def weight(self) -> float:
        return float(self.products.high[0, 0])

    @property
    def labels(self) -> list[Sequence[Label]]:
        return [sums.labels for sums in self.levels]

    def merge(self, other: Summary) -> Summary:
        if not (self.rows and other.rows):
            return self if self.rows else other
        shift = _common_shift(self, other)
        first, second = self.shifted_to(shift), other.shifted_to(shift)
        merged = [a.merge(b) for a, b in zip(first.levels, second.levels, strict=True)]
        return Summary(
            self.rows + other.rows,
            self.targets,
            shift,
            first.products + second.products,
            np.hypot(first.noise, second.noise),
            self.precise and other.precise,
            self.log_weights + other.log_weights,
            self.whole_weights and other.whole_weights,
            tuple(sums for sums, _ in merged),
            {
                (i, j): crossing.merge(other.crossings[i, j], merged[i][1], merged[j][1])
                for (i, j), crossing in self.crossings.items()
            },
        )

    def squared_norm(self, columns: Floats, *levels: Floats) -> float:
        """Σ w c², for c a combination of the shifted columns and of each factor's levels."""
        if self.precise:
            scale = power_of_two_above(np.sqrt(self.products.high.diagonal()))
            row, scaled = (columns * scale)[None], self.products.scaled(1 / scale / scale[:, None])
            total = congruence(scaled, row)[0, 0]
        else:
            total = columns @ self.products.high @ columns
        for own, sums in zip(levels, self.levels, strict=True):
            total += own @ (own * sums.squares.high + 2 * sums.sums.high @ columns)
        for (i, j), crossing in self.crossings.items():
            total += 2 * crossing.sums.high @ (levels[i][crossing.left] * levels[j][crossing.right])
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
            levels=tuple(sums.moved(by) for sums in self.levels),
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
    if not squares.max() < 1e280:
        raise NotFinite
    rows, logs, whole = (
        (len(block), 0.0, True) if block.weights is None else count_weights(block.weights)
    )
    noise = np.sqrt(error * squares)
    summary = Summary(rows, block.targets.shape[1], shift, sums, noise, precise, logs, whole)
    return _with_levels(summary, block) if block.factors else summary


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
    mean = columns[:, 0] + offsets @ (weights / weights.sum())
    anchor = np.sqrt(np.square(offsets) @ (weights / weights.sum())) * 2.0**49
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


def _with_levels(summary: Summary, block: Block) -> Summary:
    """Add the sums of the block's categories to the summary of its numeric columns."""
    precise, size = summary.precise, len(summary.shift)
    blank = replace(summary, products=Twofold.zeros(size, size), noise=np.zeros(size), rows=1)

    def work(piece: Block) -> tuple[Summary, float]:
        factors = [seen_levels(factor) for factor in piece.factors]
        adders = [Adder(factor.codes, len(factor.labels)) for factor in factors]
        crossings = {
            (i, j): Crossing.of(
                a.codes, b.codes, product(precise, piece.weights, a.values, b.values)
            )
            for (i, a), (j, b) in combinations(enumerate(factors), 2)
        }
        levels = _level_sums(piece, factors, adders, summary)
        error = max(adder.error for adder in adders)
        return replace(blank, levels=levels, crossings=crossings), error

    parts = list(threads.ordered_map(work, block.pieces(_LEVEL_ROWS)))
    merged = reduce(lambda a, b: a.merge(b), (part for part, _ in parts))
    noise = summary.noise
    if not precise:
        error = max(error for _, error in parts)
        noise = np.maximum(noise, np.sqrt(error * summary.products.high.diagonal()))
    return replace(summary, noise=noise, levels=merged.levels, crossings=merged.crossings)


def _level_sums(
    block: Block, factors: list[Factor], adders: list[Adder], summary: Summary
) -> tuple[LevelSums, ...]:
    precise = summary.precise
    scales = [product(precise, block.weights, factor.values) for factor in factors]
    sums = [Twofold.zeros(adder.count, len(summary.shift)) for adder in adders]
    for j, column in enumerate(_shifted_columns(block, summary)):
        for adder, scale, total in zip(adders, scales, sums, strict=True):
            total[:, j] = adder.total(product(precise, scale, column))
    return tuple(
        LevelSums(factor.labels, total.high[:, 0], total[:, 0], total, True)
        if factor.values is None
        else LevelSums(
            factor.labels,
            adder.total(block.weights).high,
            adder.total(product(precise, scale, factor.values)),
            total,
            False,
        )
        for factor, adder, scale, total in zip(factors, adders, scales, sums, strict=True)
    )


def _shifted_columns(block: Block, summary: Summary) -> Iterator[Twofold | Floats | None]:
    yield None
    for column, shift in zip(block.columns(), summary.shift[1:], strict=True):
        yield exact_sum(column.astype(np.float64), -shift) if summary.precise else column - shift
