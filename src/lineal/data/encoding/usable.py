"""The rows that a reader has parsed and kept, before their terms are computed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.encoding.counts import RowCounts
from lineal.design.design import Design
from lineal.summary.block import Block, Factor

_PIECE_CELLS = 4_000_000


def rows_a_piece(design: Design) -> int:
    """So many rows have terms that take little memory, however many a formula makes of a column."""
    return _PIECE_CELLS // (len(design.slots) + 1) + 1


@dataclass(frozen=True, slots=True)
class UsableRows:
    """The usable rows by column. A number is NaN only where it is to be filled."""

    numbers: Mapping[str, Floats]
    categories: Mapping[str, Factor]
    keys: Mapping[str, Factor]
    times: Floats | None
    weights: Floats | None
    positions: range | Integers
    tally: RowCounts
    skipped: Booleans | None = None  # rows that are not usable after all; see `RowReader.read`

    def bare_block(self) -> Block:
        """A block of these rows with no terms and no target, which is all that a split needs."""
        nothing = np.empty((len(self.positions), 0))
        return Block((), nothing, self.positions, self.weights, (), self.keys, self.times)

    def take(self, kept: Integers | slice) -> UsableRows:
        bare = self.bare_block().take(kept)
        return UsableRows(
            {name: numbers[kept] for name, numbers in self.numbers.items()},
            {name: factor.take(kept) for name, factor in self.categories.items()},
            bare.keys,
            bare.times,
            bare.weights,
            bare.positions,
            self.tally,
        )

    def pieces(self, design: Design, multiple: int = 1) -> list[UsableRows]:
        """Views of about equal length, whose number is a multiple of this. They share one tally."""
        if design.is_plain:  # Its terms are these very columns.
            return [self]
        rows = len(self.positions)
        count = multiple * math.ceil(rows / (multiple * rows_a_piece(design)))
        ends = [rows * piece // max(count, 1) for piece in range(count + 1)]
        return [self.take(slice(*own)) for own in pairwise(ends)] if count > 1 else [self]
