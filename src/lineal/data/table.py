"""Named columns that can be read again and again, before any decision about their types."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import polars as pl

from lineal import progress, threads
from lineal.data.coded import Coded
from lineal.data.series import Column, as_column, is_stored_number, named
from lineal.errors import LinealError, counted

Result = TypeVar("Result")
Part = Callable[[], pl.DataFrame]

HEAD_ROWS = 1000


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
        """All the rows of these columns, in at least one frame.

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
        """The first rows of all columns, for provisional decisions.

        It may have no rows, if the types say enough or the rows are costly to fetch.
        """
        return next(self.frames(self.columns)).head(HEAD_ROWS)

    def column(self, name: str) -> Column | Coded:
        """All the rows of one column, in whichever form is quickest. For tables in memory."""
        return pl.concat([frame.to_series() for frame in self.frames([name])], rechunk=False)

    def is_quick_at_once(self, name: str) -> bool:
        """Whether a long column takes no longer to read by `column` than frame by frame."""
        return False

    def with_column(self, name: str, values: Any, role: str) -> Table:
        """This table and one more column, which the user gave apart from it as `role`."""
        return _Extended(self, name, as_column(values, role), role)

    def require_unchanged(self) -> None:
        """Refuse if the table's files are no longer as they were when it was opened."""
        return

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


class TableView(Table):
    """A table that adds something to another, and otherwise answers as that one does.

    It has no `parts` unless it says so itself.
    """

    def __init__(self, table: Table) -> None:
        self._table, self.rows = table, table.rows
        self.describe_as(table)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        # As a generator, this keeps the view, and any file that it owns, alive while it is read.
        yield from self._table.frames(columns, plain_numbers)

    def head(self) -> pl.DataFrame:
        return self._table.head()

    def column(self, name: str) -> Column | Coded:
        return self._table.column(name)

    def locate(self, position: int) -> str:
        return self._table.locate(position)

    def require_unchanged(self) -> None:
        self._table.require_unchanged()


def pick(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Like `select`, which would take a name such as `*` or `^a$` for a pattern."""
    return frame[list(columns)] if columns else no_columns(frame.height)


def no_columns(height: int) -> pl.DataFrame:
    """A frame that has only its number of rows."""
    return pl.Series("rows", dtype=pl.Null).clear(height).to_frame().drop("rows")


def length_mismatch(role: str, values: int, table: Table, rows: int) -> LinealError:
    return LinealError(
        f"{role} has {counted(values, 'value')}, but {table.name} has {counted(rows, 'row')}."
    )


class _Extended(TableView):
    """A table with one more column, whose values are paired with the rows by position."""

    def __init__(self, table: Table, column: str, values: Column, role: str) -> None:
        super().__init__(table)
        self._column, self._values, self._role = column, values, role
        self.columns = (*table.columns, column)
        if table.rows is not None:
            self._require_length(table.rows)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        own = [name for name in columns if name != self._column] or self._table.columns[:1]
        start = 0
        for frame in self._table.frames(own, set(plain_numbers) - {self._column}):
            if start + frame.height <= len(self._values):
                yield pick(self._extend(frame, start), columns)
            start += frame.height
        self._require_length(start)

    def head(self) -> pl.DataFrame:
        return self._extend(self._table.head().head(len(self._values)), 0)

    def column(self, name: str) -> Column | Coded:
        return self._values if name == self._column else self._table.column(name)

    def is_quick_at_once(self, name: str) -> bool:
        is_own = name == self._column
        return is_stored_number(self._values) if is_own else self._table.is_quick_at_once(name)

    def _extend(self, frame: pl.DataFrame, start: int) -> pl.DataFrame:
        return frame.hstack([named(self._column, self._values[start : start + frame.height])])

    def _require_length(self, rows: int) -> None:
        if rows != len(self._values):
            raise length_mismatch(self._role, len(self._values), self, rows)
