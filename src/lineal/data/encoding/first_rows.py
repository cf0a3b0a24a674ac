"""The rows that a table's first decisions rest on, which are all of most tables in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import polars as pl

from lineal import threads
from lineal.data.coded import Coded
from lineal.data.columns.cells import FEW_ROWS, Cells, cells_of, dtype_of
from lineal.data.columns.missing import Absent
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.readers.common import frame_rows
from lineal.data.readers.records import plain_or_text
from lineal.data.series import Column
from lineal.data.table import Table

_MOST_ROWS_AT_ONCE = 50_000  # of any kind of column
_MANY_FIRST_LEVELS = 50
_MOST_WHOLE_CELLS = 16_000_000  # Their codes, or a copy without the rows that have gaps: 130 MB.


class FirstRows:
    """Columns go by the table's names. Each is fetched and parsed at most once."""

    def __init__(self, table: Table, absent: Absent, needed: Collection[str]) -> None:
        self._table, self._absent = table, absent
        most = max(FEW_ROWS, min(_MOST_ROWS_AT_ONCE, frame_rows(len(table.columns))))
        self.are_few = table.rows is not None and table.rows <= most
        # Where there is little to parse, cutting the columns into frames would only cost time.
        fits = 0 < (table.rows or 0) * len(needed) <= _MOST_WHOLE_CELLS
        self.are_all = self.are_few or (fits and all(map(table.is_quick_at_once, needed)))
        head = [] if self.are_all else table.head().get_columns()
        self._columns: dict[str, Column | Coded] = {series.name: series for series in head}
        self._cells: dict[str, Cells] = {}

    def _column(self, name: str) -> Column | Coded:
        if name not in self._columns:
            self._columns[name] = self._table.column(name)
        return self._columns[name]

    def dtype(self, name: str) -> pl.DataType:
        return dtype_of(self._column(name))

    def cells(self, name: str, labelled: bool = True, calendar: Calendar = USUAL_CALENDAR) -> Cells:
        cells = self._cells.get(name)
        if cells is None or (cells.calendar is not calendar and cells.calendar != calendar):
            cells = cells_of(self._column(name), self._absent, labelled, calendar)
            self._cells[name] = cells
        return cells

    def scan(self, names: Iterable[str]) -> None:
        """Look through long columns side by side, before they are asked for one by one."""
        if self.are_all and not self.are_few:
            columns = [self.cells(name) for name in names]
            list(threads.ordered_map(lambda cells: cells.evidence(sampled=True), columns))

    def cast_if_plain(self, name: str, point_is_proven: bool) -> None:
        """Make numbers of text whose spelling can prove nothing new, as parsing it is slow."""
        texts = self._column(name)
        if not isinstance(texts, pl.Series) or texts.dtype != pl.String:
            return
        texts = texts.alias("")
        plain = plain_or_text(texts)
        if plain is texts:
            return
        proves_more = _may_group(texts, plain) if point_is_proven else not _is_whole(texts)
        if not proves_more:
            self._columns[name] = plain

    def whole_columns(self, categories: Iterable[str]) -> Mapping[str, Cells]:
        """Of a larger table in memory, all the cells of the categories with many levels."""
        if not self._table.rows:
            return {}
        levels = {name: len(self.cells(name).factor("text").labels) for name in categories}
        many = [name for name, count in levels.items() if count > _MANY_FIRST_LEVELS]
        names = many[: _MOST_WHOLE_CELLS // self._table.rows]
        return dict(zip(names, threads.ordered_map(self._whole_column, names), strict=True))

    def _whole_column(self, name: str) -> Cells:
        cells = cells_of(self._table.column(name), self._absent, labelled=True)
        cells.factor("text")  # Now, before the threads of a pass all ask for it at once.
        return cells


def _is_whole(texts: pl.Series) -> bool:
    return texts.cast(pl.Int64, strict=False).null_count() == texts.null_count()


def _may_group(texts: pl.Series, plain: pl.Series) -> bool:
    """Whether a number such as 1.100 stands beside one such as 950."""
    numbers = np.abs(plain.to_numpy())
    fractions = numbers > np.floor(numbers)
    if not (fractions.any() and (numbers[~fractions] >= 10).any()):
        return False
    return bool(texts[int(fractions.argmax())][-4:-3] == ".")
