"""Several files as one table, matched by column name, with the keys of their folders."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import polars as pl

from lineal.data.readers.common import at_least_one, frame_rows, runs
from lineal.data.readers.partitions import Keys
from lineal.data.table import Part, Table, pick
from lineal.errors import LinealError, listed, option


@dataclass(frozen=True, slots=True)
class _Member:
    """How one table's columns become those of the joined table."""

    names: Mapping[str, str]  # its own name for each of the joined table's columns that it has
    keys: Keys

    def own(self, columns: Collection[str]) -> list[str]:
        return [self.names[name] for name in columns if name in self.names]

    def conformed(self, columns: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
        """A frame of the table's own columns, with the joined names and the keys."""
        if frame.columns == list(columns):
            return frame
        shared = [name for name in columns if name in self.names]
        renamed = frame.rename(dict(zip(frame.columns, shared, strict=True)))
        keys = [value.new_from_index(0, frame.height) for value in self.keys.values()]
        return pick(pl.DataFrame([*renamed, *keys]), columns) if keys and columns else renamed

    def read_part(self, columns: Sequence[str], part: Part) -> pl.DataFrame:
        return self.conformed(columns, part())

    @property
    def columns(self) -> list[str]:
        return [*self.names, *self.keys]


class JoinedTable(Table):
    def __init__(self, tables: Sequence[Table], keys: Sequence[Keys]) -> None:
        # A column of the file itself wins over a key.
        self._members = {
            table: _Member(names, {key: given[key] for key in given if key not in names})
            for table, names, given in zip(tables, _shared_names(tables), keys, strict=True)
        }
        self._heights: list[int] = []
        members, others = self._members.items(), len(tables) - 1
        self.name = f"{tables[0].name} and {others:,} more" if others else tables[0].name
        self.columns = tuple(dict.fromkeys(name for _, one in members for name in one.columns))
        self.unnamed = frozenset().union(*(table.unnamed for table in tables))
        self.paths = tuple(path for table in tables for path in table.paths)
        self.stored_bytes = sum(table.stored_bytes for table in tables)
        self.separator = "".join(sorted({table.separator or "" for table in tables})) or None
        self.notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
        self.totals = tuple(
            one.conformed(one.columns, totals) for table, one in members for totals in table.totals
        )

    def _require(self, columns: Sequence[str]) -> None:
        for table, member in self._members.items():
            present = set(member.columns)
            if absent := [name for name in columns if name not in present]:
                raise LinealError(
                    f"{table.name} lacks {listed(absent)}, which other files have. Pass only "
                    f"files with the same columns; a fit can also {option('exclude')} the others."
                )

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        self._require(columns)
        frames = (
            member.conformed(columns, frame)
            for table, member in self._members.items()
            for frame in table.frames(member.own(columns), member.own(plain_numbers))
        )
        # Each frame has a fixed cost, so small neighbours are joined.
        small = runs(at_least_one(frames, columns), frame_rows(len(self.columns)), _types)
        return (run[0] if len(run) == 1 else pl.concat(run, rechunk=True) for run in small)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        self._require(columns)
        parts: list[Part] = []
        for table, member in self._members.items():
            if (own := table.parts(member.own(columns), member.own(plain_numbers))) is None:
                return None
            parts += [partial(member.read_part, tuple(columns), part) for part in own]
        return parts

    def head(self) -> pl.DataFrame:
        for table, member in self._members.items():
            first = member.conformed(member.columns, table.head())
            # A head without rows still tells its stored types, but an empty text file has none.
            if first.height or any(
                dtype != pl.String for dtype in first.dtypes[: len(member.names)]
            ):
                break
        nothing = pl.Series([None] * first.height, dtype=pl.String)
        return pl.DataFrame(
            {name: first.get_column(name, default=nothing) for name in self.columns}
        )

    def locate(self, position: int) -> str:
        return locate_among(list(self._members), self._heights, position)


def locate_among(tables: Sequence[Table], heights: list[int], position: int) -> str:
    """Where a row of these tables is. `heights` keeps the counts of rows from call to call."""
    while sum(heights) <= position and len(heights) < len(tables) - 1:
        heights.append(sum(map(len, tables[len(heights)].frames(()))))
    index = bisect_right(list(accumulate(heights)), position)
    table, position = tables[index], position - sum(heights[:index])
    is_named = len(tables) == 1 or len(table.paths) > 1  # Several files name the one at fault.
    return table.locate(position) + ("" if is_named else f" of {table.name}")


def _types(frame: pl.DataFrame) -> object:
    return frame.dtypes


def _shared_names(tables: Sequence[Table]) -> list[dict[str, str]]:
    """For each table, its own names by their first spelling in any table, letter case aside."""
    exact = [{name: name for name in table.columns} for table in tables]
    if any(len(set(map(str.casefold, names))) < len(names) for names in exact):
        return exact  # One table has names that differ only in case, so case must count.
    first: dict[str, str] = {}
    return [{first.setdefault(name.casefold(), name): name for name in names} for names in exact]
