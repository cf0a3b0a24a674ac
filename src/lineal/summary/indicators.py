"""Categories of few levels as indicator columns, which one matrix product can take all at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Booleans, Integers, Numbers
from lineal.summary.block import Factor


@dataclass(frozen=True, slots=True)
class Indicators:
    """Comparing small codes is several times as fast as writing each 1 to its place."""

    codes: Integers  # factors × rows
    # For each level in turn, its factor and its code.
    owners: Integers
    wanted: Integers

    @staticmethod
    def of(factors: Sequence[Factor]) -> Indicators:
        sizes = [len(factor.labels) for factor in factors]
        small = np.min_scalar_type(max(sizes))
        owners = np.arange(len(sizes)).repeat(sizes)
        return Indicators(
            np.array([factor.codes for factor in factors], small),
            owners,
            (np.arange(len(owners)) - owners.searchsorted(owners)).astype(small),
        )

    def __len__(self) -> int:
        return len(self.owners)

    def only(self, levels: Booleans) -> Indicators:
        return Indicators(self.codes, self.owners[levels], self.wanted[levels])

    def marks(self, rows: slice = slice(None)) -> Numbers:
        """Levels × rows, as bytes that are 1 where the row has the level."""
        marked: Booleans = self.codes[:, rows].take(self.owners, 0) == self.wanted[:, None]
        return marked.view(np.uint8)
