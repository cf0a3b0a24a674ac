"""Noticing that an input changed between two passes, whose results would then not fit together."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.series import is_category
from lineal.data.table import Part, Table, TableView
from lineal.errors import LinealError

Stamp = tuple[int, ...] | None

# Sums may differ by this share of a column's length as a vector. A query that adds up float32
# values in another order gives results that differ a tenth as much.
_ROUNDING = 1e-6


def stamp(path: str) -> Stamp:
    """What the system says of a file. Any write changes it, even one that keeps the size."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class WatchedTable(TableView):
    """Files whose every pass ends by checking that they are as they were before being opened.

    `notes` says how the files were chosen.
    """

    def __init__(self, table: Table, stamps: Mapping[str, Stamp], notes: Sequence[str]) -> None:
        super().__init__(table)
        self._stamps, self.notes = stamps, (*notes, *table.notes)

    def require_unchanged(self) -> None:
        for path, before in self._stamps.items():
            if stamp(path) != before:
                raise LinealError(
                    f"{path!r} changed while it was being read. Wait until it is complete, or "
                    "use a copy."
                )

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        self.require_unchanged()
        try:
            yield from self._table.frames(columns, plain_numbers)
        except LinealError:
            self.require_unchanged()  # A file that is half written looks damaged.
            raise
        self.require_unchanged()

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        return self._table.parts(columns, plain_numbers)


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """A few sums that stand for the rows of a source that is no file, and so has no stamp."""

    rows: int
    sums: Mapping[str, Floats]  # by column: the sum of its squares, and a weighted sum

    @staticmethod
    def of(frame: pl.DataFrame, start: int, ordered: bool) -> Fingerprint:
        """If `ordered`, each position has its own weight, so that the rows' order counts too."""
        positions = np.arange(start, start + frame.height)
        weights = 1.0 + positions % 101 / 101 if ordered else np.ones(frame.height)
        sums = {cells.name: _sums(cells.alias(""), weights) for cells in frame.get_columns()}
        return Fingerprint(frame.height, sums)

    @staticmethod
    def of_table(table: Table, columns: Sequence[str]) -> Fingerprint:
        return table.reduce(columns, (), partial(Fingerprint.of, ordered=True), Fingerprint.merge)

    def merge(self, other: Fingerprint) -> Fingerprint:
        sums = {name: own + other.sums[name] for name, own in self.sums.items()}
        return Fingerprint(self.rows + other.rows, sums)

    def matches(self, other: Fingerprint) -> bool:
        """Whether the rows look alike, in the columns that both have."""
        shared = self.sums.keys() & other.sums.keys()
        pairs = ((self.sums[name].tolist(), other.sums[name].tolist()) for name in shared)
        return self.rows == other.rows and not any(
            abs(ours - theirs) > _ROUNDING * squares**0.5 for (squares, ours), (_, theirs) in pairs
        )


def _sums(cells: pl.Series, weights: Floats) -> Floats:
    if is_category(cells.dtype):  # Codes differ between processes.
        cells = cells.cast(pl.String)
    if not cells.dtype.is_float():
        cells = cells.is_null() if cells.dtype.is_nested() else cells.hash()
    values = np.asarray(cells.to_numpy(), np.float64)
    with np.errstate(all="ignore"):
        if not np.isfinite(values.sum()):
            values = np.where(np.isfinite(values), values, 0.0)
        return np.array([np.einsum("i,i", values, values), np.einsum("i,i", values, weights)])
