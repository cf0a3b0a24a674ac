"""Several files as one table, matched by column name."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from lineal.data.readers.common import at_least_one
from lineal.data.table import Part, Table
from lineal.errors import LinealError, listed, option


class JoinedTable(Table):
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._heights: dict[int, int] = {}  # of the tables that a pass has finished
        self.name = f"{tables[0].name} and {len(tables) - 1:,} more"
        self.columns = tuple(dict.fromkeys(name for table in tables for name in table.columns))
        self.unnamed = frozenset().union(*(table.unnamed for table in tables))
        self.notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
        self.paths = tuple(path for table in tables for path in table.paths)
        self.stored_bytes = sum(table.stored_bytes for table in tables)
        separators = {table.separator for table in tables} - {None}
        self.separator = separators.pop() if len(separators) == 1 else None

    def _require(self, columns: Sequence[str]) -> None:
        for table in self._tables:
            present = set(table.columns)
            if absent := [name for name in columns if name not in present]:
                raise LinealError(
                    f"{table.name} lacks {listed(absent)}, which other files have. Leave that "
                    f"file out, or leave the column out of the fit with {option('exclude')}."
                )

    def _frames(self, columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        for index, table in enumerate(self._tables):
            height = 0
            for frame in table.frames(columns, numbers):
                height += frame.height
                yield frame
            self._heights[index] = height

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        self._require(columns)
        empty = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        return at_least_one(self._frames(columns, plain_numbers), empty)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        self._require(columns)
        parts: list[Part] = []
        for table in self._tables:
            if (own := table.parts(columns, plain_numbers)) is None:
                return None
            parts += own
        return parts

    def head(self) -> pl.DataFrame:
        heads = (table.head() for table in self._tables)
        first = next(at_least_one(heads, pl.DataFrame()))
        nothing = pl.Series([None] * first.height, dtype=pl.String)
        return pl.DataFrame(
            {name: first.get_column(name, default=nothing) for name in self.columns}
        )

    def locate(self, position: int) -> str:
        for index, table in enumerate(self._tables[:-1]):
            if index not in self._heights:
                self._heights[index] = sum(frame.height for frame in table.frames(()))
            if position < self._heights[index]:
                break
            position -= self._heights[index]
        else:
            table = self._tables[-1]
        return f"{table.locate(position)} of {table.name}"
