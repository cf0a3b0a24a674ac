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

_KEY = "split_by"
_MOST_LOTS = 200_000  # beyond this, the borders between parts come from a sample of the lots
_GROUPS, _SAMPLE = 3, 4  # purposes, which keep these hashes apart from those of rows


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
        lots = _Lots.of(source, self)
        if len(lots.values) <= len(shares):
            way = f" Choose a smaller {option('cv')}." if len(lots.values) > 1 else ""
            raise LinealError(
                f"Groups stay whole, and {counted(len(lots.values), 'group')} cannot fill "
                f"{parts}.{way}"
            )
        return lots.borders(shares)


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
        lots = _Lots.of(source, self)
        if len(lots.values) <= len(shares):
            way = f" Choose a smaller {option('cv')}." if len(lots.values) > 2 else ""
            raise LinealError(
                f"The {option('time')} column {self.column!r} has "
                f"{counted(len(lots.values), 'distinct value')} to split, and this needs at least "
                f"{len(shares) + 1:,}.{way}"
            )
        return lots.borders(shares)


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


@dataclass(frozen=True, slots=True)
class _Lots:
    """The distinct lots in rising order, and how many rows drew each."""

    values: Floats
    rows: Floats

    @staticmethod
    def of(source: Source, split: Split) -> _Lots:
        return source.reduce_keys(partial(_Lots._of_block, split), _Lots._merge)

    @staticmethod
    def _of_block(split: Split, block: Block) -> _Lots:
        values, rows = np.unique(split.lots(block.with_weight()) + 0.0, return_counts=True)
        return _Lots(values, rows.astype(np.float64))._thinned()

    def _merge(self, other: _Lots) -> _Lots:
        values, places = np.unique(np.append(self.values, other.values), return_inverse=True)
        return _Lots(values, np.bincount(places, np.append(self.rows, other.rows)))._thinned()

    def _thinned(self) -> _Lots:
        """Sample by a hash of each lot, which gives the same sample however the rows were cut."""
        if len(self.values) <= _MOST_LOTS:
            return self
        hashes = uniform(self.values.view(np.int64), 0, _SAMPLE)
        kept = np.sort(np.argpartition(hashes, _MOST_LOTS)[:_MOST_LOTS])
        return _Lots(self.values[kept], self.rows[kept])

    def borders(self, shares: Floats) -> Floats:
        """For each rising share of the rows, the lot that has about that share below it."""
        middles = (np.cumsum(self.rows) - self.rows / 2) / self.rows.sum()
        steps = np.arange(len(shares))
        # No part may be empty, however uneven the groups are.
        places = np.maximum.accumulate(np.searchsorted(middles, shares) - steps)
        return self.values[places.clip(1, len(self.values) - len(shares)) + steps]
