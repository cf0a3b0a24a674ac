"""Named columns that can be read again and again, before any decision about their types."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl

from lineal import progress, threads
from lineal.arrays import Numbers
from lineal.data.arrays import as_vector
from lineal.errors import LinealError, counted

Result = TypeVar("Result")
Part = Callable[[], pl.DataFrame]


class Table(ABC):
    """A file, several files or a data frame, as a series of Polars frames of bounded size."""

    name: str  # for messages: a file's name, or "the table"
    columns: tuple[str, ...]  # trimmed and distinct; an unnamed column is `column_N`
    unnamed: frozenset[str] = frozenset()  # the columns whose header cell was empty
    notes: tuple[str, ...] = ()  # what opening it decided, such as title rows skipped
    totals: tuple[pl.DataFrame, ...] = ()  # rows that sum up the others, and are in no frame
    separator: str | None = None  # of text files, as evidence for its decimal mark
    rows: int | None = None  # known if the rows are in this process's memory
    stored_bytes: int = 0  # what one pass reads from files
    paths: tuple[str, ...] = ()  # the user's files, which no output may replace

    @abstractmethod
    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """At least one frame of these columns, cut at the same rows whatever is asked for.

        Typed sources keep their types. Text comes as written, in String columns, with null for
        an empty cell. `plain_numbers` is a hint for speed: such a column comes as Float64 in the
        frames where each of its cells is empty or a plain number, and as text in the others.
        """

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        """The rows of `frames` as small picklable calls, or None if workers cannot read them."""
        return None

    def head(self) -> pl.DataFrame:
        """The first rows of all columns, cheaply, for provisional decisions."""
        return next(self.frames(self.columns)).head(1000)

    def with_column(self, name: str, values: Any, role: str) -> Table:
        """This table and a column of numbers that the user gave apart from it, as `role`."""
        return _Extended(self, name, as_vector(values, role, self.rows), role)

    def describe_as(self, other: Table) -> None:
        """Take over what a table that this one wraps says about its origin."""
        self.name, self.columns, self.unnamed = other.name, other.columns, other.unnamed
        self.notes, self.separator, self.paths = other.notes, other.separator, other.paths
        self.stored_bytes, self.totals = other.stored_bytes, other.totals

    def locate(self, position: int) -> str:
        """Where the user finds the row at this position, counted from 0."""
        return f"row {position + 1:,}"

    def reduce(
        self,
        columns: Sequence[str],
        plain_numbers: Collection[str],
        work: Callable[[pl.DataFrame, int], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        """Apply `work` to each frame and its first row's position, and merge in row order."""
        placed = self.placed(columns, plain_numbers)
        return reduce(merge, threads.ordered_map(lambda item: work(*item), placed))

    def placed(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[tuple[pl.DataFrame, int]]:
        """`frames`, each with its first row's position, showing progress."""
        start = 0
        with progress.track("Reading", "rows", self.rows) as advance:
            for frame in self.frames(columns, plain_numbers):
                yield frame, start
                start += frame.height
                advance(frame.height)


def pick(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Like `select`, which would take a name such as `*` or `^a$` for a pattern."""
    return frame[list(columns)] if columns else pl.DataFrame(height=frame.height)


class _Extended(Table):
    """A table with one more column, such as a target that is given apart from the features."""

    def __init__(self, table: Table, column: str, values: Numbers, role: str) -> None:
        self._table, self._column, self._values, self._role = table, column, values, role
        self.describe_as(table)
        self.columns, self.rows = (*table.columns, column), table.rows

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        own = [name for name in columns if name != self._column] or self._table.columns[:1]
        start = 0
        for frame in self._table.frames(own, set(plain_numbers) - {self._column}):
            yield pick(self._extend(frame, start), columns)
            start += frame.height
        if start != len(self._values):
            raise self._mismatch()

    def head(self) -> pl.DataFrame:
        return self._extend(self._table.head(), 0)

    def locate(self, position: int) -> str:
        return self._table.locate(position)

    def _extend(self, frame: pl.DataFrame, start: int) -> pl.DataFrame:
        values = np.ascontiguousarray(self._values[start : start + frame.height], np.float64)
        if len(values) != frame.height:
            raise self._mismatch()
        return frame.hstack([pl.Series(self._column, values)])

    def _mismatch(self) -> LinealError:
        values = counted(len(self._values), "value")
        return LinealError(f"{self._role} has {values}, not one for each row of {self.name}.")
