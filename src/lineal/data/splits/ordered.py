"""Splits that keep rows with equal lots together: whole groups, or equal times."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits.base import Folds, Split
from lineal.data.splits.random import uniform
from lineal.errors import LinealError, counted, option
from lineal.summary.block import MISSING, Block
from lineal.summary.value_counts import ValueCounts

_KEY = "split_by"
_GROUPS = 3  # keeps these hashes apart from those of rows


@dataclass(frozen=True, slots=True)
class GroupSplit(Split):
    """Each group draws one lot, from its label, so the order of the rows does not matter."""

    groups: Any  # a column's name, or one label a row
    seed: int

    @property
    def needs(self) -> Needs:
        return Needs({_KEY: self.groups})

    def can_place(self, block: Block) -> bool:
        return _KEY in block.keys

    def lots(self, block: Block) -> Floats:
        groups = block.keys[_KEY]
        seen = np.flatnonzero(np.bincount(groups.codes))
        labels = [groups.labels[code] for code in seen.tolist()]
        if MISSING in labels:
            raise LinealError("Some rows have no group to be split by. Fill or drop them.")
        hashes = np.array([zlib.crc32(str(label).encode()) for label in labels], np.int64)
        lots = np.zeros(len(groups.labels))
        lots[seen] = uniform(hashes, self.seed, _GROUPS)
        return lots[groups.codes]

    def cut(self, source: Source, share: float) -> float:
        return float(self._borders(source, np.array([share]), "a training and a held-out part")[0])

    def folds(self, source: Source, count: int) -> Folds:
        borders = self._borders(source, np.arange(1, count) / count, f"{count:,} folds")
        return _GroupFolds(count, self, borders)

    def _borders(self, source: Source, shares: Floats, parts: str) -> Floats:
        lots = _count_lots(source, self)
        if len(lots.values) <= len(shares):
            way = f" Choose a smaller {option('cv')}." if len(lots.values) > 1 else ""
            raise LinealError(
                f"Groups stay whole, and {counted(len(lots.values), 'group')} cannot fill "
                f"{parts}.{way}"
            )
        return borders_of(lots, shares)


@dataclass(frozen=True, slots=True)
class TimeSplit(Split):
    """The latest rows are held out, and each fold is scored by a fit of the rows before it."""

    column: str

    @property
    def needs(self) -> Needs:
        return Needs(time=self.column)

    def can_place(self, block: Block) -> bool:
        return block.times is not None

    def lots(self, block: Block) -> Floats:
        assert block.times is not None
        return -block.times

    def cut(self, source: Source, share: float) -> float:
        return float(self._borders(source, np.array([share]))[0])

    def folds(self, source: Source, count: int) -> Folds:
        return _TimeFolds(count, self, self._borders(source, np.arange(1, count + 1) / (count + 1)))

    def _borders(self, source: Source, shares: Floats) -> Floats:
        lots = _count_lots(source, self)
        if len(lots.values) <= len(shares):
            way = f" Choose a smaller {option('cv')}." if len(lots.values) > 2 else ""
            raise LinealError(
                f"The {option('time')} column {self.column!r} has "
                f"{counted(len(lots.values), 'distinct value')} to split, and this needs at least "
                f"{len(shares) + 1:,}.{way}"
            )
        return borders_of(lots, shares)


@dataclass(frozen=True)
class _GroupFolds(Folds):
    count: int
    split: Split
    borders: Floats

    def of(self, block: Block) -> Integers:
        return np.searchsorted(self.borders, self.split.lots(block), side="right")


@dataclass(frozen=True)
class _TimeFolds(_GroupFolds):
    trains_on_later_folds = False

    def of(self, block: Block) -> Integers:
        """The lowest lots are the last fold. The earliest stretch is only ever trained on."""
        return (self.count - 1 - super().of(block)) % (self.count + 1)


def _count_lots(source: Source, split: Split) -> ValueCounts:
    work = partial(_lots_of_block, split, source.origin.roles.frequency)
    return source.reduce_keys(work, ValueCounts.merge)


def _lots_of_block(split: Split, frequency: bool, block: Block) -> ValueCounts:
    block = block.with_weight()
    return ValueCounts.of(split.lots(block), block.weights if frequency else None)


def borders_of(lots: ValueCounts, shares: Floats) -> Floats:
    """For each rising share of the rows, the lot that has about that share below it."""
    middles = (np.cumsum(lots.counts) - lots.counts / 2) / lots.counts.sum()
    steps = np.arange(len(shares))
    # No part may be empty, however uneven the groups are.
    places = np.maximum.accumulate(np.searchsorted(middles, shares) - steps)
    chosen: Integers = places.clip(1, len(lots.values) - len(shares)) + steps
    return lots.values[chosen]
