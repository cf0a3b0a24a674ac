"""A category's part of the summary: sums for each level, keyed by label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError, listed
from lineal.summary import twofold
from lineal.summary.block import Factor, Label
from lineal.summary.twofold import Twofold

MAX_LEVELS = 1_000_000
_RUN = 256  # terms added one after another, where the number of levels allows so few


@dataclass(frozen=True, slots=True)
class LevelSums:
    """With w the weight and v the factor's value (1 for a plain category), for each seen level:"""

    labels: Sequence[Label]
    weights: Floats  # Σ w
    squares: Twofold  # Σ w v²
    sums: Twofold  # Σ w v ([1, numbers, targets] - shift), one row a level
    plain: bool

    def moved(self, by: Twofold) -> LevelSums:
        """The sums after `by` is added to each column."""
        return replace(self, sums=self.sums + self.sums[:, :1] * by)

    def merge(self, other: LevelSums) -> tuple[LevelSums, Integers]:
        """The merged sums, and the place there of each of `other`'s levels."""
        labels, places = place_labels(self.labels, other.labels)

        def added(mine: Twofold, theirs: Twofold) -> Twofold:
            total = Twofold.zeros(len(labels), *mine.high.shape[1:])
            total[: len(self.labels)] = mine
            total[places] = total[places] + theirs
            return total

        weights = added(Twofold.of(self.weights), Twofold.of(other.weights)).high
        squares, sums = added(self.squares, other.squares), added(self.sums, other.sums)
        return LevelSums(labels, weights, squares, sums, self.plain), places


@dataclass(frozen=True, slots=True)
class Crossing:
    """Σ w v v' for each pair of levels of two factors that occurs."""

    left: Integers
    right: Integers
    sums: Twofold

    @staticmethod
    def of(left: Integers, right: Integers, values: Twofold | Floats | None) -> Crossing:
        """Total `values`, or count rows, for each distinct pair of codes."""
        width = int(right.max(initial=0)) + 1
        keys = left.astype(np.int64) * width + right
        if keys.max(initial=0) <= 4 * len(keys):
            seen = np.bincount(keys) > 0
            pairs, codes = np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
        else:
            pairs, codes = np.unique(keys, return_inverse=True)
        return Crossing(pairs // width, pairs % width, Adder(codes, len(pairs)).total(values))

    def merge(self, other: Crossing, left_places: Integers, right_places: Integers) -> Crossing:
        return Crossing.of(
            np.concatenate([self.left, left_places[other.left]]),
            np.concatenate([self.right, right_places[other.right]]),
            Twofold(
                np.concatenate([self.sums.high, other.sums.high]),
                np.concatenate([self.sums.low, other.sums.low]),
            ),
        )


class Adder:
    """Totals of vectors by code. Runs of rows are added apart, so that rounding stays small."""

    def __init__(self, codes: Integers, count: int) -> None:
        self.codes, self.count = codes.astype(np.intp, copy=False), count
        self._runs = max(1, min(len(codes) // (_RUN * max(count, 1)), 4096))
        self._bins = self.codes
        if self._runs > 1:
            self._bins = self.codes * self._runs
            whole = len(codes) - len(codes) % self._runs
            self._bins[:whole].reshape(-1, self._runs)[:] += np.arange(self._runs)
        run_lengths = np.bincount(self._bins, minlength=count * self._runs)
        self.rows = run_lengths.reshape(count, self._runs).sum(axis=1)
        # The relative error of a float64 total.
        self.error = 1e-16 * float(np.sqrt(run_lengths.max(initial=0)))

    def total(self, values: Twofold | Floats | None) -> Twofold:
        """Precise for a Twofold, quick for float64, and the count of rows for None."""
        if values is None:
            return Twofold.of(self.rows.astype(np.float64))
        if isinstance(values, Twofold):
            return twofold.sums_by_code(self.codes, values, self.count)
        runs = np.bincount(self._bins, values, self.count * self._runs)
        return Twofold.of(runs.reshape(self.count, self._runs).sum(axis=1, dtype=np.float64))


def place_labels(first: Sequence[Label], second: Sequence[Label]) -> tuple[list[Label], Integers]:
    """`first` and then the new labels of `second`, and the place there of each of `second`."""
    if first == second:
        return list(first), np.arange(len(first))
    index = dict(zip(first, range(len(first)), strict=True))
    places = np.fromiter(map(index.get, second, repeat(-1)), np.intp, len(second))
    new = np.flatnonzero(places < 0)
    places[new] = np.arange(len(first), len(first) + len(new))
    if len(first) + len(new) > MAX_LEVELS:
        raise LinealError(
            f"A column has over {MAX_LEVELS:,} levels or groups, which is the limit. "
            f"Its values begin {listed(first[:3])}."
        )
    return [*first, *(second[place] for place in new.tolist())], places


def seen_levels(factor: Factor) -> Factor:
    """The factor without labels that no row has."""
    seen = np.bincount(factor.codes, minlength=len(factor.labels)) > 0
    if seen.all():
        return factor
    labels = [factor.labels[place] for place in np.flatnonzero(seen).tolist()]
    return Factor((np.cumsum(seen) - 1)[factor.codes], labels, factor.values)


def product(precise: bool, *vectors: Twofold | Floats | None) -> Twofold | Floats | None:
    """The product of those vectors that are given, or None."""
    result: Twofold | Floats | None = None
    for vector in vectors:
        if vector is None:
            continue
        if precise and not isinstance(vector, Twofold):
            vector = Twofold.of(vector)
        result = vector if result is None else result * vector  # type: ignore[operator]
    return result
