"""The categories' part of the summary: sums for each level and for each pair of levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise, repeat

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats, Integers
from lineal.errors import LinealError, listed
from lineal.summary import products
from lineal.summary.adding import Adder, Pairs, Values, indicator_products, product
from lineal.summary.block import Block, Factor, Label
from lineal.summary.indicators import Indicators
from lineal.summary.twofold import Twofold, exact_sum

MAX_LEVELS = 1_000_000
_FEW_ROWS = 4_000  # up to which the count of NumPy calls matters more than their work
_THREADED_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class Levels:
    """Sums for the levels that some row has, which are numbered through all of the factors.

    Below, w is a row's weight and v its factor's value, which is 1 for a plain category.
    """

    labels: Sequence[Sequence[Label]]  # for each factor
    plain: Sequence[bool]  # for each factor, whether it has no values
    shift: Floats
    weights: Floats  # Σ w
    squares: Twofold  # Σ w v²
    sums: Twofold  # Σ w v ([1, numbers, targets] - shift), one row a level
    pairs: Pairs  # Σ w v v' for two factors' levels, with the earlier factor's on the left

    @property
    def starts(self) -> list[int]:
        return starts_of(self.labels)

    @property
    def size(self) -> int:
        """About how many numbers it holds."""
        return self.sums.high.size + len(self.pairs.left)

    def belongs_to(self, factors: Sequence[int]) -> Booleans:
        """For each level, whether it is of one of these factors."""
        chosen = np.zeros(len(self.labels), bool)
        chosen[list(factors)] = True
        return np.repeat(chosen, [len(own) for own in self.labels])

    def shifted_to(self, shift: Floats) -> Levels:
        if shift is self.shift or (shift == self.shift).all():
            return self
        moved = self.sums + self.sums[:, :1] * exact_sum(self.shift, -shift)
        return replace(self, shift=shift, sums=moved)

    @staticmethod
    def joined(parts: Sequence[Levels], shift: Floats) -> Levels:
        """The sums over the rows of all the parts, whose levels are matched by their labels."""
        if len(parts) == 1:
            return parts[0].shifted_to(shift)
        matched = [match_labels(own) for own in zip(*(part.labels for part in parts), strict=True)]
        labels = [own for own, _ in matched]
        *starts, count = starts_of(labels)
        weights, numbers = np.zeros(count), []
        squares, sums = Twofold.zeros(count), Twofold.zeros(count, len(shift))
        for index, part in enumerate(parts):
            places = np.concatenate(
                [start + own[index] for start, (_, own) in zip(starts, matched, strict=True)]
            )
            weights[places] += part.weights
            squares[places] += part.squares
            sums[places] += part.shifted_to(shift).sums
            numbers.append(places)
        pairs = Pairs.joined([part.pairs for part in parts], numbers)
        return Levels(labels, parts[0].plain, shift, weights, squares, sums, pairs)


def sum_levels(
    block: Block, factors: Sequence[Factor], shift: Floats, precise: bool
) -> tuple[Levels, float]:
    """The sums of factors with no unused label, and their error relative to the columns' norms."""
    labels, plain = [f.labels for f in factors], [f.values is None for f in factors]
    weights = product(precise, block.weights)
    columns = (products.precisely_shifted if precise else products.shifted)(block, shift)
    if weights is not None:
        columns = columns * weights  # type: ignore[operator]

    # Factors of few levels go through one matrix product, and the others through tables.
    few = [index for index, factor in enumerate(factors) if has_few_levels(factor)]
    if len(few) < 3 and len(block) > _FEW_ROWS:
        few = []
    if len(few) == len(factors):
        sums, together = _sum_together(factors, weights, columns)
        return Levels(labels, plain, shift, sums.high[:, 0], sums[:, 0], sums, together), 0.0

    starts = starts_of(labels)
    numbers, count = [np.arange(*ends) for ends in pairwise(starts)], starts[-1]
    sums, pairs = Twofold.zeros(count, len(shift)), []
    if few:
        places = np.concatenate([numbers[index] for index in few])
        sums[places], together = _sum_together([factors[i] for i in few], weights, columns)
        pairs.append(together.renumbered(places, places))
    others = sorted(set(range(len(factors))).difference(few))
    adders = {index: Adder(factors[index].codes, len(numbers[index])) for index in others}

    def add_level_sums(index: int) -> None:
        values, own = factors[index].values, slice(starts[index], starts[index + 1])
        for j in range(len(shift)):
            column = columns[j] if j else weights
            sums[own, j] = adders[index].total(product(precise, column, values))

    def table(pair: tuple[int, int]) -> Pairs:
        first, second = factors[pair[0]], factors[pair[1]]
        values = product(precise, weights, first.values, second.values)
        found = Pairs.of(first.codes, second.codes, values)
        return found.renumbered(numbers[pair[0]], numbers[pair[1]])

    each = threads.ordered_map if len(block) > _THREADED_ROWS else map
    list(each(add_level_sums, others))
    crossed = combinations(range(len(factors)), 2)
    pairs += each(table, [pair for pair in crossed if not adders.keys().isdisjoint(pair)])
    error = 0.0 if precise else max(adder.error for adder in adders.values())

    level_weights, squares = sums.high[:, 0].copy(), sums[np.arange(count), 0]
    for index, adder in adders.items():
        if (values := factors[index].values) is not None:
            level_weights[numbers[index]] = adder.total(block.weights).high
            squares[numbers[index]] = adder.total(product(precise, weights, values, values))
    return Levels(labels, plain, shift, level_weights, squares, sums, Pairs.chained(pairs)), error


def starts_of(labels: Sequence[Sequence[Label]]) -> list[int]:
    """The number of each factor's first level, and then the count of all levels."""
    return [0, *accumulate(map(len, labels))]


def has_few_levels(factor: Factor) -> bool:
    """Whether indicator columns are the quicker way to work with a factor.

    Their cost grows with the square of the levels. That of a table is a little for each row, and
    as much again as 8,000 rows to set it up.
    """
    rows = len(factor.codes)
    return factor.values is None and len(factor.labels) ** 2 * rows <= 256 * (rows + 8_000)


def _sum_together(
    factors: Sequence[Factor], weights: Values, columns: Twofold | Floats
) -> tuple[Twofold, Pairs]:
    pairs, sums = indicator_products(Indicators.of(factors), weights, columns)
    places = np.arange(len(pairs.high))
    left, right = ((places[:, None] < places) & (pairs.high != 0)).nonzero()
    return sums, Pairs(left, right, pairs[left, right])


def match_labels(
    parts: Sequence[Sequence[Label]], most: float = MAX_LEVELS
) -> tuple[Sequence[Label], list[Integers]]:
    """All labels in the order in which they first come, and the place there of each part's."""
    first = parts[0]
    if all(part is first or part == first for part in parts[1:]):
        return first, [np.arange(len(first))] * len(parts)
    labels = list(first)
    places: list[Integers] = [np.arange(len(first))]
    index = dict(zip(first, range(len(first)), strict=True))
    for earlier, part in pairwise(parts):
        if part is earlier:  # as for the pieces of one block
            places.append(places[-1])
            continue
        own = np.fromiter(map(index.get, part, repeat(-1)), np.intp, len(part))
        new = np.flatnonzero(own < 0)
        own[new] = numbers = range(len(labels), len(labels) + len(new))
        labels += map(part.__getitem__, new.tolist())
        index.update(zip(labels[numbers.start :], numbers, strict=True))
        places.append(own)
    if len(labels) > most:
        raise LinealError(
            f"A column has over {MAX_LEVELS:,} levels or groups, which is the limit. "
            f"Its values begin {listed(first[:3])}."
        )
    return labels, places


def place_labels(first: Sequence[Label], second: Sequence[Label]) -> tuple[list[Label], Integers]:
    """`first` and then the new labels of `second`, and the place there of each of `second`."""
    labels, places = match_labels([first, second])
    return list(labels), places[1]


def seen_levels(factor: Factor) -> Factor:
    """The factor without labels that no row has."""
    counts = factor.counts
    if np.count_nonzero(counts) == len(counts):
        return factor
    labels = [factor.labels[place] for place in np.flatnonzero(counts).tolist()]
    return Factor((np.cumsum(counts > 0) - 1)[factor.codes], labels, factor.values)
