"""Several files as one table, matched by column name."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from lineal.data.readers.common import at_least_one, frame_rows
from lineal.data.table import Part, Table
from lineal.errors import LinealError, listed, option


class JoinedTable(Table):
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._heights: dict[int, int] = {}  # of the tables that a pass has finished
        self.name = f"{tables[0].name} and {len(tables) - 1:,} more"
        self._names = _shared_names(tables)
        self.columns = tuple(dict.fromkeys(name for names in self._names for name in names))
        self.unnamed = frozenset().union(*(table.unnamed for table in tables))
        self.paths = tuple(path for table in tables for path in table.paths)
        self.stored_bytes = sum(table.stored_bytes for table in tables)
        self.separator = "".join(sorted({table.separator or "" for table in tables})) or None
        self._gather_findings()

    def _gather_findings(self) -> None:
        """Collect the notes and totals, some of which a table finds only when it is read."""
        self.notes = tuple(dict.fromkeys(note for table in self._tables for note in table.notes))
        self.totals = tuple(
            _renamed(totals, list(names))
            for table, names in zip(self._tables, self._names, strict=True)
            for totals in table.totals
        )

    def _require(self, columns: Sequence[str]) -> None:
        for table, names in zip(self._tables, self._names, strict=True):
            if absent := [name for name in columns if name not in names]:
                raise LinealError(
                    f"{table.name} lacks {listed(absent)}, which other files have. Pass only "
                    f"files with the same columns; a fit can also {option('exclude')} the others."
                )

    def _request(
        self, index: int, columns: Sequence[str], numbers: Collection[str]
    ) -> tuple[list[str], list[str]]:
        names = self._names[index]
        return [names[name] for name in columns], [names[n] for n in columns if n in numbers]

    def _frames(self, columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        for index, table in enumerate(self._tables):
            height = 0
            for frame in table.frames(*self._request(index, columns, numbers)):
                height += frame.height
                yield _renamed(frame, columns)
            self._heights[index] = height
        self._gather_findings()

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        self._require(columns)
        empty = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        frames = at_least_one(self._frames(columns, plain_numbers), empty)
        return _join_small(frames, frame_rows(len(self.columns)))

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        self._require(columns)
        parts: list[Part] = []
        for index, table in enumerate(self._tables):
            if (own := table.parts(*self._request(index, columns, plain_numbers))) is None:
                return None
            parts += [partial(_read_part, part, tuple(columns)) for part in own]
        return parts

    def head(self) -> pl.DataFrame:
        for table, names in zip(self._tables, self._names, strict=True):
            first = _renamed(table.head(), list(names))
            # A head without rows still tells its stored types, but an empty text file has none.
            if first.height or any(dtype != pl.String for dtype in first.dtypes):
                break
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
        # A table of several files names the file itself.
        return table.locate(position) + ("" if len(table.paths) > 1 else f" of {table.name}")


def _join_small(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Join neighbours of the same types, up to this many rows. Each frame has a fixed cost."""
    waiting: list[pl.DataFrame] = []
    height = 0
    for frame in frames:
        if waiting and (height + frame.height > rows or frame.dtypes != waiting[0].dtypes):
            yield pl.concat(waiting, rechunk=True)
            waiting, height = [], 0
        if not waiting and 2 * frame.height > rows:
            yield frame
        else:
            waiting.append(frame)
            height += frame.height
    if waiting:
        yield pl.concat(waiting, rechunk=True)


def _shared_names(tables: Sequence[Table]) -> list[dict[str, str]]:
    """For each table, its own names by their first spelling in any table, letter case aside."""
    exact = [{name: name for name in table.columns} for table in tables]
    if any(len(set(map(str.casefold, names))) < len(names) for names in exact):
        return exact  # One table has names that differ only in case, so case must count.
    first: dict[str, str] = {}
    return [{first.setdefault(name.casefold(), name): name for name in names} for names in exact]


def _renamed(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    if frame.columns == list(names):
        return frame
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _read_part(part: Part, names: Sequence[str]) -> pl.DataFrame:
    return _renamed(part(), names)
