"""Held-out rows and folds, assigned by a seeded hash of each row's position."""

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits.base import Folds, Split
from lineal.summary.block import Block

_TEST, _FOLD = 1, 2  # keeps the two assignments independent


@dataclass(frozen=True, slots=True)
class RandomSplit(Split):
    seed: int

    @property
    def needs(self) -> Needs:
        return Needs(positions=True)

    def lots(self, block: Block) -> Floats:
        return uniform(block.position_array(), self.seed, _TEST)

    def cut(self, source: Source, share: float) -> float:
        return share

    def folds(self, source: Source, count: int) -> Folds:
        return _RandomFolds(count, self.seed)


@dataclass(frozen=True)
class _RandomFolds(Folds):
    count: int
    seed: int

    def of(self, block: Block) -> Integers:
        return fold_of(block.position_array(), self.count, self.seed)


def uniform(positions: Integers, seed: int, purpose: int) -> Floats:
    """A number in [0, 1) for each position, by the SplitMix64 mixing function."""
    key = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    state = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
    for bits, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(bits)
        state *= np.uint64(multiplier)
    return np.multiply((state >> np.uint64(11)).view(np.int64), 2.0**-53, dtype=np.float64)


def fold_of(positions: Integers, folds: int, seed: int) -> Integers:
    """Each run of `folds` positions is dealt round the folds from a random start.

    Folds then differ by one row at most, so that none is empty in a small table.
    """
    start = (uniform(positions // folds, seed, _FOLD) * folds).astype(np.intp)
    return (positions + start) % folds
